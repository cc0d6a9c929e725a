"""Sends a whole real match through `ingest`, with two restarts and a 15-minute half-time."""

import time

from benchmarks.fixtures import run_broker
from benchmarks.measure import DATA
from tests.support.disturbed_feed import ingest_match
from tests.support.matches import assert_same_tables
from tests.support.processes import export_tables
from touchline.replay.load import load

HALF_TIME_S = 15 * 60

recording = load(DATA / "dfl" / "J03WMX", rate_hz=0)
with run_broker() as (create_cluster, _), create_cluster("feeds") as (processes, _):
    processes.start("worker").wait_for_log("working on")
    started_s = time.monotonic()
    ingest_match(processes, recording, "undisturbed", is_disturbed=False)
    frame_rate = len(recording.tracking) / (time.monotonic() - started_s)
    ingest_match(processes, recording, "disturbed", is_disturbed=True, half_time_s=HALF_TIME_S)
    tables = export_tables(processes, "disturbed")
    assert_same_tables(tables, export_tables(processes, "undisturbed"))
    print(
        f"{len(tables['teams']) // 2} of {len(recording.tracking)} frames and "
        f"{len(tables['passes'])} passes equal an undisturbed run's; "
        f"ingest publishes {frame_rate:.0f} frames a second"
    )
