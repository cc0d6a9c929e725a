"""Determines the frames and players from which the features of a pass are extracted."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from touchline.operators.array_types import FloatArray
from touchline.operators.frame_buffer import FrameBuffer, find_first_frame_index
from touchline.operators.match import NO_PLAYER
from touchline.operators.passes.features.frame_view import OrientedFrame
from touchline.operators.passes.features.geometry import compute_option_features
from touchline.operators.passes.flight_search import (
    LAUNCH_MS,
    NO_ROW,
    find_intended_target,
    measure_launch_velocity,
)
from touchline.operators.passes.touch_detection import Flight


@dataclass(frozen=True)
class PassContext:
    """A pass that was played. The slots are those of the frame `kick`."""

    flight: Flight
    kick: OrientedFrame
    arrival: OrientedFrame | None  # This is None if the end of the flight was not found.
    passer_slot: int
    target_slot: int
    receiver_slot: int  # This is the team-mate who got the ball or, if none did, the target.
    is_complete: bool

    @cached_property
    def option_features(self) -> FloatArray:
        """A row of `PassOptionFeatures` for each slot."""
        kick = self.kick
        return compute_option_features(
            kick.positions, kick.velocities, kick.attacking, self.passer_slot, kick.pitch_size_m
        )

    @property
    def position_before(self) -> FloatArray:
        """The `PositionFeatures` of the passer at the kick."""
        return np.asarray(self.kick.position_features[self.passer_slot])

    @cached_property
    def position_after(self) -> FloatArray:
        """The `PositionFeatures` of the receiver at the reception or, failing that, at the kick."""
        if self.is_complete and self.arrival is not None:
            slot = self.arrival.find_visible_slot(int(self.kick.players[self.receiver_slot]))
            if slot != NO_PLAYER:
                return np.asarray(self.arrival.position_features[slot])
        return np.asarray(self.kick.position_features[self.receiver_slot])


def build_pass_context(
    frame_buffer: FrameBuffer, flight: Flight, kick: OrientedFrame, *, is_complete: bool
) -> PassContext | None:
    """Return the context of `flight`, or None if it has no target. `kick` must show the passer.

    The target is inferred from the ball's launch, so that it does not depend on the outcome.
    """
    frames = frame_buffer.frames
    has_end = flight.end_row != NO_ROW
    if has_end:
        last_row = flight.end_row
    else:
        launch_end_clock = kick.clock + LAUNCH_MS
        last_row = find_first_frame_index(frames, frame_buffer.length, launch_end_clock + 1) - 1
    vx, vy = measure_launch_velocity(frames, flight.kick_row, last_row)
    launch_velocity = kick.attack_sign * complex(vx, vy)
    passer_slot = kick.find_visible_slot(flight.passer)
    target_slot = find_intended_target(
        kick.positions, kick.velocities, kick.attacking, passer_slot, launch_velocity
    )

    receiver_slot = kick.find_visible_slot(flight.receiver)
    if receiver_slot in (NO_PLAYER, passer_slot) or not kick.attacking[receiver_slot]:
        receiver_slot = target_slot
    if math.isnan(vx):  # The ball is untracked, so only the tag can name the target.
        target_slot = receiver_slot
    if target_slot == NO_PLAYER:
        return None
    return PassContext(
        flight=flight,
        kick=kick,
        arrival=OrientedFrame(frame_buffer, flight.end_row, flight.passer) if has_end else None,
        passer_slot=passer_slot,
        target_slot=target_slot,
        receiver_slot=receiver_slot if is_complete else target_slot,
        is_complete=is_complete,
    )
