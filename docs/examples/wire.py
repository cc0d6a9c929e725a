"""Publishes a short match without importing Touchline. Usage: python wire.py HOST:PORT PREFIX"""

import sys
import time

import msgpack
from confluent_kafka import Producer

bootstrap_servers, prefix = sys.argv[1:]
producer = Producer({"bootstrap.servers": bootstrap_servers, "enable.idempotence": True})
run = int(time.time() * 1000)


def check_delivery(error, message):
    if error:
        sys.exit(f"a message was not delivered: {error}")


def send_message(topic, kind, **fields):
    value = msgpack.packb({"v": 1, "run": run, "kind": kind, **fields})
    producer.produce(f"{prefix}.{topic}", value, key="example", on_delivery=check_delivery)


sheet = {
    "home": {"name": "Harbour", "players": [{"id": "h1"}, {"id": "h2"}]},
    "away": {"name": "Uplands", "players": [{"id": "u1"}, {"id": "u2"}]},
}
players = {"players": [0, 1, 2, 3], "x": [0, 15, 8, 30], "y": [0, 0, 9, -5]}

send_message("frames", "start", sheet=sheet, passes="tagged")
send_message("frames", "period", period=1, home_attacks="right")
for frame_index in range(50):
    ball = [min(15, max(0, 1.5 * (frame_index - 10))), 0, None]
    send_message("frames", "frame", period=1, time_s=frame_index / 10, ball=ball, **players)
tag = {"event_id": "1", "period": 1, "time_s": 1.4, "player_id": "h1", "outcome": "complete"}
send_message("events", "event", type="pass", **tag)
for topic in ("frames", "events"):
    send_message(topic, "end", of=topic)
producer.flush()
