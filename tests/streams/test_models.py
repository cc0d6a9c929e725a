"""Publishing, rolling back and switching, with real workers."""

import polars as pl
import pytest
from msgspec.structs import replace

from tests.support.matches import assert_same_tables, list_messages
from tests.support.processes import (
    FRAME_COUNT_METRIC,
    export_tables,
    read_tables,
    send_records,
    wait_until,
)
from touchline.offline.training.artifacts import write_training
from touchline.offline.training.recordings import extract_examples
from touchline.offline.training.train import TrainingConfig, train_model
from touchline.operators.errors import TouchlineError
from touchline.operators.passes.model import load_default_model
from touchline.replay.io.files import write_json
from touchline.streams.wire.inputs import encode_input


def test_match_keeps_its_model_across_publish_and_crash_until_switched(
    on_kafka, cluster, short_match, whole_match, tmp_path
):
    worker = on_kafka.start("worker", "--name", "only")
    training = train_model(
        extract_examples(whole_match.recording), None, TrainingConfig(load_default_model())
    )
    write_training(training, tmp_path / "better")
    write_training(training, tmp_path / "worse")
    biased_completion = replace(training.model.completion, intercept=-5)
    write_json(
        replace(training.model, id="worse", completion=biased_completion),
        tmp_path / "worse/model.json",
    )
    default_id = load_default_model().id
    trained_id = training.model.id
    messages = list_messages(short_match)

    def send_messages(match_id, message_range):
        send_records(
            cluster, [encode_input(match_id, 1, message) for message in messages[message_range]]
        )

    def list_model_ids(match_id):
        """Return the model of each stretch of consecutive passes that one model has rated."""
        passes = export_tables(on_kafka, match_id)["passes"]
        return passes["model"].drop_nulls().rle().struct["value"]

    for match_id in (b"kept", b"switched"):
        send_messages(match_id, slice(1000))
    wait_until(lambda: worker.read_metric(FRAME_COUNT_METRIC) > 1900)
    with pytest.raises(TouchlineError, match="scores worse"):
        on_kafka.call("publish", "worse")
    on_kafka.call("publish", "better")
    on_kafka.call("publish", "worse", "--force")
    assert f"rated by {trained_id}, in place of worse" in on_kafka.call("rollback")
    on_kafka.call("switch", "switched")
    send_messages(b"later", slice(None))
    assert list_model_ids("later").to_list() == [trained_id]

    worker.kill()
    on_kafka.start("worker", "--name", "only")
    for match_id in (b"kept", b"switched"):
        send_messages(match_id, slice(1000, None))
    assert list_model_ids("kept").to_list() == [default_id]
    assert list_model_ids("switched").to_list() == [default_id, trained_id]
    frame_count = pl.read_parquet(tmp_path / "switched/space.parquet").n_unique(
        ["period", "time_s"]
    )
    assert frame_count == len(short_match.tracking)
    on_kafka.call("analyse", "switched", "--out", "again")
    assert_same_tables(read_tables(tmp_path / "again"), read_tables(tmp_path / "switched"))
