"""Checks the deployment files against the real commands and metrics, without containers."""

import re

import typer
import yaml

from tests.support.processes import ROOT, fetch_text, send_records, wait_until
from touchline.cli import app
from touchline.streams.kafka.topics import OutputRecord

DEPLOY = ROOT / "deploy"


def iter_commands(node):
    if isinstance(node, dict):
        yield from (node[key] for key in ("command", "args") if key in node)
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from iter_commands(child)


def test_container_commands_parse():
    documents = [list(yaml.safe_load_all(path.read_text())) for path in DEPLOY.rglob("*.yaml")]
    commands = list(iter_commands(documents))
    assert {name for name, *_ in commands} == {"worker", "serve", "train", "publish"}
    for name, *arguments in commands:
        typer.main.get_command(app).commands[name].make_context(name, arguments)


def test_monitored_metrics_are_exported(on_kafka, cluster):
    configuration = "".join(
        (DEPLOY / "monitoring" / name).read_text() for name in ("dashboard.json", "alerts.yaml")
    )
    metric_names = set(re.findall(r"(?:touchline|process)_\w+", configuration))
    worker = on_kafka.start("worker")
    gateway = on_kafka.start("serve", "--port", 0)
    send_records(cluster, [OutputRecord("frames", b"match", b"junk")])
    wait_until(
        lambda: worker.fetch_status("ready") == 200 and "rejects_total{" in fetch_text(worker.url)
    )
    scraped = fetch_text(worker.url) + fetch_text(f"{gateway.url}metrics")
    assert len(metric_names) > 8
    assert metric_names <= set(re.findall(r"^\w+", scraped, re.M))
