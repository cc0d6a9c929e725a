"""All workers of a group have the same `--cell` and `--motion-model`."""

import json
import sys

from tests.streams.kafka_operations import send_match, wait_for_state
from tests.support.matches import list_messages
from tests.support.processes import fetch_text, wait_until

# It states Faust's default URL, as release 0.1.0 does, and compares no settings.
RELEASED_WORKER = """
from touchline.streams.worker.group import Membership
from touchline.cli import main

Membership.url = "http://host:6066"
Membership.check_members = lambda *_: None
main()
"""
# It joins without the first check, as a worker does that starts together with another.
RACING_WORKER = """
from touchline.streams.worker import group
from touchline.cli import main

async def fetch_no_urls(*_):
    return []

group._fetch_member_urls = fetch_no_urls
main()
"""


def test_worker_with_other_settings_than_its_group_is_refused(on_kafka, cluster, short_match):
    messages = list_messages(short_match)
    released = on_kafka.start("worker", program=[sys.executable, "-c", RELEASED_WORKER])
    gateway = on_kafka.start("serve", "--port", 0)
    send_match(cluster, "old", messages[:100], 0)
    wait_for_state(gateway, "old", "open")
    wait_until(lambda: "'old'" in on_kafka.call("status"))  # Its settings are in a checkpoint.

    racing_program = [sys.executable, "-c", RACING_WORKER]
    racing_workers = {
        cell: on_kafka.start("worker", "--cell", cell, program=racing_program)
        for cell in (2.0, 3.0)
    }
    (refused_cell,) = wait_until(
        lambda: [cell for cell in racing_workers if racing_workers[cell].poll() is not None]
    )
    refused = racing_workers.pop(refused_cell)
    ((cell, survivor),) = racing_workers.items()
    conflict = f"has --cell {refused_cell}, but the running workers have --cell {cell}"
    assert refused.returncode == 1
    assert conflict in refused.log.read_text()
    assert "working on" not in refused.log.read_text()
    released.terminate()
    wait_until(lambda: survivor.read_metric("touchline_partitions") == 3)

    log_before = survivor.log.read_text()
    refusal = on_kafka.run("worker", "--cell", cell, "--motion-model", "voronoi", status=1)
    _, line = refusal.splitlines()
    assert "--motion-model voronoi, but the running workers have --motion-model fujimura" in line
    assert survivor.log.read_text() == log_before, "a rebalance would log the new assignment"

    survivor.kill()  # It remains a member until its session expires.
    on_kafka.start("worker", "--cell", 4)
    send_match(cluster, "new", messages[:100], 0)
    send_match(cluster, "old", messages[100:200], 0)
    wait_for_state(gateway, "new", "open")
    cells = {}
    for match_id in ("old", "new"):
        snapshot = json.loads(fetch_text(f"{gateway.url}api/matches/{match_id}"))
        cells[match_id] = snapshot["settings"]["cell_m"]
    assert cells == {"old": 1, "new": 4}
