"""Fits the sampled motion model to tracking, after section 2.1.3.1 of Horton (2018).

For each horizon, every player's displacement is rotated so that their velocity points along +x.
The drift is the slope of the displacement on speed. In each speed band, a high quantile bounds the
residual along and across the velocity, and the ellipse of `operators.space.motion_models` is
fitted to those bounds.
"""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError
from touchline.operators.space.motion_models import TOP_SPEED_MPS, SampledReach
from touchline.replay.cleaning.resample import resample_tracking
from touchline.replay.recording import Tracking

RATE_HZ: Final = 10
HORIZONS_S: Final = (0.3, 0.6, 1.0, 1.6, 2.6, 4.0, 5.0)
SPEED_BANDS_MPS: Final = (0.3, 1, 2, 3, 4, TOP_SPEED_MPS)
EXTENT_QUANTILE: Final = 0.995  # It is high because players seldom move at maximum effort.
MIN_SAMPLES_PER_BAND: Final = 1000
_VELOCITY_RADIUS: Final = 2  # Velocity is a central difference over this many frames each way.


def fit_motion_model(tracking: Tracking, source: str) -> SampledReach:
    tracking = resample_tracking(tracking, RATE_HZ)
    fits = [_fit_horizon(tracking, horizon_s) for horizon_s in HORIZONS_S]
    # At a horizon of 0, the drift and radius are 0, and the shape is that of the next horizon.
    parameters = np.array([(0, 0, *fits[0][2:]), *fits])
    parameters[:, :2] = np.maximum.accumulate(parameters[:, :2])
    return SampledReach(source, TOP_SPEED_MPS, [0, *HORIZONS_S], *parameters.T.round(5).tolist())


def _fit_horizon(tracking: Tracking, horizon_s: float) -> tuple[float, float, float, float]:
    """Return the drift, the radius, and the ellipse's narrowing along and across the velocity."""
    xy = tracking.xy.astype(np.float64)
    horizon_frames = round(horizon_s * RATE_HZ)
    frames = np.arange(_VELOCITY_RADIUS, len(xy) - horizon_frames)
    spans_ms = tracking.clocks[frames + horizon_frames] - tracking.clocks[frames - _VELOCITY_RADIUS]
    is_contiguous = spans_ms == (horizon_frames + _VELOCITY_RADIUS) * 1000 // RATE_HZ
    frames = frames[is_contiguous & (tracking.in_play[frames] != 0)]
    differences = xy[frames + _VELOCITY_RADIUS] - xy[frames - _VELOCITY_RADIUS]
    velocities = (differences * RATE_HZ / (2 * _VELOCITY_RADIUS)) @ [1, 1j]
    displacements = (xy[frames + horizon_frames] - xy[frames]) @ [1, 1j]
    bands = np.digitize(np.abs(velocities), SPEED_BANDS_MPS)
    is_usable = np.isfinite(displacements) & (bands > 0) & (bands < len(SPEED_BANDS_MPS))
    bands = bands[is_usable]
    sample_count = np.bincount(bands, minlength=len(SPEED_BANDS_MPS))[1:].min()
    if sample_count < MIN_SAMPLES_PER_BAND:
        raise InputError(
            "the tracking has too little running to sample a motion model: each speed band needs "
            f"{MIN_SAMPLES_PER_BAND} samples; got {sample_count} at a horizon of {horizon_s} s"
        )

    speeds = np.abs(velocities[is_usable])
    displacements = displacements[is_usable] * speeds / velocities[is_usable]
    drift_s = float(speeds @ displacements.real / (speeds @ speeds))
    band_masks = [bands == band for band in np.unique(bands)]
    along_m, across_m = (
        np.array([np.quantile(np.abs(residuals[mask]), EXTENT_QUANTILE) for mask in band_masks])
        for residuals in (displacements.real - drift_s * speeds, displacements.imag)
    )
    radius_m = float(max(along_m.max(), across_m.max()))
    squared_speeds = np.array([np.mean(speeds[mask] ** 2) for mask in band_masks])
    return (
        drift_s,
        radius_m,
        _fit_narrowing(radius_m, along_m, squared_speeds),
        _fit_narrowing(radius_m, across_m, squared_speeds),
    )


def _fit_narrowing(radius_m: float, extents_m: FloatArray, squared_speeds: FloatArray) -> float:
    """Return the least-squares k in extent = radius / √(1 + k·speed²)."""
    return float(
        squared_speeds @ ((radius_m / extents_m) ** 2 - 1) / (squared_speeds @ squared_speeds)
    )
