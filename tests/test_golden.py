"""Files as each release stored them. They never change, and a new format gets a new directory."""

import shutil

import msgpack
import pytest

from tests.support.in_memory_partition import InMemoryPartition
from tests.support.matches import assert_same_tables
from tests.support.processes import ROOT
from touchline.offline.training.labels import read_ratings
from touchline.replay.analyse import analyse
from touchline.replay.io.models import load_model
from touchline.replay.load import load
from touchline.replay.results.tables import ResultTables
from touchline.streams.gateway.state.control_state import StateStore
from touchline.streams.kafka.topics import INPUTS, RESULTS, OutputRecord
from touchline.streams.wire.results import decode_frame

pytestmark = pytest.mark.parametrize(
    "golden", sorted((ROOT / "tests" / "golden").iterdir()), ids=lambda path: path.name
)


def read_stored(golden, name):
    return msgpack.unpackb((golden / f"{name}.msgpack").read_bytes())


def create_partition(golden):
    partition = InMemoryPartition()
    partition.write(
        *(
            OutputRecord(topic, b"m", value)
            for topic in INPUTS
            for value in read_stored(golden, "topics")[topic]
        )
    )
    return partition


def test_recording_and_input_topics_give_the_same_tables(golden):
    recording, partition = load(golden / "recording"), create_partition(golden)
    assert (len(recording.tracking), recording.pins[0].model.id) == (120, "golden")
    partition.drain()
    assert_same_tables(partition.collect_results().build_tables(), analyse(recording))


def test_checkpoint_is_restored_and_continued(golden):
    partition = create_partition(golden)
    partition.stored = read_stored(golden, "checkpoint")
    partition.restart()
    partition.drain()
    tables, whole = partition.collect_results().build_tables(), analyse(load(golden / "recording"))
    assert tables["passes"].equals(whole["passes"])
    assert 0 < len(tables["space"]) < len(whole["space"])
    assert tables["space"].equals(whole["space"].tail(len(tables["space"])))


def test_result_topics_are_read(golden):
    tables, topics = ResultTables(), read_stored(golden, "topics")
    for value in (value for topic in RESULTS for value in topics[topic]):
        tables.add(value)
    assert tables.build_tables()["passes"]["model"].drop_nulls().unique().to_list() == ["golden"]
    frame, tracking = decode_frame(topics["frame-results"][20]), load(golden / "recording").tracking
    assert frame.xy == pytest.approx(tracking.xy[20, frame.players], abs=0.006)
    assert frame.team_areas_m2[:, 0].sum() == pytest.approx(105 * 68)
    assert len(frame.windows[0].formations[0].roles) == 10


def test_model_labels_and_gateway_state_are_read(golden, tmp_path):
    assert load_model(golden) == load(golden / "recording").pins[0].model
    assert read_ratings(golden / "labels.csv")["rating"].to_list() == ["good", "ok", "bad"]
    control_state = StateStore(
        shutil.copy(golden / "desk.json", tmp_path / "desk.json")
    ).get_control_state("m")
    assert (
        control_state.setup.delay_s,
        control_state.on_air,
        control_state.card.key,
        control_state.hold.frame,
    ) == (
        8,
        ("inset",),
        "k",
        b"x",
    )
