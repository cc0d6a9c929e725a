"""The messages that a match is made of.

The messages of the frames topic come in the order of the match. Those of the events topic may come
at any time relative to them.
"""

from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

from touchline.operators.match import (
    MAX_ON_PITCH,
    MAX_PERIOD_S,
    MIN_TIME_S,
    Direction,
    Id,
    PeriodNumber,
    Seconds,
    Side,
    TeamSheet,
    Text,
    split_clock,
)
from touchline.operators.passes.model import PassModel

PASS_TYPES: Final = frozenset(
    {"pass", "cross", "kick_off", "throw_in", "free_kick", "goal_kick", "corner"}
    | {"corner_pass", "corner_cross", "goalkeeper_kick", "goalkeeper_throw"}
    | {"direct_free_kick_pass", "direct_free_kick_cross", "indirect_free_kick_pass"}
)
SHOT_OUTCOMES: Final = frozenset({"goal", "saved", "blocked", "post", "off_target"})
# These restarts are shots if they have a shot's outcome. A blocked open-play pass is not.
SET_PIECE_SHOT_TYPES: Final = frozenset({"free_kick", "corner"})

# Several feeds may publish one run, such as a primary and its backup. Each has its own source id.
Source = Annotated[str, Meta(max_length=100)]
Coordinates = Annotated[list[float | None], Meta(max_length=MAX_ON_PITCH)]


class Message(Struct, frozen=True, tag_field="kind", tag=str.lower, omit_defaults=True):
    pass


class Start(Message, frozen=True):
    """Opens a run, or corrects its team sheet. Its source's later frames index into `sheet`.

    `passes` says whether people tag the passes or they are detected from the tracking.
    """

    sheet: TeamSheet
    passes: Literal["tagged", "detected"]
    source: Source = ""


class Period(Message, frozen=True):
    """States a period's direction of play. It must come before the period's first frame."""

    period: PeriodNumber
    home_attacks: Direction
    source: Source = ""
    # The value of `time_s` at the kick-off. If it is None, the period's first frame decides.
    clock_start_s: Annotated[float, Meta(ge=0, le=MAX_PERIOD_S)] | None = None
    # The vendor's time stamp and frame id at the kick-off, from which a restarted feed continues.
    kick_off_epoch_s: float | None = None
    kick_off_frame_id: float | None = None

    def get_attack_sign(self, side: Side) -> int:
        """Return +1 if `side` attacks +x, and otherwise -1."""
        return 1 if (self.home_attacks == "right") == (side == "home") else -1


class Frame(Message, frozen=True):
    """The positions of everyone on the pitch, by sheet index. None or NaN means unseen."""

    period: PeriodNumber
    time_s: Seconds
    players: Annotated[list[int], Meta(max_length=MAX_ON_PITCH)]
    x: Coordinates
    y: Coordinates
    ball: tuple[float | None, float | None, float | None] = (None, None, None)
    in_play: bool | None = None
    possession: Side | None = None
    source: Source = ""


class Event(Message, frozen=True):
    """A tagged action, such as a pass or a card. Sending its id again corrects it."""

    event_id: Id
    period: PeriodNumber
    time_s: Seconds
    type: Text
    team: Side | None = None
    player_id: Id | None = None
    receiver_id: Id | None = None
    outcome: Text | None = None
    x: Annotated[float, Meta(ge=-200, le=200)] | None = None
    y: Annotated[float, Meta(ge=-200, le=200)] | None = None

    @property
    def is_shot(self) -> bool:
        return self.type.endswith("shot") or (
            self.type in SET_PIECE_SHOT_TYPES and self.outcome in SHOT_OUTCOMES
        )

    @property
    def is_pass(self) -> bool:
        return self.type in PASS_TYPES and not self.is_shot


class Withdrawal(Message, frozen=True):
    event_id: Id


class ModelPin(Message, frozen=True, tag="pin"):
    """Fixes the model that rates a match's passes. The first pin without `since` wins. A pin
    with `since` takes over the passes from that period and time.

    It carries the model itself, so a match's inputs are enough to reproduce its results.
    """

    model: PassModel
    since: tuple[PeriodNumber, Seconds] | None = None


class Switch(Message, frozen=True):
    """Changes the model for the passes after the preceding frame.

    It travels with the frames, so no pass that has been rated can fall under it.
    """

    model: PassModel

    def to_pin(self, last_clock: int) -> ModelPin:
        since = split_clock(last_clock + 1) if last_clock else (1, MIN_TIME_S)
        return ModelPin(self.model, since)


class Leave(Message, frozen=True):
    """A source has no more frames. The run stays open, so that another source can continue it.

    `is_complete` is true if the feed knows that its match is over.
    """

    source: Source = ""
    is_complete: bool = False


class End(Message, frozen=True):
    """The last message of a run on one topic."""

    of: Literal["frames", "events"]


class Route(Message, frozen=True):
    """Names the partition that holds a run, and the offset of its `Start` there.

    The worker that opens a run sends one to every partition, with the `rank` that stamps the run's
    results. A feed's own has no `rank`, and only lets it find the run while no worker is up.
    """

    partition: Annotated[int, Meta(ge=0)]
    offset: Annotated[int, Meta(ge=0, le=2**62)]
    rank: Annotated[int, Meta(ge=0, le=2**62)] | None = None
    epoch: int = 0


Input = Start | Period | Frame | Event | Withdrawal | ModelPin | Switch | Leave | End | Route


def is_frames_topic_message(message: Input) -> bool:
    return isinstance(message, (Frame, Start, Period, Switch, Leave)) or message == End("frames")
