"""Loads a recording from a path, a kloppy dataset or a data frame."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Final

import polars as pl

from touchline.operators.errors import InputError
from touchline.replay.cleaning.pipeline import clean_recording
from touchline.replay.cleaning.resample import resample_tracking
from touchline.replay.formats.detection import (
    PROVIDERS,
    find_vendors,
    read_file_headers,
    read_vendor_recording,
)
from touchline.replay.formats.native import (
    MATCH_FILE,
    build_recording,
    read_match_file,
    read_recording,
)
from touchline.replay.io.archives import extract_archive, is_archive
from touchline.replay.io.tables import find_table
from touchline.replay.recording import Recording

DEFAULT_RATE_HZ: Final = 10


def load(
    source: Any = None,
    events: Any = None,
    *,
    match: str | PathLike[str] | Mapping[str, Any] | None = None,
    provider: str = "",
    rate_hz: float | None = None,
) -> Recording:
    """Read a recorded match, validate it, and correct its units, directions and clocks.

    Parameters
    ----------
    source : path, kloppy dataset or data frame, optional
        A directory or zip archive of plain tables or vendor files, a kloppy dataset, or a polars
        or pandas data frame with the columns of the tracking table.
    events : path, kloppy dataset or data frame, optional
        Events that replace those of `source`. They may come from another vendor. A data frame has
        the columns of the events table.
    match : path or mapping, optional
        A `match.json` file or its content. It is required if `source` or `events` is a data frame.
    provider : str, optional
        The vendor whose files to read if a directory has several, such as "tracab". Separate a
        tracking vendor and an event vendor with a comma.
    rate_hz : float, optional
        The frame rate to resample to, from 1 to 60 Hz, or 0 to keep the source's rate. By default
        an exported match keeps its rate, and any other match is resampled to 10 Hz.

    Returns
    -------
    Recording
        The match, in metres from the centre spot and in seconds since each period's kick-off. Its
        `warnings` list what was corrected or dropped.

    Raises
    ------
    InputError
        If the input is missing, malformed, ambiguous or over a size limit.

    Examples
    --------
    >>> import polars as pl
    >>> import touchline
    >>> match = {
    ...     "match_id": "example",
    ...     "home": {"name": "Reds", "players": [{"id": "r9"}]},
    ...     "away": {"name": "Blues", "players": [{"id": "b4"}]},
    ...     "periods": [{"period": 1, "home_attacks": "right"}],
    ... }
    >>> tracking = pl.DataFrame(
    ...     {
    ...         "period": [1, 1, 1, 1],
    ...         "time_s": [0.0, 0.0, 0.2, 0.2],
    ...         "id": ["r9", "b4", "r9", "b4"],
    ...         "x": [-5, 8, -4, 8],
    ...         "y": [2, 1, 2, 1],
    ...     }
    ... )
    >>> recording = touchline.load(tracking, match=match)
    >>> recording.tracking.time_s.tolist()
    [0.0, 0.1, 0.2]
    >>> recording.tracking.xy[:, 0].tolist()
    [[-5.0, 2.0], [-4.5, 2.0], [-4.0, 2.0]]
    """
    providers = _parse_providers(provider)
    parts = []
    if source is not None:
        parts += _read_source(source, match, providers, is_events=False)
    if events is not None:
        parts += _read_source(events, match, providers, is_events=True)
    if not parts:
        raise InputError("load requires source or events; both are None")
    recording = clean_recording(parts[0], parts[-1] if len(parts) > 1 else None)
    if rate_hz is None:
        rate_hz = 0 if recording.pins else DEFAULT_RATE_HZ
    if not rate_hz:
        return recording
    return replace(recording, tracking=resample_tracking(recording.tracking, rate_hz))


def is_recording(directory: Path) -> bool:
    """Return whether `directory` holds one recording, as opposed to a library of recordings."""
    if (directory / MATCH_FILE).exists():
        return True
    if any(path.name.lower() in ("tracking", "events") for path in directory.iterdir()):
        return True
    headers = read_file_headers(directory, "*")
    return bool(find_vendors(headers, "tracking") or find_vendors(headers, "events"))


def _parse_providers(text: str) -> list[str]:
    providers = text.lower().replace(" ", "").replace("-", "").split(",") if text else []
    if unknown := set(providers) - set(PROVIDERS):
        raise InputError(f"provider must be one of {', '.join(PROVIDERS)}; got {min(unknown)!r}")
    return providers


def _read_source(
    source: Any, match: Any, providers: Collection[str], *, is_events: bool
) -> list[Recording]:
    """Return one recording, or one with the tracking followed by one with the events."""
    if isinstance(source, str | PathLike):
        return _read_path(Path(source), providers)
    if hasattr(source, "metadata") and hasattr(source, "records"):
        # kloppy is slow to import.
        from touchline.replay.formats.kloppy_dataset import convert_dataset

        return [convert_dataset(source)]
    if hasattr(source, "columns"):
        return [_read_data_frame(source, match, is_events=is_events)]
    raise InputError(
        f"{'events' if is_events else 'source'} must be a path, a kloppy dataset or a data frame; "
        f"got {type(source).__name__}"
    )


def _read_data_frame(table: Any, match: Any, *, is_events: bool) -> Recording:
    if match is None:
        raise InputError("a data frame requires `match`, which is a match.json or its content")
    if not isinstance(table, pl.DataFrame):
        # `pl.from_pandas` would require pyarrow.
        table = pl.DataFrame({str(name): table[name].tolist() for name in table}, strict=False)
    match_file = read_match_file(match if isinstance(match, Mapping) else Path(match))
    if is_events:
        return build_recording(match_file, events=table)
    return build_recording(match_file, tracking=table)


def _read_path(path: Path, providers: Collection[str]) -> list[Recording]:
    if path.is_file() and is_archive(path):
        return _read_archive(path, providers)
    if not path.is_dir():
        raise InputError(f"{path} is not a directory" if path.exists() else f"no directory {path}")
    return _read_directory(path, providers)


def _read_directory(directory: Path, providers: Collection[str]) -> list[Recording]:
    """Read the plain tables, and take whatever they lack from vendor files."""
    has_tables = find_table(directory, "tracking") or find_table(directory, "events")
    native = read_recording(directory) if has_tables else None
    tracked = native if native and len(native.tracking) else None
    tagged = native if native and native.events is not None else None
    if native and (native.pins or (tracked and tagged)):
        return [native]

    headers = read_file_headers(directory, "*", "*/*")
    tracked = tracked or read_vendor_recording(headers, "tracking", providers)
    tagged = tagged or read_vendor_recording(headers, "events", providers)
    if tracked or tagged:
        return [part for part in (tracked, tagged) if part]
    if native:
        return [native]
    archives = [path for path in headers if is_archive(path)]
    if len(archives) == 1:
        return _read_archive(archives[0], providers)
    raise InputError(
        f"{directory} is not a recording: it has no tracking or events table, and no file of "
        f"{', '.join(PROVIDERS)}"
    )


def _read_archive(path: Path, providers: Collection[str]) -> list[Recording]:
    with extract_archive(path) as root:
        # An archive of a directory has that directory as its only top-level entry.
        match_path = next(root.glob(f"*/{MATCH_FILE}"), None)
        return _read_directory(match_path.parent if match_path else root, providers)
