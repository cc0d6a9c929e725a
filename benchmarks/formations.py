"""Times role alignment and the window operators, and scores roles and formation names."""

import time
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from unittest.mock import patch

import numpy as np

import touchline
from benchmarks.measure import get_peak_mb, measure_seconds, run_peer
from tests.operators.formation import reference
from tests.support.role_accuracy import measure_formation_changes, measure_role_accuracy
from touchline.offline.formations.halves import analyse_halves
from touchline.operators.formation.operator import FormationOperator
from touchline.operators.teams.shape_operator import TeamShapeOperator
from touchline.operators.teams.window_statistics import WindowStatisticsOperator
from touchline.replay.simulator.match import simulate_match

# They are in the order in which the pipeline runs them.
WINDOW_OPERATORS = (WindowStatisticsOperator, FormationOperator, TeamShapeOperator)


@contextmanager
def time_window_operators(frame_durations_s):
    """Append each frame's total time in WINDOW_OPERATORS to `frame_durations_s`."""

    def wrap_method(method, begins_frame):
        @wraps(method)  # The pipeline reads an operator's inputs from its signature.
        def time_method(*arguments):
            if begins_frame:
                frame_durations_s.append(0.0)
            start_s = time.perf_counter()
            result = method(*arguments)
            duration_s = time.perf_counter() - start_s
            frame_durations_s[-1] += duration_s
            return result

        return time_method

    with ExitStack() as stack:
        for operator in WINDOW_OPERATORS:
            for name in vars(operator).keys() & {"process", "summarize_window"}:
                begins_frame = operator is WINDOW_OPERATORS[0] and name == "process"
                wrapper = wrap_method(getattr(operator, name), begins_frame)
                stack.enter_context(patch.object(operator, name, wrapper))
        yield


half_xy = simulate_match(2027).recording.tracking.xy[:27_000, 1:11].astype(np.float64)
for xy in (
    half_xy,
    np.tile(half_xy, (10, 1, 1)) + np.random.default_rng(0).normal(0, 0.3, (270_000, 10, 2)),
):
    duration_s = measure_seconds(partial(touchline.align_roles, xy))
    reference_s = measure_seconds(partial(reference.align_roles, xy), 3 if xy is half_xy else 1)
    roles, iteration_count = reference.align_roles(xy)
    print(
        f"{len(xy)} frames, {iteration_count} iterations: {duration_s * 1000:.0f} ms, "
        f"{reference_s / duration_s:.1f} times numpy with scipy; "
        f"same roles: {np.array_equal(roles, touchline.align_roles(xy).roles)}"
    )
    if xy is half_xy:
        peer_s = run_peer("floodlight==1.2.0", "floodlight_roles.py", xy=xy)["seconds"]
        print(f"floodlight, five iterations: {peer_s:.1f} s, {peer_s / duration_s:.0f} times ours")
print(f"peak {get_peak_mb():.0f} MB")

frame_durations_s = []
false_change_count = 0
delays_s = []
accuracies = []
for seed in range(3000, 3012):
    match = simulate_match(seed)
    with time_window_operators(frame_durations_s):
        formations = touchline.analyse(match.recording)["formations"]
    match_false_count, match_delays_s = measure_formation_changes(match, formations)
    false_change_count += match_false_count
    delays_s += match_delays_s
    accuracies += [
        (
            measure_role_accuracy(match, half, half.holders),
            measure_role_accuracy(match, half, half.usual_holders),
        )
        for half in analyse_halves(match.recording)
        if half.period == 1  # The second half may have two formations.
    ]
by_minute_us = np.median(np.reshape(frame_durations_s, (-1, 90, 600)).mean(axis=2), axis=0) * 1e6
print(f"windows: {by_minute_us[5]:.0f} µs a frame in minute 6, {by_minute_us[89]:.0f} in minute 90")
frame_accuracy, usual_accuracy = np.mean(accuracies, axis=0)
print(f"correct roles: {frame_accuracy:.1%} by the frame, {usual_accuracy:.1%} as usual holders")
print(f"in the worst of {len(accuracies)} halves: {np.min(accuracies):.1%}")
print(
    f"{false_change_count} false changes in 48 team halves; "
    f"real ones took {np.sort(delays_s).round()} s"
)
