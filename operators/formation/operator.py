"""Publishes each team's roles and formations over the sliding window."""

import math
from typing import Final

import numpy as np

from touchline.operators.array_types import BoolArray, FloatArray, IntArray, RecordArray
from touchline.operators.encodings import ArrayEncoding
from touchline.operators.formation.change_detection import (
    DETECTOR_DTYPE,
    MIN_PLAY_MS,
    update_detector,
)
from touchline.operators.formation.classification import format_formation_name, name_roles
from touchline.operators.formation.encodings import FormationsEncoding, RoleNamesEncoding
from touchline.operators.formation.templates import TEMPLATES
from touchline.operators.formation.window import (
    ALL_PLAY,
    NO_ROLE,
    PHASE_COUNT,
    ROLE_ANNOTATION_DTYPE,
    TEAM_DTYPE,
    WEIGHT,
    add_frame,
    compute_roles,
    evict_frames,
    update_template,
)
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.frame_operator import FrameOperator, Output, Values
from touchline.operators.jit import compile_kernel
from touchline.operators.results import PHASES, Formation
from touchline.operators.settings import Settings
from touchline.operators.teams.shape import find_outfield_slots

_BACK_LINE_SIZES: Final = np.array([len(lines[0]) for lines in TEMPLATES])


class FormationOperator(FrameOperator):
    """The `formations` and `role_swaps` tables are derived from its four outputs together."""

    outputs = (
        Output(
            "role_names",
            "window",
            RoleNamesEncoding(),
            "",
            "The name of each outfield role, such as LCB.",
            columns=(),
            wire_position=4,
        ),
        Output(
            "holders",
            "window",
            ArrayEncoding("i1"),
            "",
            "The index in the team sheet of each role's holder in this frame, or -1.",
            columns=(),
            wire_position=5,
        ),
        Output(
            "usual_holders",
            "window",
            ArrayEncoding("i1"),
            "",
            "The index in the team sheet of each role's holder for most of the last minute.",
            columns=(),
            wire_position=6,
        ),
        Output(
            "formations",
            "window",
            FormationsEncoding(),
            "m",
            "The formation in each phase: its name and confidence, and each role's mean and "
            "covariance relative to the outfield centroid, with the team attacking +x.",
            columns=(),
            wire_position=7,
        ),
    )
    intermediates = ("back_line_sizes", "template_distances_m")
    annotation_dtype = ROLE_ANNOTATION_DTYPE
    state_dtype = np.dtype(
        [("teams", TEAM_DTYPE, (2,)), ("detectors", DETECTOR_DTYPE, (2, PHASE_COUNT))]
    )

    def __init__(self, frame_buffer: FrameBuffer, settings: Settings) -> None:
        super().__init__(frame_buffer, settings)
        self._teams = self.state["teams"][0]
        self._detectors = self.state["detectors"][0]

    def process(
        self,
        frame_index: int,
        xy: FloatArray,
        is_live: bool,
        possession_side: int,
        begins_second: bool,
    ) -> Values:
        roster = self.frame_buffer.roster
        back_line_sizes, template_distances_m = _advance_windows(
            self._teams,
            self._detectors,
            self.frame_buffer.frames,
            self.annotations,
            frame_index,
            xy,
            roster.sides,
            roster.goalkeepers,
            is_live,
            possession_side,
            begins_second,
        )
        return {"back_line_sizes": back_line_sizes, "template_distances_m": template_distances_m}

    def summarize_window(self, side: int) -> Values:
        summaries, role_slots, roles, holders = _summarize_phases(
            self._teams, self._detectors, side
        )
        formations = []
        role_names: tuple[str, ...] = ()
        for phase, (covered_s, template, confidence), slots, phase_roles in zip(
            PHASES, summaries.tolist(), role_slots.tolist(), roles, strict=True
        ):
            if not covered_s:
                continue
            role_names = role_names or name_roles(int(template), slots)
            if math.isnan(confidence):
                formations.append(Formation(phase, None, None, covered_s, phase_roles))
            else:
                name = format_formation_name(int(template), tuple(slots))
                formations.append(
                    Formation(phase, name, round(confidence, 2), covered_s, phase_roles)
                )
        return {
            "role_names": role_names,
            "holders": holders[0, : len(role_names)],
            "usual_holders": holders[1, : len(role_names)],
            "formations": tuple(formations),
        }


@compile_kernel
def _advance_windows(
    teams: RecordArray,
    detectors: RecordArray,
    frames: RecordArray,
    annotations: RecordArray,
    frame_index: int,
    xy: FloatArray,
    sides: IntArray,
    goalkeepers: BoolArray,
    is_live: bool,
    possession_side: int,
    begins_second: bool,
) -> tuple[tuple[int, int], tuple[float, float]]:
    """Return each team's number of defenders, and its players' mean distance from their roles."""
    annotation = annotations[frame_index]
    annotation["roles"][:] = NO_ROLE
    annotation["is_live"] = is_live
    annotation["possession_side"] = possession_side
    back_line_sizes = np.empty(2, np.int64)
    distances_m = np.empty(2)
    for side in range(2):
        team = teams[side]
        outfield_slots = find_outfield_slots(frames, frame_index, xy, side, sides, goalkeepers)
        seen_slots = np.array([s for s in outfield_slots if not np.isnan(xy[s, 0])], np.int64)
        evict_frames(team, side, frames, annotations, frame_index, sides)
        distances_m[side] = add_frame(
            team,
            detectors[side],
            side,
            frames,
            annotations,
            frame_index,
            sides,
            outfield_slots,
            seen_slots,
        )
        back_line_sizes[side] = _BACK_LINE_SIZES[detectors[side, ALL_PLAY]["template_index"]]
        if begins_second and team["role_count"]:
            update_template(team, frames[frame_index]["players"][outfield_slots])
            for phase in range(PHASE_COUNT):
                update_detector(detectors[side], phase, team["role_count"])
    return (back_line_sizes[0], back_line_sizes[1]), (distances_m[0], distances_m[1])


@compile_kernel
def _summarize_phases(
    teams: RecordArray, detectors: RecordArray, side: int
) -> tuple[FloatArray, IntArray, FloatArray, IntArray]:
    """Return four arrays.

    The first three have a row for each phase: its seconds covered, template and confidence; its
    roles' slots in that template; and its roles. The last has the present and the usual holders.
    """
    team = teams[side]
    role_count = team["role_count"]
    summaries = np.zeros((PHASE_COUNT, 3))
    role_slots = np.empty((PHASE_COUNT, role_count), np.int64)
    roles = np.empty((PHASE_COUNT, role_count, 5))
    for phase in range(PHASE_COUNT):
        detector = detectors[side, phase]
        covered_ms = team["covered_ms"][phase]
        weights_ms = team["sums"][phase, :role_count, WEIGHT]
        role_slots[phase] = detector["role_slots"][:role_count]
        if covered_ms and weights_ms.min() > 0:
            roles[phase] = compute_roles(team, phase)
            confidence = np.nan
            if detector["is_named"] and covered_ms >= MIN_PLAY_MS:
                confidence = detector["confidence"] * (weights_ms.mean() / covered_ms)
            summaries[phase] = covered_ms / 1000, float(detector["template_index"]), confidence
    holders = np.empty((2, len(team["holders"])), np.int8)
    holders[0] = team["holders"]
    holders[1] = team["usual_holders"]
    return summaries, role_slots, roles, holders
