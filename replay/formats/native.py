"""Reads and writes a recording as plain tables: `match.json`, `tracking` and `events`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Final

import msgspec
import polars as pl

from touchline.operators.errors import InputError
from touchline.operators.inputs import Event, ModelPin, Period
from touchline.operators.match import Direction, Id, PeriodNumber, TeamSheet
from touchline.operators.settings import Settings
from touchline.replay.cleaning.coordinates import Coordinates
from touchline.replay.formats import tracking_table
from touchline.replay.io.files import read_json, write_json
from touchline.replay.io.tables import (
    Columns,
    Format,
    find_table,
    list_table_files,
    parse_table,
    stream_table,
    write_table,
)
from touchline.replay.recording import Recording, Tracking, sort_events

EVENT_COLUMNS: Final[Columns] = {
    "event_id": "id",
    "period": "integer",
    "time_s": "seconds",
    "type": "word",
    "team": "word",
    "player_id": "id",
}
OPTIONAL_EVENT_COLUMNS: Final[Columns] = {
    "receiver_id": "id",
    "outcome": "word",
    "x": "number",
    "y": "number",
}
MAX_EVENTS: Final = 100_000
MATCH_FILE: Final = "match.json"
PINS_FILE: Final = "pins.json"
RECORDING_FILES: Final = frozenset(
    {MATCH_FILE, PINS_FILE, *list_table_files("tracking"), *list_table_files("events")}
)

Table = Path | pl.DataFrame


class _PeriodEntry(msgspec.Struct, frozen=True):
    period: PeriodNumber
    home_attacks: Direction | None = None


class MatchFile(TeamSheet, frozen=True, kw_only=True):
    """The content of `match.json`."""

    match_id: Id
    periods: tuple[_PeriodEntry, ...] = ()
    coordinates: Coordinates = Coordinates()
    settings: Settings | msgspec.UnsetType = msgspec.UNSET

    @property
    def sheet(self) -> TeamSheet:
        return TeamSheet(**{name: getattr(self, name) for name in TeamSheet.__struct_fields__})

    @property
    def directions(self) -> tuple[Period, ...]:
        """The periods whose direction the file states."""
        return tuple(
            Period(entry.period, entry.home_attacks) for entry in self.periods if entry.home_attacks
        )


def read_match_file(source: Path | Mapping[str, Any]) -> MatchFile:
    if isinstance(source, Path):
        return read_json(source / MATCH_FILE if source.is_dir() else source, MatchFile)
    try:
        return msgspec.convert(source, MatchFile, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"the match is invalid: {error}") from error


def read_recording(directory: Path) -> Recording:
    """Read the plain tables in `directory`, without cleaning them."""
    if not (directory / MATCH_FILE).exists():
        raise InputError(f"{directory} has tables, but no {MATCH_FILE} with the team sheet")
    pins_path = directory / PINS_FILE
    return build_recording(
        read_match_file(directory),
        find_table(directory, "tracking"),
        find_table(directory, "events"),
        read_json(pins_path, tuple[ModelPin, ...]) if pins_path.exists() else (),
    )


def build_recording(
    match: MatchFile,
    tracking: Table | None = None,
    events: Table | None = None,
    pins: tuple[ModelPin, ...] = (),
) -> Recording:
    parsed_events = None if events is None else _read_events(events, match)
    parsed_tracking, unknown_ids = _read_tracking(tracking, match)
    return Recording(
        match.match_id,
        match.sheet,
        match.directions,
        parsed_tracking,
        parsed_events,
        pins,
        unknown_track_ids=tuple(unknown_ids),
        settings=match.settings or None,
    )


def write_recording(recording: Recording, directory: Path, file_format: Format = "parquet") -> None:
    directory.mkdir(parents=True, exist_ok=True)
    periods = (_PeriodEntry(period.period, period.home_attacks) for period in recording.periods)
    match = MatchFile(
        match_id=recording.match_id,
        settings=recording.settings or msgspec.UNSET,
        periods=tuple(periods),
        **msgspec.structs.asdict(recording.sheet),
    )
    write_json(match, directory / MATCH_FILE)
    tracking = tracking_table.build_tracking_table(recording.tracking, recording.sheet)
    write_table(tracking, directory, "tracking", file_format)
    if recording.events is not None:
        write_table(build_event_table(recording.events), directory, "events", file_format)
    if recording.pins:
        write_json(recording.pins, directory / PINS_FILE)


def parse_events(rows: Iterable[Mapping[str, Any]], source: str) -> tuple[Event, ...]:
    """Return the distinct events of `rows` in time order. Error messages name `source`."""
    events = set()
    for row in rows:
        try:
            events.add(msgspec.convert(row, Event))
        except msgspec.ValidationError as error:
            raise InputError(f"{source}, event {row['event_id']}: {error}") from error
        if len(events) > MAX_EVENTS:
            raise InputError(f"{source} is over the limit of {MAX_EVENTS} events")
    for event_id, count in Counter(event.event_id for event in events).most_common(1):
        if count > 1:
            raise InputError(f"{source}: {count} different events have the id {event_id}")
    return sort_events(events)


def build_event_table(events: Iterable[Event]) -> pl.DataFrame:
    dtypes = {"integer": pl.Int64, "seconds": pl.Float64, "number": pl.Float64}
    kinds = {**EVENT_COLUMNS, **OPTIONAL_EVENT_COLUMNS}
    schema = {name: dtypes.get(kind, pl.String) for name, kind in kinds.items()}
    return pl.DataFrame([msgspec.structs.asdict(event) for event in events], schema)


def _read_events(table: Table, match: MatchFile) -> tuple[Event, ...]:
    non_null = "event_id period time_s type"
    source, batches = _read_batches(
        table, "events", match, EVENT_COLUMNS, OPTIONAL_EVENT_COLUMNS, non_null
    )
    distinct_batches = (batch.unique(maintain_order=True) for batch in batches)
    rows = (row for batch in distinct_batches for row in batch.iter_rows(named=True))
    return parse_events(rows, source)


def _read_tracking(table: Table | None, match: MatchFile) -> tuple[Tracking, list[str]]:
    """Return the frames, and the tracked ids that are in neither team."""
    if table is None:
        return Tracking.create_empty(len(match.players)), []
    columns = tracking_table.REQUIRED_COLUMNS, tracking_table.OPTIONAL_COLUMNS
    source, batches = _read_batches(table, "tracking", match, *columns, "period time_s")
    return tracking_table.parse_tracking(batches, match.sheet, source)


def _read_batches(
    table: Table, name: str, match: MatchFile, required: Columns, optional: Columns, non_null: str
) -> tuple[str, Iterator[pl.DataFrame]]:
    """Return the table's name for error messages, and its typed rows in metres."""
    batches: Iterable[pl.DataFrame]
    if isinstance(table, Path):
        name = str(table)
        batches = stream_table(table, required, optional, non_null)
    else:
        batches = [parse_table(table, name, required, optional, non_null)]
    return name, (match.coordinates.convert_to_metres(batch, match.pitch) for batch in batches)
