"""Extracts examples from recordings with the live engine. The outcomes serve as labels."""

from functools import partial
from pathlib import Path
from typing import Final

import polars as pl

from touchline.offline.batch import BatchRunner
from touchline.offline.training.dataset import TIME_COLUMNS, Examples
from touchline.offline.training.possessions import read_possessions
from touchline.operators.errors import InputError
from touchline.operators.inputs import Event
from touchline.operators.passes.features.schema import AFTER, FEATURES, PositionFeatures
from touchline.operators.passes.model import load_default_model
from touchline.operators.results import Pass
from touchline.replay.analyse import extract_passes
from touchline.replay.io.tables import find_table
from touchline.replay.load import load
from touchline.replay.recording import Recording

# SkillCorner counts a shot within 10 s of the player's release, which is about 2 s after reception.
SHOT_WINDOW_S: Final = 12.0


def collect_examples(
    paths: list[Path], rate_hz: float | None, provider: str, runner: BatchRunner
) -> Examples:
    """Return the examples of all `paths`: recordings, or directories of possessions tables."""
    job = partial(_load_examples, rate_hz=rate_hz, provider=provider)
    examples = Examples.concatenate(runner.map_recordings(job, paths))
    duplicates = examples.passes.filter(pl.struct("match_id", "event_id").is_duplicated())
    if len(duplicates):
        raise InputError(f"two of the recordings have the match id {duplicates['match_id'][0]!r}")
    return examples


def extract_examples(recording: Recording) -> Examples:
    shots = [event for event in recording.events or () if event.is_shot]
    schema = {
        "match_id": pl.String,
        "period": pl.Int64,
        "kick_s": pl.Float64,
        "event_id": pl.String,
        "led_to_shot": pl.Boolean,
        **{feature.name: pl.Float64 for feature in FEATURES},
    }
    rows = [
        {
            "match_id": recording.match_id,
            "period": pass_.period,
            "kick_s": pass_.kick_s,
            "event_id": pass_.event_id,
            # A recording without shot events may not tag shots, so the outcome is unknown.
            "led_to_shot": _is_followed_by_shot(pass_, shots) if shots else None,
            **pass_.features,
        }
        for pass_ in extract_passes(recording, load_default_model())
        if pass_.rating
    ]
    passes = pl.DataFrame(rows, schema)
    receptions = passes.filter(pl.col("complete") == 1).drop_nulls("led_to_shot")
    position_columns = {name: AFTER + name for name in PositionFeatures._fields}
    positions = receptions.select(*TIME_COLUMNS, "led_to_shot", **position_columns)
    return Examples(passes.drop("led_to_shot"), positions)


def _load_examples(path: Path, rate_hz: float | None, provider: str) -> Examples:
    if path.is_dir() and find_table(path, "possessions"):
        return read_possessions(path)
    return extract_examples(load(path, provider=provider, rate_hz=rate_hz))


def _is_followed_by_shot(pass_: Pass, shots: list[Event]) -> bool:
    end_s = (pass_.reception_s or pass_.kick_s) + SHOT_WINDOW_S
    return any(
        (shot.period, shot.team) == (pass_.period, pass_.team)
        and pass_.kick_s <= shot.time_s <= end_s
        for shot in shots
    )
