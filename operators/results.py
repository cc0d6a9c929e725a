"""The results that the engine returns. NaN or None means unknown."""

from types import SimpleNamespace
from typing import Any, ClassVar, Final, Literal, NamedTuple, get_args

from msgspec import Struct

from touchline.operators.array_types import FloatArray
from touchline.operators.match import Side

Rating = Literal["good", "ok", "bad"]
Phase = Literal["all", "in_possession", "out_of_possession"]
PHASES: Final[tuple[Phase, ...]] = get_args(Phase)
Outcome = Literal["complete", "incomplete"]
UnratedReason = Literal[
    "awaiting_tracking",
    "no_tracking",
    "unknown_passer",
    "kick_not_found",
    "passer_unseen",
    "target_unknown",
    "outcome_unknown",
]


class Formation(Struct, frozen=True):
    """A team's roles over the window, in metres from its outfield centroid, attacking +x."""

    phase: Phase
    name: str | None
    confidence: float | None
    covered_s: float  # This counts live play in the phase with enough of the team in view.
    roles: FloatArray  # A row has the mean x and y, and the covariance's xx, xy and yy.


class TeamWindow(SimpleNamespace):
    """A team's last five minutes. It has an attribute for each output of the window scope."""

    team: Side


class FrameResult(SimpleNamespace):
    """One frame's results. It has an attribute for each output of the other scopes.

    `windows` has home's and away's at the first frame of each second, and is otherwise empty.
    """

    period: int
    time_s: float
    windows: tuple[TeamWindow, ...]


class EventResult(Struct, frozen=True, kw_only=True):
    """A result that depends on events. It replaces any earlier one of its kind with its `key`.

    Its fields are the keys of its wire message and its JSON, and the columns of its table.
    """

    key: str
    provisional: bool = False  # It is left out of the table.

    fields_not_in_table: ClassVar[tuple[str, ...]] = ("key", "provisional")
    fields_not_in_json: ClassVar[tuple[str, ...]] = ()

    @property
    def sort_key(self) -> tuple[Any, ...]:
        """Readers list results by period, then by `kick_s` or `time_s`, and then by key."""
        time_fields = (getattr(self, name, 0) for name in ("period", "kick_s", "time_s"))
        return *time_fields, self.key


class Alternative(NamedTuple):
    """A team-mate as the target of a pass, at the moment of the kick."""

    player_id: str
    completion_probability: float
    threat: float


class Pass(EventResult, frozen=True, kw_only=True):
    """Its positions keep the stadium's orientation.

    It is `provisional` if it was seen in the tracking of a tagged match and has no event so far.
    """

    event_id: str
    final: bool = False  # The two seconds of play after it have been seen.
    period: int
    kick_s: float
    reception_s: float | None = None
    team: Side | None
    player_id: str | None
    receiver_id: str | None = None
    outcome: Outcome | None = None
    start_x: float | None = None
    start_y: float | None = None
    end_x: float | None = None
    end_y: float | None = None
    gain_m: float | None = None
    completion_probability: float | None = None
    target_id: str | None = None
    threat_before: float | None = None
    threat_after: float | None = None
    value_added: float | None = None
    better_option_id: str | None = None
    rating: Rating | None = None
    grade: str | None = None
    certainty: float | None = None
    reasons: tuple[str, ...] = ()
    model: str | None = None
    unrated_reason: UnratedReason | None = None
    options: tuple[Alternative, ...] = ()
    features: dict[str, float] = {}  # A final pass has the features that are known.

    fields_not_in_table = ("key", "provisional", "final", "certainty", "options", "features")
    fields_not_in_json = ("features",)
