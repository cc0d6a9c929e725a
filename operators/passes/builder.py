"""Builds one `Pass` from its tag, its flight, or both.

Each pass is begun from what identifies it (`_begin_from_flight` or `_begin_from_tag`), then gets
its times and positions (`_add_trajectory`), and is finished with its rating (`_finish_pass`).
"""

import math

from msgspec.structs import replace

from touchline.operators.frame_buffer import FrameBuffer, find_first_frame_index, find_player_slot
from touchline.operators.match import NO_PLAYER, split_clock
from touchline.operators.motion.ball import estimate_ball_motion
from touchline.operators.passes.evaluation import PassEvaluation, evaluate_pass
from touchline.operators.passes.flight_search import (
    NO_ROW,
    DetectedFlight,
    describe_flight,
    find_arrival_row,
    find_nearest_row,
    infer_outcome,
    search_flight,
)
from touchline.operators.passes.model import PassModel
from touchline.operators.passes.tags import Tag
from touchline.operators.passes.touch_detection import Flight
from touchline.operators.results import Pass


class PassBuilder:
    """Has no state, so a pass depends only on the arguments and the stored frames."""

    def __init__(self, frame_buffer: FrameBuffer) -> None:
        self._frame_buffer = frame_buffer
        self._roster = frame_buffer.roster

    def build_detected_pass(
        self,
        key: str,
        detected: DetectedFlight,
        model: PassModel,
        *,
        is_provisional: bool,
        is_final: bool,
    ) -> Pass:
        """Build the pass of a flight that matches no tag."""
        draft = self._begin_from_flight(
            key, detected, is_provisional=is_provisional, is_final=is_final
        )
        draft = self._add_trajectory(draft, detected.flight)
        return self._finish_pass(draft, detected.flight, model, detected.context_end_clock)

    def build_matched_pass(
        self, key: str, tag: Tag, detected: DetectedFlight, model: PassModel, *, is_final: bool
    ) -> Pass:
        """Build the pass of a flight and its tag. Where the two disagree, the tag is right."""
        flight = detected.flight._replace(passer=tag.passer)
        if is_final and tag.receiver not in (NO_PLAYER, flight.receiver):
            flight = self._extend_flight(flight, tag.receiver, detected.context_end_clock)
        draft = self._begin_from_tag(key, tag, is_final=is_final)
        draft = self._add_trajectory(draft, flight)
        return self._finish_pass(draft, flight, model, detected.context_end_clock)

    def build_pending_pass(self, key: str, tag: Tag) -> Pass:
        """Build the pass of a tag that matches no flight, while frames around it are missing."""
        draft = self._begin_from_tag(key, tag, is_final=False)
        return replace(draft, unrated_reason="awaiting_tracking")

    def build_unmatched_pass(self, key: str, tag: Tag, model: PassModel) -> Pass:
        """Build the pass of a tag that matches no flight, once the frames around it are stored."""
        frames = self._frame_buffer.frames
        frame_count = self._frame_buffer.length
        flight = search_flight(frames, frame_count, tag.clock, tag.passer, tag.receiver)
        draft = self._begin_from_tag(key, tag, is_final=True)
        if flight.kick_row == NO_ROW and find_nearest_row(frames, frame_count, tag.clock) == NO_ROW:
            return replace(draft, unrated_reason="no_tracking")
        if tag.passer == NO_PLAYER:
            return replace(draft, unrated_reason="unknown_passer")
        if flight.kick_row == NO_ROW:
            return replace(draft, unrated_reason="kick_not_found")
        draft = self._add_trajectory(draft, flight)
        context_end_clock = describe_flight(frames, flight).context_end_clock
        return self._finish_pass(draft, flight, model, context_end_clock)

    def _begin_from_flight(
        self, key: str, detected: DetectedFlight, *, is_provisional: bool, is_final: bool
    ) -> Pass:
        period, kick_s = split_clock(detected.kick_clock)
        return Pass(
            key=key,
            event_id=key,
            provisional=is_provisional,
            final=is_final,
            period=period,
            kick_s=kick_s,
            team=self._roster.sheet.get_side(detected.flight.passer),
            player_id=self._roster.ids[detected.flight.passer],
        )

    def _begin_from_tag(self, key: str, tag: Tag, *, is_final: bool) -> Pass:
        event = tag.event
        return Pass(
            key=key,
            event_id=event.event_id,
            final=is_final,
            period=event.period,
            kick_s=event.time_s,
            team=event.team if tag.passer == NO_PLAYER else self._roster.sheet.get_side(tag.passer),
            player_id=event.player_id,
            receiver_id=event.receiver_id,
            outcome=tag.outcome,
            start_x=event.x,
            start_y=event.y,
        )

    def _add_trajectory(self, draft: Pass, flight: Flight) -> Pass:
        """Set the times and positions, and the receiver and outcome where `draft` has none."""
        start_x, start_y = self._locate_ball(flight.kick_row, flight.passer)
        kick_s = self._get_time_s(flight.kick_row)
        draft = replace(draft, kick_s=kick_s, start_x=start_x, start_y=start_y)
        if flight.end_row == NO_ROW:
            return draft

        end_x, end_y = self._locate_ball(flight.end_row, flight.receiver)
        tracked_outcome = infer_outcome(flight, self._roster.sides)
        draft = replace(draft, end_x=end_x, end_y=end_y, outcome=draft.outcome or tracked_outcome)
        if flight.receiver == NO_PLAYER:
            return draft

        receiver_id = draft.receiver_id
        if receiver_id is None and draft.outcome == tracked_outcome:
            receiver_id = self._roster.ids[flight.receiver]
        return replace(draft, reception_s=self._get_time_s(flight.end_row), receiver_id=receiver_id)

    def _finish_pass(
        self, draft: Pass, flight: Flight, model: PassModel, context_end_clock: int
    ) -> Pass:
        """Set the fields that `model` determines, or else `unrated_reason`."""
        if draft.outcome is None:
            return replace(draft, unrated_reason="outcome_unknown")
        evaluation = evaluate_pass(
            self._frame_buffer,
            flight,
            model,
            is_complete=draft.outcome == "complete",
            context_end_clock=context_end_clock if draft.final else None,
        )
        if not isinstance(evaluation, PassEvaluation):
            return replace(draft, unrated_reason=evaluation)
        return replace(
            draft,
            gain_m=evaluation.gain_m,
            target_id=evaluation.target_id,
            better_option_id=evaluation.better_option_id,
            options=evaluation.options,
            features=evaluation.features,
            completion_probability=evaluation.risk_and_reward.completion_probability,
            threat_before=evaluation.risk_and_reward.threat_before,
            threat_after=evaluation.risk_and_reward.threat_after,
            value_added=evaluation.risk_and_reward.value_added,
            rating=evaluation.prediction.rating,
            grade=evaluation.prediction.grade,
            certainty=evaluation.prediction.certainty,
            reasons=evaluation.prediction.reasons,
            model=model.id,
        )

    def _extend_flight(self, flight: Flight, receiver: int, last_clock: int) -> Flight:
        """Continue `flight` past a deflection, if the ball reaches `receiver` by `last_clock`."""
        frames = self._frame_buffer.frames
        stop_row = find_first_frame_index(frames, self._frame_buffer.length, last_clock + 1)
        arrival_row = find_arrival_row(frames, flight.end_row, stop_row, receiver)
        if arrival_row == NO_ROW:
            return flight
        return flight._replace(end_row=arrival_row, receiver=receiver)

    def _get_time_s(self, row: int) -> float:
        return split_clock(int(self._frame_buffer.frames["clock"][row]))[1]

    def _locate_ball(self, row: int, player: int) -> tuple[float, float] | tuple[None, None]:
        """Return the position of the ball at `row`, or that of `player` if it is untracked."""
        frames = self._frame_buffer.frames
        x, y = estimate_ball_motion(frames, row)[:2]
        if math.isnan(x) and (slot := find_player_slot(frames, row, player)) != NO_PLAYER:
            x, y = frames["xy"][row, slot].tolist()
        return (None, None) if math.isnan(x) else (round(x, 2), round(y, 2))
