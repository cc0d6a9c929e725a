"""Reads a pass model from disk."""

from os import PathLike
from pathlib import Path

from touchline.operators.passes.model import PassModel, load_default_model
from touchline.replay.io.files import read_json


def load_model(path: str | PathLike[str] | None) -> PassModel:
    """Read a model file, or `model.json` in a directory. None gives the built-in model."""
    if path is None:
        return load_default_model()
    path = Path(path)
    return read_json(path / "model.json" if path.is_dir() else path, PassModel)
