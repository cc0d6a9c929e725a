"""Computes what is on air for a match, as a pure function of its results, controls and the time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final, Literal, NamedTuple

from msgspec.structs import replace

from touchline.operators.errors import TouchlineError
from touchline.operators.match import compute_clock_ms
from touchline.operators.results import Pass
from touchline.streams.gateway.state.control_state import (
    Card,
    ControlState,
    Freeze,
    Graphic,
    Replay,
)
from touchline.streams.gateway.state.frame_cache import CachedFrame
from touchline.streams.gateway.state.match_store import (
    MAX_FRAME_AGE_MS,
    SILENCE_TIMEOUT_MS,
    LiveMatch,
)

LEAD_MS: Final = 150  # A frame is sent this early, so that the page can interpolate toward it.
CARD_QUEUE_LENGTH: Final = 12
MAX_AUTO_CARD_AGE_MS: Final = 15_000
REPLAY_MARGIN_MS: Final = 2000
# A page hides a frame that is not followed by another, so a frozen frame is sent repeatedly.
FREEZE_RESEND_INTERVAL_MS: Final = 250


class OutputFrame(NamedTuple):
    mode: Literal["live", "freeze", "replay"]
    clock: int
    show_ms: int  # This is the Unix time at which the page displays the frame.
    value: bytes


@dataclass(frozen=True)
class OutputState:
    """The output of `match` at `now_ms`. Each operator action returns a new `ControlState`."""

    match: LiveMatch
    control: ControlState
    now_ms: int

    @cached_property
    def current_frame(self) -> CachedFrame | None:
        """The newest frame that the delay has released."""
        return self.match.frame_cache.find_by_due_time(self.now_ms - self._delay_ms + LEAD_MS)

    @property
    def current_clock(self) -> int:
        return self.current_frame.clock if self.current_frame else 0

    @cached_property
    def is_live(self) -> bool:
        """Whether `current_frame` is recent enough to air."""
        frame = self.current_frame
        if frame is None or self.match.status.state == "failed":
            return False
        # A backlog that follows newer publish times is older than its `due_ms`.
        lateness_ms = self.now_ms - self._delay_ms - min(frame.due_ms, frame.sent_ms)
        expected_lateness_ms = max(0, self.match.latency_ms - self._delay_ms)
        return lateness_ms < min(MAX_FRAME_AGE_MS, SILENCE_TIMEOUT_MS + expected_lateness_ms)

    @cached_property
    def output_frame(self) -> OutputFrame | None:
        """The frozen, replayed or live frame to display, or None if there is none."""
        match self._active_hold:
            case Freeze(clock=clock, frame=value):
                show_ms = self.now_ms - self.now_ms % FREEZE_RESEND_INTERVAL_MS
                return OutputFrame("freeze", clock, show_ms, value)
            case Replay(first_clock=first_clock, since_ms=since_ms):
                frame = self.match.frame_cache.find_by_clock(first_clock + self.now_ms - since_ms)
                if frame is None:
                    return None
                show_ms = since_ms + LEAD_MS + frame.clock - first_clock
                return OutputFrame("replay", frame.clock, show_ms, frame.value)
        if (frame := self.current_frame) and self.is_live:
            return OutputFrame("live", frame.clock, frame.due_ms + self._delay_ms, frame.value)
        return None

    @cached_property
    def passes(self) -> list[Pass]:
        """The rated, confirmed passes that have ended on air, by players on the team sheet."""
        clock = self.current_clock
        player_ids = {player.id for player in self.match.status.sheet.players}
        return [
            pass_
            for pass_ in self.match.view.passes
            if pass_.rating
            and not pass_.provisional
            and compute_end_clock(pass_) <= clock
            and pass_.player_id in player_ids
        ]

    @cached_property
    def candidate_passes(self) -> list[Pass]:
        """The latest passes that match the operator's card filter, newest first."""
        settings = self.control.setup
        return [
            pass_
            for pass_ in reversed(self.passes)
            if pass_.rating in settings.card_ratings and pass_.team in settings.card_teams
        ][:CARD_QUEUE_LENGTH]

    @cached_property
    def card_pass(self) -> Pass | None:
        """The pass on the card, or None if it has been revised or withdrawn since it was taken."""
        card = self.control.card
        if card and (pass_ := self._find_pass(card.key)):
            return pass_ if self._create_card(pass_, card.since_ms) == card else None
        return None

    def advance_state(self) -> ControlState:
        """Drop an expired hold and an expired or invalid card, and take the next automatic card."""
        control = replace(self.control, hold=self._active_hold)
        if self.card_pass is None or self._is_card_expired:
            control = replace(control, card=None)
        if "pass" not in control.on_air or control.card:
            return control
        if not control.setup.auto_cards:
            return clear_graphic(control, "pass")
        if self.candidate_passes and self.is_live:
            newest = self.candidate_passes[0]
            age_ms = self.current_clock - compute_end_clock(newest)
            if newest.key not in control.recent_card_keys and age_ms < MAX_AUTO_CARD_AGE_MS:
                return self._attach_card(control, newest)
        return control

    def take_graphic(self, graphic: Graphic, pass_key: str | None = None) -> ControlState:
        """Take `graphic` on air. Without `pass_key`, a pass card shows the newest candidate."""
        control = self.control
        if graphic not in control.on_air:
            control = replace(control, on_air=(*control.on_air, graphic))
        if graphic != "pass":
            return control
        if pass_key:
            if (pass_ := self._find_pass(pass_key)) is None:
                raise TouchlineError(f"no rated pass has the key {pass_key!r}")
            return self._attach_card(control, pass_)
        if control.setup.auto_cards:
            return control
        if not self.candidate_passes:
            raise TouchlineError("no pass matches the card filter")
        return self._attach_card(control, self.candidate_passes[0])

    def freeze_frame(self) -> ControlState:
        frame: OutputFrame | CachedFrame | None = self.output_frame
        if frame is None:
            raise TouchlineError("there is no live frame to freeze")
        if self._active_hold is None:
            # The output frame is LEAD_MS ahead of the frame that is on the screen.
            frame = self.match.frame_cache.find_by_due_time(self.now_ms - self._delay_ms) or frame
        return replace(self.control, hold=Freeze(self.match.run, frame.clock, frame.value))

    def start_replay(self) -> ControlState:
        """Replay the pass on the card, or the latest pass if there is no card."""
        pass_ = self.card_pass or next(reversed(self.passes), None)
        cache = self.match.frame_cache
        kick_clock = compute_clock_ms(pass_.period, pass_.kick_s) if pass_ else 0
        if pass_ is None or not cache.find_by_clock(kick_clock):
            raise TouchlineError("no pass is recent enough to replay")
        first_clock = max(kick_clock - REPLAY_MARGIN_MS, cache.frames[0].clock)
        last_clock = compute_end_clock(pass_) + REPLAY_MARGIN_MS
        replay = Replay(self.match.run, first_clock, last_clock, self.now_ms)
        return replace(self.control, hold=replay)

    def resume_live(self) -> ControlState:
        return replace(self.control, hold=None)

    @property
    def _delay_ms(self) -> int:
        return max(LEAD_MS, round(1000 * self.control.setup.delay_s))

    @property
    def _active_hold(self) -> Freeze | Replay | None:
        """The hold, unless it belongs to another run or is a replay that has ended."""
        hold = self.control.hold
        if hold is None or hold.run != self.match.run:
            return None
        if isinstance(hold, Replay):
            has_ended = self.now_ms - hold.since_ms > hold.last_clock - hold.first_clock
            return None if has_ended else hold
        return hold

    @property
    def _is_card_expired(self) -> bool:
        card = self.control.card
        settings = self.control.setup
        if card is None or not settings.auto_cards:
            return False
        return self.now_ms - card.since_ms >= 1000 * settings.card_hold_s

    def _find_pass(self, key: str) -> Pass | None:
        return next((pass_ for pass_ in reversed(self.passes) if pass_.key == key), None)

    def _create_card(self, pass_: Pass, since_ms: int) -> Card:
        return Card(self.match.run, pass_.key, pass_.rating, pass_.player_id, since_ms)

    def _attach_card(self, control: ControlState, pass_: Pass) -> ControlState:
        return replace(
            control,
            card=self._create_card(pass_, self.now_ms),
            recent_card_keys=(*control.recent_card_keys, pass_.key)[-CARD_QUEUE_LENGTH:],
        )


def clear_graphic(control: ControlState, graphic: str | None) -> ControlState:
    """Take `graphic` off air, or every graphic if it is None."""
    on_air = () if graphic is None else tuple(name for name in control.on_air if name != graphic)
    return replace(control, on_air=on_air, card=control.card if "pass" in on_air else None)


def compute_end_clock(pass_: Pass) -> int:
    """Return the clock of the reception of `pass_`, or of its kick if it has no reception."""
    return compute_clock_ms(pass_.period, pass_.reception_s or pass_.kick_s)
