"""Motion models: where a player can be after a given time (thesis 2.1.3.1 and 3.3.2).

Every model is one family of ellipses. At time t, a player at x with velocity v reaches p when

    |e|² + along(t)·(e·v)² + across(t)·(e×v)² ≤ radius(t)²,   e = p − x − v·drift(t).

A model is therefore a table of four curves, and one kernel evaluates all models.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from importlib import resources
from typing import Final, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError, check_choice

MotionModel = Literal["fujimura", "taki", "ellipse", "sampled", "voronoi"]

TOP_SPEED_MPS: Final = 7.8
DRAG_PER_S: Final = 1.3
TAKI_ACCELERATION_MPS2: Final = 4.2
_MAX_TOP_SPEED_MPS: Final = 15.0  # This exceeds any human sprint.
_MAX_CURVE_VALUE: Final = 1000.0  # This keeps the kernel's float32 squared distances finite.

DRIFT, RADIUS, ALONG, ACROSS = range(4)
SUBSTEP_COUNT: Final = 16

# The regions kernel evaluates a model at these times. They are dense where the drift changes fast.
_DRAG_STEPS_S: Final = (0, 0.3, 0.6, 1.0, 1.6, 2.6, 5, 100)
_TAKI_STEPS_S: Final = (0, 0.4, 0.8, 1.2, 1.6, 2.0, 2.4, 2.8, 3.2, 3.7, 4.5, 6, 9, 14, 25)
_VORONOI_STEPS_S: Final = (0, 100)


class MotionModelTable(NamedTuple):
    """A motion model in the form that the kernels read."""

    curves: FloatArray  # The axes are [DRIFT, RADIUS, ALONG or ACROSS; substep].
    times_s: FloatArray
    top_speed_mps: float  # Higher speeds are clamped to this.


class SampledReach(msgspec.Struct, frozen=True):
    """A motion model measured from tracking data, as written by `touchline sample-reach`.

    The curves are stored as tuples of one length, so an instance is hashable. They are interpolated
    linearly. After the last time, the radius grows at its last rate and the others stay constant.

    Parameters
    ----------
    source : str
        The credit for the tracking data.
    top_speed_mps : float
        The speed to which faster players are clamped, in metres per second.
    times_s : sequence of float
        At least two strictly increasing times in seconds, starting at 0.
    drift_s : sequence of float
        The displacement of the ellipse's centre divided by the initial velocity, in seconds.
    radius_m : sequence of float
        The distance that a player at rest can cover, in metres, starting at 0.
    along, across : sequence of float
        The narrowing of the ellipse along and across the velocity, in s²/m².

    Raises
    ------
    InputError
        If a value is out of range, or if `drift_s` or `radius_m` decreases.
    """

    source: str
    top_speed_mps: float
    times_s: Sequence[float]
    drift_s: Sequence[float]
    radius_m: Sequence[float]
    along: Sequence[float]
    across: Sequence[float]

    def __post_init__(self) -> None:
        if not 0 <= self.top_speed_mps <= _MAX_TOP_SPEED_MPS:
            raise InputError(
                f"top_speed_mps must be 0 to {_MAX_TOP_SPEED_MPS:g}; got {self.top_speed_mps}"
            )
        msgspec.structs.force_setattr(self, "top_speed_mps", float(self.top_speed_mps))
        for name in ("times_s", "drift_s", "radius_m", "along", "across"):
            curve = tuple(map(float, getattr(self, name)))
            msgspec.structs.force_setattr(self, name, curve)
            _validate_curve(name, curve, len(self.times_s))

    def __str__(self) -> str:
        """Return a short name that identifies the content, for messages and comparisons."""
        return f"sampled:{hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:12]}"


def _validate_curve(name: str, curve: tuple[float, ...], time_count: int) -> None:
    if len(curve) != time_count or time_count < 2:
        constraint = "have one value for each of at least 2 times_s"
    elif not all(0 <= value <= _MAX_CURVE_VALUE for value in curve):
        constraint = f"have values from 0 to {_MAX_CURVE_VALUE:g}"
    elif name in ("times_s", "radius_m") and curve[0] != 0:
        constraint = "start at 0"
    elif name == "times_s" and np.diff(curve).min() <= 0:
        constraint = "increase strictly"
    elif name in ("drift_s", "radius_m") and np.diff(curve).min() < 0:
        constraint = "not decrease"
    else:
        return
    raise InputError(f"{name} must {constraint}; got {list(curve)}")


def decode_sampled_reach(content: bytes) -> SampledReach:
    """Decode and validate the JSON that `touchline sample-reach` writes."""
    try:
        return msgspec.json.decode(content, type=SampledReach)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"the sampled motion model is invalid: {error}") from error


def load_bundled_reach() -> SampledReach:
    return decode_sampled_reach((resources.files(__package__) / "sampled_reach.json").read_bytes())


@lru_cache(maxsize=64)
def get_motion_model(model: MotionModel | SampledReach) -> MotionModelTable:
    """Return the table of a built-in model, given its name, or of a sampled one."""
    if isinstance(model, SampledReach):
        return _interpolate_sampled_reach(model)
    check_choice("motion model", model, get_args(MotionModel))
    match model:
        case "sampled":
            return _interpolate_sampled_reach(load_bundled_reach())
        case "voronoi":
            times_s = _subdivide_steps(_VORONOI_STEPS_S)
            return _build_table(times_s, 0.0, TOP_SPEED_MPS * times_s, top_speed_mps=0.0)
        case "taki":
            times_s = _subdivide_steps(_TAKI_STEPS_S)
            radius_m = TAKI_ACCELERATION_MPS2 * times_s**2 / 2
            return _build_table(times_s, times_s, radius_m, top_speed_mps=_MAX_TOP_SPEED_MPS)
        case "fujimura":
            times_s = _subdivide_steps(_DRAG_STEPS_S)
            return _build_table(times_s, *compute_fujimura_disc(times_s))
        case "ellipse":
            # This is Fujimura's disc, narrowed across the velocity while the momentum lasts. At top
            # speed it is initially half as wide as it is long.
            times_s = _subdivide_steps(_DRAG_STEPS_S)
            across = 3 * np.exp(-DRAG_PER_S * times_s) / TOP_SPEED_MPS**2
            return _build_table(times_s, *compute_fujimura_disc(times_s), across=across)


def compute_fujimura_disc(times_s: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the drift in seconds and the radius in metres of the Fujimura–Sugihara model.

    The thesis prints the radius as vmax·A(t), which would never exceed 6 m.
    """
    drift_s = (1 - np.exp(-DRAG_PER_S * times_s)) / DRAG_PER_S
    return drift_s, TOP_SPEED_MPS * (times_s - drift_s)


def _interpolate_sampled_reach(reach: SampledReach) -> MotionModelTable:
    times_s = _subdivide_steps(_DRAG_STEPS_S)
    drift_s, radius_m, along, across = (
        np.interp(times_s, reach.times_s, curve)
        for curve in (reach.drift_s, reach.radius_m, reach.along, reach.across)
    )
    last_rate_mps = np.diff(reach.radius_m)[-1] / np.diff(reach.times_s)[-1]
    radius_m += last_rate_mps * np.maximum(0, times_s - reach.times_s[-1])
    return _build_table(times_s, drift_s, radius_m, along, across, reach.top_speed_mps)


def _subdivide_steps(steps_s: tuple[float, ...]) -> FloatArray:
    """Return the times that divide each interval of `steps_s` into SUBSTEP_COUNT equal parts."""
    fractional_steps = np.arange((len(steps_s) - 1) * SUBSTEP_COUNT + 1) / SUBSTEP_COUNT
    return np.interp(fractional_steps, np.arange(len(steps_s)), steps_s)


def _build_table(
    times_s: FloatArray,
    drift_s: FloatArray | float,
    radius_m: FloatArray,
    along: FloatArray | float = 0.0,
    across: FloatArray | float = 0.0,
    top_speed_mps: float = TOP_SPEED_MPS,
) -> MotionModelTable:
    curves = np.array(np.broadcast_arrays(drift_s, radius_m, along, across), dtype=np.float32)
    return MotionModelTable(curves, times_s, top_speed_mps)
