"""Collects a match's encoded results, and turns them into the result tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from touchline.operators.errors import TouchlineError
from touchline.operators.match import compute_clock_ms
from touchline.operators.registry import EVENT_OPERATORS
from touchline.replay.io.tables import Format, write_table
from touchline.replay.results import event_tables, formation_tables, output_tables
from touchline.replay.results.output_tables import PACKED_FRAME_DECODER, TABLE_NAMES, PackedFrame
from touchline.replay.results.players_table import build_players_table
from touchline.streams.match_view import MatchView
from touchline.streams.wire.results import ResultVersion, decode_result, decode_result_header


class ResultTables:
    """Keeps the highest version of each result, and builds the tables of the newest run."""

    def __init__(self) -> None:
        self.view = MatchView()
        self._frames: dict[int, tuple[ResultVersion, PackedFrame]] = {}

    def add(self, value: bytes) -> None:
        header = decode_result_header(value)
        if header.kind != "frame":
            self.view.apply(*decode_result(value))
            return
        clock = compute_clock_ms(header.period, header.time_s)
        if clock not in self._frames or header.stamp > self._frames[clock][0]:
            self._frames[clock] = header.stamp, PACKED_FRAME_DECODER.decode(value)

    def build_tables(self) -> dict[str, pl.DataFrame]:
        return dict(self._iterate_tables())

    def summarize(self) -> str:
        passes = self._list_confirmed_results("pass")
        rated_count = sum(result.rating is not None for result in passes)
        frame_count = len(self._list_frames())
        return f"results for {frame_count} frames and {len(passes)} passes ({rated_count} rated)"

    def write(self, directory: Path, file_format: Format) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        for name, table in self._iterate_tables():
            write_table(table, directory, name, file_format)

    def _list_frames(self) -> list[PackedFrame]:
        entries = (self._frames[clock] for clock in sorted(self._frames))
        return [frame for version, frame in entries if version.run == self.view.stamp.run]

    def _list_confirmed_results(self, kind: str) -> list[Any]:
        return [result for result in self.view.list_results(kind) if not result.provisional]

    def _iterate_tables(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """The tables are built one at a time, so that they need not all be in memory at once."""
        if self.view.status is None:
            raise TouchlineError("there are no results for this match")
        sheet = self.view.status.sheet
        player_ids = [player.id for player in sheet.players]
        tables_of_events = {
            operator.table_name: event_tables.build_event_table(
                operator.result_type, self._list_confirmed_results(operator.kind)
            )
            for operator in EVENT_OPERATORS
        }
        yield from tables_of_events.items()
        passes = self._list_confirmed_results("pass")
        yield "pass_options", event_tables.build_pass_options_table(passes)
        yield "pass_features", event_tables.build_pass_features_table(passes)

        frames = self._list_frames()
        if output_tables.list_tabled_outputs("frame"):
            yield TABLE_NAMES["frame"], output_tables.build_frames_table(frames, player_ids)
        yield TABLE_NAMES["team"], output_tables.build_teams_table(frames)
        yield from _iterate_window_tables(frames, player_ids)
        space = output_tables.build_space_table(frames, player_ids)
        yield TABLE_NAMES["player"], space
        yield "players", build_players_table(space, tables_of_events["passes"], sheet)


def _iterate_window_tables(
    frames: list[PackedFrame], player_ids: list[str]
) -> Iterator[tuple[str, pl.DataFrame]]:
    windows = output_tables.unpack_windows(frames)
    yield "formations", formation_tables.build_formations_table(windows, player_ids)
    yield "role_swaps", formation_tables.build_role_swaps_table(windows, player_ids)
    yield TABLE_NAMES["window"], output_tables.build_windows_table(windows, player_ids)
