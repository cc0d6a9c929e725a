"""Converts positions to metres from the centre spot.

The unit can be inferred from the positions. The direction of the y axis cannot, so any origin other
than the centre must be stated in `match.json`.
"""

from dataclasses import replace
from typing import Final, Literal

import numpy as np
import polars as pl
from msgspec import Struct, structs

from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError
from touchline.operators.match import Pitch
from touchline.replay.recording import Recording

MIN_POINT_COUNT: Final = 8
SAMPLE_FRAME_COUNT: Final = 2000
RUN_OFF_M: Final = 6.0
MAX_OUTSIDE_SHARE: Final = 0.03  # The two goalkeepers alone are 9% of the positions.
_METRES_PER_UNIT: Final = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_PITCH_FRACTION_PER_UNIT: Final = {"fraction": 1.0, "percent": 0.01}


class Coordinates(Struct, frozen=True):
    """The coordinate system that `match.json` states for its tables."""

    unit: Literal["m", "cm", "mm", "fraction", "percent"] = "m"
    origin: Literal["centre", "bottom_left", "top_left"] = "centre"

    def convert_to_metres(self, table: pl.DataFrame, pitch: Pitch) -> pl.DataFrame:
        """Convert whichever of the columns x, y and z `table` has."""
        if self == Coordinates():
            return table
        pitch = _orient_pitch(pitch)
        y = self._convert_axis("y", pitch.width_m)
        columns = {
            "x": self._convert_axis("x", pitch.length_m),
            "y": -y if self.origin == "top_left" else y,
            "z": pl.col("z") * _METRES_PER_UNIT.get(self.unit, 1.0),
        }
        return table.with_columns(column for name, column in columns.items() if name in table)

    def _convert_axis(self, name: str, extent_m: float) -> pl.Expr:
        if self.unit in _METRES_PER_UNIT:
            scale = _METRES_PER_UNIT[self.unit]
        else:
            scale = _PITCH_FRACTION_PER_UNIT[self.unit] * extent_m
        offset_m = 0.0 if self.origin == "centre" else extent_m / 2
        return pl.col(name) * scale - offset_m


def normalize_coordinates(recording: Recording) -> Recording:
    """Scale the tracking to metres. Raise InputError if any positions do not fit the pitch."""
    pitch = _orient_pitch(recording.sheet.pitch)
    if pitch != recording.sheet.pitch:
        recording = replace(recording, sheet=structs.replace(recording.sheet, pitch=pitch))
        recording = recording.add_warnings("the pitch's length and width were swapped")
    tracking = recording.tracking
    sample_xy = tracking.xy[:: max(1, len(tracking) // SAMPLE_FRAME_COUNT)].reshape(-1, 2)
    if (scale := _infer_scale(sample_xy, pitch, "tracking")) != 1:
        tracking = replace(tracking, xy=tracking.xy * scale, ball=tracking.ball * scale)
        recording = replace(recording, tracking=tracking)
        recording = recording.add_warnings(f"the tracking's unit was taken as {scale} m")
    event_xy = np.array([(event.x, event.y) for event in recording.events or ()], float)
    _infer_scale(event_xy.reshape(-1, 2), pitch, "events")  # Events are validated, but not scaled.
    return recording


def _orient_pitch(pitch: Pitch) -> Pitch:
    """Return `pitch` with its longer side as the length."""
    return Pitch(max(pitch.length_m, pitch.width_m), min(pitch.length_m, pitch.width_m))


def _infer_scale(xy: FloatArray, pitch: Pitch, table_name: str) -> float:
    """Return the metres per unit of `xy`, or raise InputError if no scale fits it to `pitch`."""
    xy = xy[np.isfinite(xy).all(axis=1) & xy.any(axis=1)]
    points, counts = np.unique(xy[:, 0] + 1j * xy[:, 1], return_counts=True)
    # A position that recurs exactly is a sentinel for an unseen object, or a frozen track.
    points = points[counts <= max(3, len(xy) / 100)]
    if len(points) < MIN_POINT_COUNT:
        return 1
    magnitudes = np.maximum(np.abs(points.real), np.abs(points.imag))
    if np.quantile(magnitudes, 0.95) < 1.5:
        raise _build_coordinates_error(f"the {table_name} positions lie within 0 to 1", "fraction")
    unit = _infer_unit(float(np.median(magnitudes)))
    scale = _METRES_PER_UNIT[unit]
    _check_extent(points.real * scale, points.imag * scale, pitch, table_name, unit)
    return scale


def _infer_unit(median_magnitude: float) -> str:
    if median_magnitude < 150:
        return "m"
    return "cm" if median_magnitude < 8000 else "mm"


def _check_extent(
    x_m: FloatArray, y_m: FloatArray, pitch: Pitch, table_name: str, unit: str
) -> None:
    """Raise InputError if the positions show a corner origin, swapped axes or another size."""
    max_x_m = pitch.length_m / 2 + RUN_OFF_M
    max_y_m = pitch.width_m / 2 + RUN_OFF_M
    is_beyond_length = np.abs(x_m) > max_x_m
    is_beyond_width = np.abs(y_m) > max_y_m
    if np.mean((x_m < 0) | (y_m < 0)) < 0.1:
        if np.mean(is_beyond_length | is_beyond_width) > MAX_OUTSIDE_SHARE:
            raise _build_coordinates_error(f"the {table_name} positions start at a corner", unit)
    elif np.mean(is_beyond_width) > MAX_OUTSIDE_SHARE > np.mean(np.abs(x_m) > max_y_m):
        raise InputError(f"in the {table_name}, y runs along the pitch and x across it: swap them")
    elif np.mean(is_beyond_length) > 3 * MAX_OUTSIDE_SHARE or np.mean(is_beyond_width) > 0.3:
        raise InputError(
            f"many {table_name} positions are off a pitch of {pitch.length_m:g} by "
            f"{pitch.width_m:g} m: check the pitch's size and the positions' unit"
        )


def _build_coordinates_error(cause: str, unit: str) -> InputError:
    return InputError(
        f'{cause}: state their coordinate system in match.json, as in "coordinates": '
        f'{{"unit": "{unit}", "origin": "bottom_left"}}, or "top_left" if y increases downwards'
    )
