"""The operator's settings and the graphics on air, and the state file that stores them.

The encoded field names of these structs are the format of the state file and of /api/setup.
"""

import logging
import secrets
from pathlib import Path
from typing import Annotated, Final, Literal, get_args

import msgspec
from msgspec import Meta, Struct, field

from touchline.operators.errors import TouchlineError
from touchline.operators.match import MAX_SQUAD, SIDES, Id, Side, Text
from touchline.operators.results import Rating
from touchline.streams.gateway.state.atomic_write import write_file_atomically

Graphic = Literal["space", "inset", "pressure", "pass", "formations", "strip", "leaders"]
GRAPHICS: Final[tuple[Graphic, ...]] = get_args(Graphic)
Colour = Annotated[str, Meta(pattern="^(#[0-9a-fA-F]{6})?$")]
MAX_CONTROL_STATES: Final = 200

logger = logging.getLogger(__name__)


class OverlaySettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of one match. An empty name or colour keeps that of the team sheet."""

    delay_s: Annotated[float, Meta(ge=0, le=60)] = 0.0
    is_pitch_rotated: bool = field(default=False, name="turned")
    home_name: Text = ""
    away_name: Text = ""
    home_colour: Colour = ""
    away_colour: Colour = ""
    player_names: Annotated[dict[Id, Text], Meta(max_length=2 * MAX_SQUAD)] = {}
    auto_cards: bool = False
    card_ratings: tuple[Rating, ...] = ("good",)
    card_teams: tuple[Side, ...] = SIDES
    card_hold_s: Annotated[float, Meta(ge=1, le=60)] = 6.0


class Card(Struct, frozen=True):
    """Identifies the pass that was taken on air. A revision of any field invalidates the card."""

    run: int
    key: str
    rating: Rating | None
    player_id: str | None
    since_ms: int


class Freeze(Struct, frozen=True, tag="freeze"):
    run: int
    clock: int
    frame: bytes


class Replay(Struct, frozen=True, tag="replay"):
    run: int
    first_clock: int
    last_clock: int
    since_ms: int


class ControlState(Struct, frozen=True):
    """The settings of one match, and what the operator has taken on air for it."""

    setup: OverlaySettings = OverlaySettings()
    on_air: tuple[Graphic, ...] = ()
    card: Card | None = None
    recent_card_keys: tuple[str, ...] = field(default=(), name="aired")
    hold: Freeze | Replay | None = None  # While it is set, it replaces the live frames.


class GatewayState(Struct):
    """The content of the state file."""

    version: Literal[1] = field(name="v")
    secret: str  # The key of the playout packages is derived from it.
    selected_match_id: str | None = field(default=None, name="chosen")
    translations: dict[str, str] = field(default_factory=dict, name="words")
    control_states: dict[str, ControlState] = field(default_factory=dict, name="desks")


class StateStore:
    """Holds the `GatewayState`, and saves it to the file at `path`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.state = _read_state(path)
        self.save_error: str | None = None  # It is set while the file is out of date.

    def get_control_state(self, match_id: str) -> ControlState:
        return self.state.control_states.get(match_id) or ControlState()

    def set_control_state(self, match_id: str, control: ControlState) -> None:
        """Store and save `control`. Beyond the limit, the least recently changed one is evicted."""
        control_states = self.state.control_states
        control_states.pop(match_id, None)
        control_states[match_id] = control
        if len(control_states) > MAX_CONTROL_STATES:
            del control_states[next(iter(control_states))]
        self.save()

    def save(self) -> None:
        """Write the state file. A failure sets `save_error`, so that graphics stay on air."""
        try:
            write_file_atomically(self._path, msgspec.json.encode(self.state))
        except OSError as error:
            message = f"cannot write --state {self._path}: {error.strerror}"
            if self.save_error is None:
                logger.error("settings are not being saved: %s", message)
            self.save_error = message
        else:
            if self.save_error is not None:
                logger.info("settings are being saved to %s again", self._path)
            self.save_error = None


def _read_state(path: Path) -> GatewayState:
    try:
        return msgspec.json.decode(path.read_bytes(), type=GatewayState)
    except FileNotFoundError, NotADirectoryError:
        return GatewayState(version=1, secret=secrets.token_hex(16))
    except OSError as error:
        # Starting with defaults would overwrite the file once it became accessible.
        raise TouchlineError(f"cannot read --state {path}: {error.strerror}") from error
    except msgspec.MsgspecError as error:
        raise TouchlineError(
            f"--state {path} is not a state file of this release ({error}): give another path"
        ) from error
