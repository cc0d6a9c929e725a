"""Resolves the value of `--motion-model`."""

from os import PathLike
from pathlib import Path
from typing import cast, get_args

from touchline.operators.errors import InputError
from touchline.operators.space.motion_models import MotionModel, SampledReach, decode_sampled_reach

MAX_MODEL_BYTES = 64 * 1024  # The model travels in every status message and checkpoint.


def load_motion_model(name_or_path: str | PathLike[str]) -> MotionModel | SampledReach:
    """Return a built-in model's name, or the model in a file that `sample-reach` wrote."""
    names = get_args(MotionModel)
    if name_or_path in names:
        return cast(MotionModel, name_or_path)
    path = Path(name_or_path)
    if not path.is_file():
        raise InputError(
            f"the motion model must be one of {', '.join(names)}, or a file that "
            f"`touchline sample-reach` wrote; got {str(name_or_path)!r}"
        )
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"the motion model {path} is larger than {MAX_MODEL_BYTES} bytes")
    return decode_sampled_reach(path.read_bytes())
