"""A match's pitch, its teams and its clock."""

from collections import Counter
from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

MAX_SQUAD: Final = 60
TEAM_SIZE: Final = 11
MAX_ON_PITCH: Final = 24
MIN_TIME_S: Final = -600
MAX_PERIOD_S: Final = 10_000
PERIOD_MS: Final = 2 * MAX_PERIOD_S * 1000
MAX_CLOCK_MS: Final = 2**62
PERIOD_STARTS_MIN: Final = {1: 0, 2: 45, 3: 90, 4: 105}  # These are on the stadium's clock.
SHOOT_OUT_START_MIN: Final = 120
NO_PLAYER: Final = -1

Side = Literal["home", "away"]
SIDES: Final[tuple[Side, Side]] = ("home", "away")
Direction = Literal["right", "left"]

Id = Annotated[str, Meta(min_length=1, max_length=100)]
Text = Annotated[str, Meta(max_length=200)]
PeriodNumber = Annotated[int, Meta(ge=1, le=9)]
Seconds = Annotated[float, Meta(ge=MIN_TIME_S, le=MAX_PERIOD_S)]
Extent = Annotated[float, Meta(ge=10, le=150)]


class Pitch(Struct, frozen=True):
    length_m: Extent = 105.0
    width_m: Extent = 68.0

    @property
    def half_size_m(self) -> tuple[float, float]:
        return self.length_m / 2, self.width_m / 2


class Player(Struct, frozen=True):
    id: Id
    name: Text = ""
    number: Annotated[int, Meta(ge=0, le=999)] | None = None
    goalkeeper: bool = False


class Team(Struct, frozen=True):
    name: Text
    players: Annotated[tuple[Player, ...], Meta(max_length=MAX_SQUAD)]
    colour: Text | None = None


class TeamSheet(Struct, frozen=True, kw_only=True):
    """Both squads, substitutes included. A player's index is their position in `players`."""

    home: Team
    away: Team
    pitch: Pitch = Pitch()
    simulated: bool = False
    ball_interpolated: bool = False  # The ball is not tracked, but drawn between events.

    def __post_init__(self) -> None:
        for player_id, count in Counter(player.id for player in self.players).items():
            if count > 1:
                raise ValueError(f"player id {player_id!r} is listed {count} times")

    @property
    def players(self) -> tuple[Player, ...]:
        return self.home.players + self.away.players

    @property
    def index_by_id(self) -> dict[str, int]:
        return {player.id: index for index, player in enumerate(self.players)}

    @property
    def title(self) -> str:
        return f"{self.home.name} v {self.away.name}"

    def get_squad_slice(self, side: Side) -> slice:
        """Return the indexes of one team's players."""
        split = len(self.home.players)
        return slice(0, split) if side == "home" else slice(split, len(self.players))

    def get_side(self, player: int) -> Side:
        return "home" if player < len(self.home.players) else "away"


class IndexedSheet(TeamSheet, frozen=True, kw_only=True):
    """The team sheet of a run's results, in which a correction never moves a player's index.

    `order` lists the player ids by index. It is empty while they are home's followed by away's.
    """

    order: tuple[Id, ...] = ()

    @property
    def players(self) -> tuple[Player, ...]:
        listed = self.home.players + self.away.players
        if not self.order:
            return listed
        player_by_id = {player.id: player for player in listed}
        return tuple(player_by_id[player_id] for player_id in self.order)

    def get_side(self, player: int) -> Side:
        if not self.order:
            return TeamSheet.get_side(self, player)
        is_home = any(listed.id == self.order[player] for listed in self.home.players)
        return "home" if is_home else "away"

    def to_team_sheet(self) -> TeamSheet:
        return TeamSheet(**{name: getattr(self, name) for name in TeamSheet.__struct_fields__})


def compute_clock_ms(period: int, time_s: float) -> int:
    """Return a clock that increases through the match. No window spans two periods on it."""
    return period * PERIOD_MS + round(time_s * 1000)


def format_match_clock(time_s: float, period: int = 1) -> str:
    """Format the time as the stadium's clock shows it, such as "47:05"."""
    start_s = 60 * PERIOD_STARTS_MIN.get(period, SHOOT_OUT_START_MIN)
    minutes, seconds = divmod(int(abs(time_s + start_s)), 60)
    sign = "-" if period == 1 and time_s <= -1 else ""
    return f"{sign}{minutes}:{seconds:02}"


def split_clock(clock: int) -> tuple[int, float]:
    """Return the period and the seconds since it began. It inverts `compute_clock_ms`."""
    period = (clock + PERIOD_MS // 4) // PERIOD_MS  # A time may be negative.
    return period, (clock - compute_clock_ms(period, 0)) / 1000


def format_clock(clock: int) -> str:
    period, time_s = split_clock(clock)
    return format_match_clock(time_s, period)
