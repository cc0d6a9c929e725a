"""Writes and reads the output directory of `train`."""

from pathlib import Path
from typing import Final

import polars as pl

from touchline.offline.training.dataset import Examples
from touchline.offline.training.report import build_training_report
from touchline.offline.training.train import Training
from touchline.operators.errors import InputError
from touchline.replay.io.files import write_json
from touchline.replay.io.tables import write_table

TRAINING_FILES: Final = (
    "model.json",
    "held_out_passes.parquet",
    "held_out_positions.parquet",
    "report.html",
)


def write_training(training: Training, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    write_json(training.model, directory / "model.json")
    write_table(training.held_out.passes, directory, "held_out_passes", "parquet")
    write_table(training.held_out.positions, directory, "held_out_positions", "parquet")
    build_training_report(training).write(directory / "report.html")


def read_held_out_examples(directory: Path) -> Examples | None:
    """Return the examples that `train` held out, or None if they include no pass."""
    passes_path = directory / "held_out_passes.parquet"
    if not passes_path.exists():
        return None
    try:
        passes = pl.read_parquet(passes_path)
        positions = pl.read_parquet(directory / "held_out_positions.parquet")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the held-out passes in {directory} cannot be read: {error}") from error
    return None if passes.is_empty() else Examples(passes, positions)
