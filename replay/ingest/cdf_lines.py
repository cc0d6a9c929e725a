"""Publishes Common Data Format lines, from a pipe or from files that are still growing."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Final

import msgspec

from touchline.operators.errors import InputError
from touchline.operators.inputs import Event, Period
from touchline.operators.match import Direction
from touchline.replay.formats.cdf import CdfFrame, CdfItem, CdfReader
from touchline.replay.formats.cdf_clock import KickOff
from touchline.replay.ingest.line_readers import Line, read_pipe_lines, tail_files
from touchline.replay.ingest.producer import Producer
from touchline.replay.io.files import read_json
from touchline.streams.clock import get_time_ms
from touchline.streams.kafka.topics import KafkaConfig

MAX_WAITING_FRAMES: Final = 30_000
HEAD_BYTES: Final = 4096


class CdfProducer(Producer):
    """Publishes each kick-off with its period, so that a restart finds it in the topics."""

    def __init__(
        self,
        reader: CdfReader,
        cluster: KafkaConfig,
        on_warning: Callable[[str], None],
        *,
        tagged: bool,
        new_run: bool,
    ) -> None:
        super().__init__(
            reader.match,
            tagged=tagged,
            starters=reader.starters,
            kafka=cluster,
            new_run=new_run,
            on_warning=on_warning,
        )
        self._reader = reader
        self._unclocked_periods: set[int] = set()

    def publish_lines(self, lines: Iterable[Line]) -> None:
        """Publish `lines`. An invalid line is skipped and reported to `on_warning`."""
        self._reader.clocks.inherited = {
            number: KickOff(period.kick_off_epoch_s, period.kick_off_frame_id)
            for number, period in self._previous_periods.items()
        }
        for line in lines:
            try:
                items = self._reader.read_line(line.text)
            except InputError as error:
                self._report_invalid_line(line, error)
                continue
            self._publish_items(items, line)
            for period in self._reader.clocks.list_unclocked_periods():
                if period not in self._unclocked_periods:
                    self._unclocked_periods.add(period)
                    self._on_warning(
                        f"period {period} is in play, but its kick-off was missed: its frames wait "
                        "for an event with a match_clock, or for a meta with its start_time"
                    )
        if event_count := self._reader.waiting_event_count:
            self._on_warning(f"{event_count} events are left out: their kick-off is unknown")

    def _publish_items(self, items: list[CdfItem], line: Line) -> None:
        for item in items:
            try:
                if isinstance(item, CdfFrame):
                    self._publish_cdf_frame(item, items[-1], line)
                elif isinstance(item, Event):
                    self.event(**msgspec.structs.asdict(item))
                else:
                    self.correct_sheet(item)
            except InputError as error:
                self._report_invalid_line(line, error)

    def _report_invalid_line(self, line: Line, error: InputError) -> None:
        self._on_warning(f"{line.format_location()} is left out: {error}")

    def _publish_cdf_frame(self, frame: CdfFrame, newest: CdfItem, line: Line) -> None:
        """Backdate a frame that has waited for its kick-off by its clock's lag behind `newest`."""
        received_ms = line.received_ms
        if isinstance(newest, CdfFrame) and newest.time_s > frame.time_s:
            lag_ms = round(1000 * (newest.time_s - frame.time_s))
            received_ms = (received_ms or get_time_ms()) - lag_ms
        self.frame(
            frame.period,
            frame.time_s,
            frame.players,
            frame.ball,
            in_play=frame.in_play,
            possession=frame.possession,
            received_ms=received_ms,
        )

    def _build_period(self, period: int, direction: Direction) -> Period:
        kick_off = self._reader.clocks.get_kick_off(period)
        return msgspec.structs.replace(
            super()._build_period(period, direction),
            kick_off_epoch_s=kick_off.epoch_s,
            kick_off_frame_id=kick_off.frame_id,
        )

    def _leave_run(self, *, is_complete: bool = False) -> None:
        """Leave the run incomplete: a pipe also closes when the vendor's client crashes."""
        super()._leave_run(is_complete=is_complete)


def open_feed(
    paths: list[Path],
    descriptor: int,
    meta_path: Path | None,
    idle_timeout_s: float,
    on_warning: Callable[[str], None],
) -> tuple[CdfReader, Iterator[Line]]:
    """Follow `paths` or, with none, read `descriptor`. The meta is by default the first line."""
    if paths:
        # In a backlog, cards and substitutions must be known before the frames that they affect.
        lines = tail_files(sorted(paths, key=_has_frames), idle_timeout_s, on_warning)
        meta_lines = tail_files(paths[:1], idle_timeout_s, on_warning)
    else:
        lines = meta_lines = read_pipe_lines(descriptor)
    if meta_path:
        return CdfReader(read_json(meta_path, dict[str, Any]), MAX_WAITING_FRAMES), lines
    meta_text = next((line.text for line in meta_lines), b"")
    try:
        meta = msgspec.json.decode(meta_text.removeprefix(BOM_UTF8))
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError("the first line is not the match's meta: give --meta") from error
    return CdfReader(meta, MAX_WAITING_FRAMES), lines


def _has_frames(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"teams"' in file.read(HEAD_BYTES)
