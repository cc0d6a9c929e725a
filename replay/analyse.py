"""Runs a recording through the engine at full speed."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import chain
from os import PathLike

import polars as pl

from touchline.operators.engine import Engine, Result
from touchline.operators.frame_pipeline import select_operators
from touchline.operators.inputs import ModelPin
from touchline.operators.passes.model import PassModel
from touchline.operators.passes.touch_detection import TouchOperator
from touchline.operators.passes.tracker import PassTracker
from touchline.operators.results import FrameResult, Pass
from touchline.operators.settings import Settings
from touchline.operators.space.motion_models import MotionModel
from touchline.replay.io.models import load_model
from touchline.replay.io.motion_models import load_motion_model
from touchline.replay.messages import build_start, schedule_messages
from touchline.replay.recording import Recording
from touchline.replay.results.tables import ResultTables
from touchline.streams.wire.results import MatchStatus, ResultMessage, ResultVersion, encode_result


def analyse(
    recording: Recording,
    *,
    cell_m: float | None = None,
    motion_model: MotionModel | str | PathLike[str] | None = None,
    model: str | PathLike[str] | None = None,
) -> dict[str, pl.DataFrame]:
    """Compute a recording's result tables, as the `analyse` command writes them.

    Parameters
    ----------
    recording : Recording
        A match from `touchline.load`.
    cell_m : float, optional
        The side of the dominant regions' cells, in metres, from 0.1 to 5. The default is the
        setting that an exported match recorded, or else 1.
    motion_model : {"fujimura", "taki", "ellipse", "sampled", "voronoi"} or path, optional
        How players reach a cell: a built-in model, or a file that `touchline sample-reach` wrote.
        The default is the recorded setting, or else "fujimura".
    model : str or path, optional
        A directory that `touchline train` wrote. It rates the passes unless the recording pins a
        model of its own. The default is the bundled model.

    Returns
    -------
    dict of str to polars.DataFrame
        The result tables by name, such as "passes", "space", "formations" and "players".

    Examples
    --------
    >>> import polars as pl
    >>> import touchline
    >>> match = {
    ...     "match_id": "example",
    ...     "home": {"name": "Harbour", "players": [{"id": "h1"}]},
    ...     "away": {"name": "Uplands", "players": [{"id": "u1"}]},
    ...     "periods": [{"period": 1, "home_attacks": "right"}],
    ... }
    >>> tracking = pl.DataFrame(
    ...     {"period": 1, "time_s": 0.0, "id": ["h1", "u1"], "x": [-20.0, 21.0], "y": 0.0}
    ... )
    >>> tables = touchline.analyse(touchline.load(tracking, match=match))
    >>> tables["space"]["area_m2"].to_list()
    [3604.0, 3536.0]
    """
    settings = resolve_settings(recording, cell_m, motion_model)
    return analyse_recording(recording, settings, load_model(model)).build_tables()


def resolve_settings(
    recording: Recording,
    cell_m: float | None = None,
    motion_model: str | PathLike[str] | None = None,
) -> Settings:
    """Take each setting from the argument, else from `recording`, else from the default."""
    recorded = recording.settings or Settings()
    return Settings(
        recorded.cell_m if cell_m is None else cell_m,
        load_motion_model(motion_model) if motion_model else recorded.motion_model,
    )


def list_result_tables(recording: Recording, settings: Settings, model: PassModel) -> list[str]:
    """Return the names of the result tables, by analysing `recording` without frames or events."""
    empty = replace(recording, tracking=recording.tracking[:0], events=())
    return list(analyse_recording(empty, settings, model).build_tables())


def analyse_recording(
    recording: Recording,
    settings: Settings,
    model: PassModel,
    on_message: Callable[[], None] = lambda: None,
) -> ResultTables:
    """`model` rates the passes unless the recording pins its own.

    The results go through the wire format, so their precision is the same as on air.
    """
    engine = Engine(build_start(recording), settings)
    status = MatchStatus(engine.sheet, settings, "finished")
    tables = ResultTables()
    results: Iterator[ResultMessage] = chain(
        [status], _run_engine(engine, recording, model, on_message)
    )
    for sequence, result in enumerate(results):
        tables.add(encode_result(b"", ResultVersion(0, 0, sequence, 0), result).value or b"")
    return tables


def extract_passes(recording: Recording, model: PassModel) -> list[Pass]:
    """Return the final passes as `model` rates them, whatever the recording pins."""
    engine = Engine(build_start(recording), Settings(), [TouchOperator], [PassTracker])
    results = _run_engine(engine, replace(recording, pins=()), model)
    passes = [result for result in results if isinstance(result, Pass) and not result.provisional]
    return sorted(passes, key=lambda result: (result.period, result.kick_s))


def extract_frame_results(
    recording: Recording, output_names: Collection[str]
) -> Iterator[FrameResult]:
    """Yield each frame's results, from only the operators that `output_names` require."""
    engine = Engine(build_start(recording), Settings(), select_operators(output_names), [])
    results = _run_engine(engine, recording)
    return (result for result in results if isinstance(result, FrameResult))


def _run_engine(
    engine: Engine,
    recording: Recording,
    model: PassModel | None = None,
    on_message: Callable[[], None] = lambda: None,
) -> Iterator[Result]:
    """`model` is pinned last, so that each pass is rated only once."""
    for scheduled in schedule_messages(recording):
        yield from engine.process(scheduled.message)
        on_message()
    if model:
        yield from engine.process(ModelPin(model))
