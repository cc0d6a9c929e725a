"""Converts a kloppy dataset, in any coordinate system and orientation, to a recording."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final

import msgspec
import numpy as np
from kloppy import domain
from kloppy.exceptions import KloppyError

from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError
from touchline.operators.frame_buffer import MAX_FRAMES, UNKNOWN
from touchline.operators.inputs import Period
from touchline.operators.match import MAX_PERIOD_S, MIN_TIME_S, SIDES, TeamSheet
from touchline.replay.formats.kloppy_events import (
    correct_event_period,
    iter_event_rows,
    translate_event_type,
)
from touchline.replay.formats.native import parse_events
from touchline.replay.recording import Recording, Tracking

LAST_PERIOD: Final = 4  # Period 5 is a shoot-out, which is not analysed.
_UNSEEN_BALL: Final = domain.Point3D(np.nan, np.nan, np.nan)


def convert_dataset(dataset: Any) -> Recording:
    dataset = _normalize_orientation(dataset)
    metadata = dataset.metadata
    length_m, width_m = _get_pitch_size_m(metadata)
    to_metres = _build_coordinate_transform(metadata, length_m, width_m)
    sheet = _build_team_sheet(metadata, length_m, width_m)

    is_tracking = isinstance(dataset, domain.TrackingDataset)
    all_records = dataset.records
    if not is_tracking:
        all_records = [
            correct_event_period(event, metadata.periods)
            for event in all_records
            if translate_event_type(event)
        ]
    records = [record for record in all_records if _is_within_period(record)]
    if is_tracking:
        tracking, unknown_ids = _build_tracking(records, sheet, metadata, to_metres)
        events = None
    else:
        tracking = Tracking.create_empty(len(sheet.players))
        unknown_ids = set()
        events = parse_events(iter_event_rows(records, to_metres), "the events")
    recording = Recording(
        str(metadata.game_id or sheet.title)[:100],
        sheet,
        _read_directions(metadata, records),
        tracking,
        events,
        unknown_track_ids=tuple(sorted(unknown_ids)),
        source="a kloppy dataset",
    )
    if dropped_count := len(all_records) - len(records):
        return recording.add_warnings(f"{dropped_count} records are outside the periods of play")
    return recording


def _normalize_orientation(dataset: Any) -> Any:
    """Convert an orientation that follows the acting or ball-owning team to a static one."""
    orientation = dataset.metadata.orientation.name
    if orientation not in ("ACTION_EXECUTING_TEAM", "BALL_OWNING_TEAM"):
        return dataset
    attribute = "team" if orientation == "ACTION_EXECUTING_TEAM" else "ball_owning_team"
    # A record that belongs to neither team has no known orientation, so it is dropped.
    dataset = dataset.filter(lambda record: getattr(record, attribute, record.ball_owning_team))
    return dataset.transform(to_orientation="STATIC_HOME_AWAY")


def _is_within_period(record: Any) -> bool:
    return bool(
        record.period
        and record.period.id <= LAST_PERIOD
        and MIN_TIME_S <= record.timestamp.total_seconds() <= MAX_PERIOD_S
    )


def _build_team_sheet(metadata: Any, length_m: float, width_m: float) -> TeamSheet:
    fields: dict[str, Any] = {"pitch": {"length_m": length_m, "width_m": width_m}}
    teams = sorted(metadata.teams, key=lambda team: team.ground != domain.Ground.HOME)
    for side, team in zip(SIDES, teams, strict=True):
        # In some formats, kloppy lists a player once for each file or each time on the pitch.
        players = {str(player.player_id): player for player in team.players}.values()
        fields[side] = {"name": str(team.name or side), "players": [*map(_convert_player, players)]}
    try:
        return msgspec.convert(fields, TeamSheet)
    except msgspec.ValidationError as error:
        raise InputError(f"the line-up is invalid: {error}") from error


def _convert_player(player: Any) -> dict[str, Any]:
    name_parts = filter(None, (player.first_name, player.last_name))
    return {
        "id": str(player.player_id),
        "name": str(player.name or " ".join(map(str, name_parts))),
        "number": int(player.jersey_no) if str(player.jersey_no).isdigit() else None,
        "goalkeeper": str(player.starting_position) == "Goalkeeper",
    }


def _get_pitch_size_m(metadata: Any) -> tuple[float, float]:
    dimensions = metadata.pitch_dimensions
    size_m = float(dimensions.pitch_length or 105), float(dimensions.pitch_width or 68)
    return (max(size_m), min(size_m)) if dimensions.unit == domain.Unit.NORMED else size_m


def _build_coordinate_transform(
    metadata: Any, length_m: float, width_m: float
) -> Callable[[FloatArray], FloatArray]:
    """Return a function from the dataset's coordinates to metres from the centre spot.

    Some coordinate systems scale each zone of the pitch differently, so the function interpolates
    samples of kloppy's mapping. A point over one pitch size beyond the lines becomes NaN.
    """
    dimensions = metadata.pitch_dimensions
    if None in (dimensions.x_dim.min, dimensions.y_dim.min):
        raise InputError("the dataset's metadata does not state the pitch dimensions")
    fractions = np.linspace(-1, 2, 6001)
    sample_x, sample_y = (
        axis.min + fractions * (axis.max - axis.min)
        for axis in (dimensions.x_dim, dimensions.y_dim)
    )
    points = [
        dimensions.to_metric_base(domain.Point(x, y), length_m, width_m)
        for x, y in zip(sample_x, sample_y, strict=True)
    ]
    system = metadata.coordinate_system
    y_sign = -1 if system and system.vertical_orientation.name == "TOP_TO_BOTTOM" else 1
    sample_x_m = np.array([point.x - length_m / 2 for point in points])
    sample_y_m = y_sign * np.array([point.y - width_m / 2 for point in points])

    def to_metres(xy: FloatArray) -> FloatArray:
        x = np.interp(xy[..., 0], sample_x, sample_x_m, left=np.nan, right=np.nan)
        y = np.interp(xy[..., 1], sample_y, sample_y_m, left=np.nan, right=np.nan)
        return np.where(np.isnan(x + y)[..., None], np.nan, np.stack((x, y), axis=-1).round(4))

    return to_metres


def _build_tracking(
    frames: list[Any],
    sheet: TeamSheet,
    metadata: Any,
    to_metres: Callable[[FloatArray], FloatArray],
) -> tuple[Tracking, set[str]]:
    """Return the distinct frames in time order, and the tracked ids that `sheet` lacks."""
    if len(frames) > MAX_FRAMES:
        raise InputError(f"there are {len(frames)} frames, over the limit of {MAX_FRAMES}")
    index_by_id = sheet.index_by_id
    tracking = Tracking.create_empty(len(index_by_id), len(frames))
    unknown_ids = set()
    for frame_index, frame in enumerate(frames):
        positions = [(np.nan, np.nan)] * len(index_by_id)
        for player, player_data in frame.players_data.items():
            if (player_index := index_by_id.get(str(player.player_id))) is None:
                unknown_ids.add(str(player.player_id))
            elif point := player_data.coordinates:
                positions[player_index] = point.x, point.y
        ball = frame.ball_coordinates or _UNSEEN_BALL
        tracking.xy[frame_index] = positions
        tracking.ball[frame_index] = ball.x, ball.y, getattr(ball, "z", None)
        tracking.period[frame_index] = frame.period.id
        tracking.time_s[frame_index] = round(frame.timestamp.total_seconds(), 3)
        if frame.ball_state:
            tracking.in_play[frame_index] = frame.ball_state == domain.BallState.ALIVE
        if frame.ball_owning_team:
            tracking.possession[frame_index] = frame.ball_owning_team.ground != domain.Ground.HOME
    tracking.xy[:] = to_metres(tracking.xy)
    tracking.ball[:, :2] = to_metres(tracking.ball)
    if metadata.pitch_dimensions.unit != domain.Unit.NORMED:
        tracking.ball[:, 2] *= metadata.pitch_dimensions.unit.convert(domain.Unit.METERS, 1)
    if metadata.provider == domain.Provider.SKILLCORNER:
        tracking.in_play[:] = UNKNOWN  # kloppy marks the ball as dead whenever no team has it.
    _, distinct_indexes = np.unique(tracking.clocks, return_index=True)
    return tracking[distinct_indexes], unknown_ids


def _read_directions(metadata: Any, records: list[Any]) -> tuple[Period, ...]:
    """Return the periods of `records` whose direction the dataset's orientation determines."""
    periods = []
    for number, period in sorted({record.period.id: record.period for record in records}.items()):
        with suppress(KloppyError):
            direction = domain.AttackingDirection.from_orientation(metadata.orientation, period)
            if direction.name != "NOT_SET":
                periods.append(Period(number, "right" if direction.name == "LTR" else "left"))
    return tuple(periods)
