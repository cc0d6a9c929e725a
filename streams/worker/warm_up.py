"""Runs every kernel once, so that no live frame waits for the compiler."""

from touchline.operators.formation.classification import format_formation_name
from touchline.operators.inputs import End, Event, Frame, Input, Period, Start
from touchline.operators.match import Player, Team, TeamSheet
from touchline.operators.passes.model import PassModel
from touchline.operators.settings import Settings
from touchline.streams.local_worker import LocalWorker
from touchline.streams.wire.inputs import encode_input


def warm_up_kernels(settings: Settings, model: PassModel) -> None:
    worker = LocalWorker(settings, model)
    for message in _build_warm_up_messages():
        worker.send(encode_input(b"warm-up", 0, message))
    format_formation_name(0, tuple(range(10)))  # The messages are too few to name a formation.


def build_sheet() -> TeamSheet:
    home, away = (
        Team(side, tuple(Player(f"{side}{index}") for index in range(11))) for side in "ha"
    )
    return TeamSheet(home=home, away=away)


def _build_warm_up_messages() -> list[Input]:
    """Two teams stand in rows until they have a formation, and the ball moves back and forth."""
    x: list[float | None] = [10.0 * (index % 4) - 15 + 3 * (index // 11) for index in range(22)]
    y: list[float | None] = [
        10.0 * (index % 11 // 4) - 10 + 4 * (index // 11) for index in range(22)
    ]
    messages: list[Input] = [Start(build_sheet(), "tagged"), Period(1, "right")]
    for step in range(170):
        ball_x = -15 + min(10, max(0, 2.5 * abs(step % 16 - 8) - 5))
        messages.append(Frame(1, step / 5, list(range(22)), x, y, (ball_x, -10, 0)))
    for event_id, time_s in enumerate((2.0, 2.1, 2.2, 2.3)):
        messages.append(Event(str(event_id), 1, time_s, "pass", "home", "h0", "h2", "incomplete"))
    # A tag that names neither the detected passer nor the receiver runs the reach check.
    messages.append(Event("third-player", 1, 5.2, "pass", "home", "h5", "h0", "complete"))
    return [*messages, Event("late", 1, 99, "pass"), End("frames"), End("events")]
