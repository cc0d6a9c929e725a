"""Publishes five seconds of a two-a-side match. Usage: python producer.py HOST:PORT PREFIX"""

import sys

import touchline

kafka, prefix = sys.argv[1:]
match = {
    "match_id": "example",
    "home": {"name": "Harbour", "players": [{"id": "h1"}, {"id": "h2"}]},
    "away": {"name": "Uplands", "players": [{"id": "u1"}, {"id": "u2"}]},
    "periods": [{"period": 1, "home_attacks": "right"}],
}
players = {"h1": (0, 0), "h2": (15, 0), "u1": (8, 9), "u2": (30, -5)}

with touchline.Producer(match, kafka=kafka, prefix=prefix) as producer:
    for tenth in range(50):
        producer.frame(1, tenth / 10, players, ball=(min(15, max(0, 1.5 * (tenth - 10))), 0))
    producer.event("1", 1, 1.4, "pass", player_id="h1", outcome="complete")
