"""Registers the example operators in the directory given as argument, and checks their results."""

# The operators must be registered before the modules that read the registry are imported.
# ruff: noqa: E402

import json
import sys
from importlib import import_module

from touchline.operators import registry

sys.path.append(sys.argv[1])
registry.FRAME_OPERATORS.append(import_module("speed").TeamSpeedOperator)
registry.EVENT_OPERATORS.append(import_module("fouls").FoulOperator)

import msgpack
import numpy as np
import pytest

from docs.generate import build_outputs_page
from tests.support.in_memory_partition import InMemoryPartition
from tests.support.matches import build_frame, build_sheet
from tests.support.processes import ROOT
from touchline.operators.inputs import Event, Period, Start, Withdrawal
from touchline.replay.results.tables import ResultTables
from touchline.streams.gateway.state.match_store import MatchStore
from touchline.streams.gateway.websocket.result_stream import encode_snapshot

# Home runs at 6 m/s for the first 5 s and then at 2 m/s, and away stands still.
times_s = np.arange(250) / 10
home_x = np.minimum(6 * times_s, 20 + 2 * times_s) - 40
frames = [
    build_frame(time_s, [(x, 0), (0, 20)], [1, 13])
    for time_s, x in zip(times_s.tolist(), home_x, strict=True)
]
fouls = [Event(str(number), 1, number, "foul", player_id="h1") for number in range(3)]
partition = InMemoryPartition()
partition.send([Start(build_sheet(), "tagged"), Period(1, "right"), *frames[:150], *fouls])
partition.drain()
partition.write_checkpoint()
partition.restart()
partition.send([*frames[150:], Withdrawal("0"), Event("1", 1, 1, "foul", player_id="h2")])
partition.drain()

tables = partition.collect_results().build_tables()
assert tables["teams"]["mean_speed_mps"][-2:].to_list() == pytest.approx([2, 0])
assert tables["windows"]["peak_speed_mps"][-2:].to_list() == pytest.approx([6, 0])
assert tables["fouls"].rows() == [(1, 1, "h2"), (1, 2, "h1")]

match_store = MatchStore()
for record in (*partition.topics["match-results"], *partition.topics["frame-results"]):
    match_store.apply("m", record.value, now_ms=0)
snapshot = json.loads(encode_snapshot(match_store.get_match("m"), now_ms=0))
assert snapshot["frame"]["mean_speed_mps"] == [2, 0]
assert [window["peak_speed_mps"] for window in snapshot["windows"]] == [6, 0]
assert [foul["player_id"] for foul in snapshot["fouls"]] == ["h2", "h1"]

released_topics = msgpack.unpackb((ROOT / "tests/golden/1/topics.msgpack").read_bytes())
released = ResultTables()
for value in (*released_topics["frame-results"], *released_topics["match-results"]):
    released.add(value)
teams, windows = released.build_tables()["teams"], released.build_tables()["windows"]
assert teams["mean_speed_mps"].null_count() == len(teams) > 0
assert windows["peak_speed_mps"].null_count() == len(windows) > 0

assert any("`peak_speed_mps` of `windows`" in line for line in build_outputs_page())
