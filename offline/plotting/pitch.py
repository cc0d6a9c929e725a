"""Draws a pitch, with coordinates in metres from the centre spot."""

import mplsoccer
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from touchline.offline.plotting.theme import TEAM_COLORS, apply_theme
from touchline.operators.match import SIDES, Pitch, format_match_clock
from touchline.replay.recording import Recording


def draw_pitch(axes: Axes, pitch: Pitch) -> Axes:
    mplsoccer.Pitch(
        "skillcorner",
        pitch_length=pitch.length_m,
        pitch_width=pitch.width_m,
        line_color="#a9b4bf",
        linewidth=0.8,
        line_zorder=1.5,
    ).draw(axes)
    return axes


@apply_theme()
def plot_frame(recording: Recording) -> Figure:
    """Plot the first frame of `recording` that has a player in view."""
    sheet = recording.sheet
    tracking = recording.tracking
    frame_index = int(tracking.seen.any(axis=1).argmax())
    period = next(
        period for period in recording.periods if period.period == tracking.period[frame_index]
    )
    clock = format_match_clock(tracking.time_s[frame_index], period.period)
    figure = Figure((10, 7))
    axes = draw_pitch(figure.add_subplot(), sheet.pitch)
    axes.set_title(f"{clock}, home attacks {period.home_attacks}")
    is_visible = tracking.seen[frame_index] & tracking.on_pitch[frame_index]
    for side in SIDES:
        squad = sheet.get_squad_slice(side)
        x, y = tracking.xy[frame_index, squad][is_visible[squad]].T
        label = f"{side}: {getattr(sheet, side).name}"
        axes.scatter(x, y, s=260, c=TEAM_COLORS[side], zorder=2, label=label)
    for player in np.flatnonzero(is_visible):
        number = sheet.players[player].number
        x, y = tracking.xy[frame_index, player]
        label = "" if number is None else str(number)
        axes.text(x, y, label, color="white", ha="center", va="center")
    x, y = tracking.ball[frame_index, :2]
    axes.scatter(x, y, s=45, c="white", edgecolors="black", zorder=4)
    figure.legend(loc="outside lower center", ncols=2)
    return figure
