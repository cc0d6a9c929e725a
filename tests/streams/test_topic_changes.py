"""A running worker and gateway continue by themselves when an operator changes the topics."""

import signal

from tests.streams.kafka_operations import TopicAdmin, fetch_states, send_match, wait_for_state
from tests.support.matches import assert_same_tables, list_messages
from tests.support.processes import export_tables, wait_until
from touchline.streams.kafka.topics import INPUTS


def test_services_follow_added_partitions_and_recreated_topics(
    processes, empty_cluster, short_match, short_match_tables
):
    cluster = empty_cluster
    processes.set_cluster(cluster)
    admin = TopicAdmin(cluster)
    messages = list_messages(short_match)
    brief_match = messages[:100] + messages[-2:]
    admin.create_topics(2)
    worker = processes.start("worker")
    gateway = processes.start("serve", "--port", 0)
    send_match(cluster, "match", messages[:500], 1)
    wait_for_state(gateway, "match", "open")
    wait_until(lambda: "'match'" in processes.call("status"))

    admin.add_partitions(3)
    send_match(cluster, "added", brief_match, 2)
    send_match(cluster, "match", messages[500:], 2)  # Its key now hashes to the new partition.
    wait_for_state(gateway, "added", "finished")
    wait_for_state(gateway, "match", "finished")
    assert_same_tables(export_tables(processes), short_match_tables)

    # The new log of partition 1 is shorter than its checkpoint's offsets, and that of partition 2
    # is longer by the time the worker sees it.
    send_match(cluster, "interrupted", messages[:100], 1)
    wait_for_state(gateway, "interrupted", "open")
    wait_until(lambda: "'interrupted'" in processes.call("status"))
    worker.send_signal(signal.SIGSTOP)
    admin.delete_topics(INPUTS)
    admin.create_topics(3, INPUTS)
    send_match(cluster, "shorter", brief_match, 1)
    send_match(cluster, "longer", messages[:400] + messages[-2:], 2)
    worker.send_signal(signal.SIGCONT)
    wait_for_state(gateway, "shorter", "finished")
    wait_for_state(gateway, "longer", "finished")
    assert fetch_states(gateway)["interrupted"] == "failed"

    admin.delete_topics()
    wait_until(lambda: worker.fetch_status("ready") == gateway.fetch_status("ready") == 503, 30)
    admin.create_topics(2)
    send_match(cluster, "match", messages[:100], 1)
    wait_until(lambda: fetch_states(gateway) == {"match": "open"}, 60)
    wait_until(lambda: worker.fetch_status("ready") == gateway.fetch_status("ready") == 200)
    assert worker.read_metric("touchline_partitions") == 2
    assert "Traceback" not in worker.log.read_text() + gateway.log.read_text()
