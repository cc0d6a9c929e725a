from functools import cache
from itertools import chain, combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.offline.flow.checks import assert_valid_diagram, count_min_nodes
from tests.offline.generators import generate_ring_walks
from touchline import Criterion, InputError, flow_diagram
from touchline.offline.flow.beam_search import HEURISTICS
from touchline.offline.flow.objectives import OBJECTIVES, PERCENTILES

# `best` is exact on inputs as small as these.
EXACT_METHODS = ("general", "independent", "dependent", "exact", "best")
set_states = st.sets(st.sampled_from("abc"), min_size=1, max_size=2)


def solve_and_validate(sequences, **options):
    diagram = flow_diagram(sequences, **options)
    assert_valid_diagram(diagram, sequences, options.get("criteria"))
    return diagram


def collect_node_counts(sequences, methods, **options):
    return {
        len(solve_and_validate(sequences, method=method, **options).nodes) for method in methods
    }


@given(st.lists(st.lists(set_states, max_size=4), max_size=3))
def test_exact_methods_match_brute_force_and_heuristics_bracket_it(sequences):
    min_node_count = count_min_nodes(sequences)
    for method in EXACT_METHODS:
        diagram = solve_and_validate(sequences, method=method)
        assert len(diagram.nodes) == min_node_count
        assert diagram.is_minimal
    for method in HEURISTICS:
        for width in (1, 3):
            diagram = solve_and_validate(sequences, method=method, width=width)
            assert diagram.lower_bound <= min_node_count <= len(diagram.nodes)


@given(st.lists(st.sets(st.integers(0, 7), min_size=1), min_size=1, max_size=6))
def test_exact_methods_solve_set_cover(subsets):
    elements = set().union(*subsets)
    sequences = [
        [{index for index, subset in enumerate(subsets) if element in subset}]
        for element in elements
    ]
    min_cover_size = next(
        size
        for size in range(7)
        for cover in combinations(subsets, size)
        if set().union(*cover) == elements
    )
    assert collect_node_counts(sequences, EXACT_METHODS) == {min_cover_size}


@given(st.lists(st.text("abc", max_size=5), min_size=1, max_size=3))
def test_exact_methods_solve_shortest_common_supersequence(words):
    @cache
    def compute_min_length(suffixes):
        first_letters = {suffix[0] for suffix in suffixes if suffix}
        lengths = (
            1 + compute_min_length(tuple(suffix.removeprefix(letter) for suffix in suffixes))
            for letter in first_letters
        )
        return min(lengths, default=0)

    # A separator state after each letter keeps a doubled letter from forming one segment.
    sequences = [[{name} for letter in word for name in (letter, letter.upper())] for word in words]
    expected = 2 * compute_min_length(tuple(words))
    assert collect_node_counts(sequences, EXACT_METHODS[1:]) == {expected}


@given(st.lists(st.lists(st.integers(0, 6), max_size=4), min_size=1, max_size=3))
def test_exact_methods_agree_on_independent_and_joint_criteria(sequences):
    def is_narrow(values):
        return max(values) - min(values) <= 2

    low = Criterion("low", lambda segment: max(segment) < 4, monotone=True)
    narrow = Criterion("narrow", is_narrow, monotone=True)
    jointly_narrow = Criterion(
        "narrow", lambda segments: is_narrow([*chain(*segments)]), monotone=True, joint=True
    )
    assert len(collect_node_counts(sequences, EXACT_METHODS, criteria=[narrow, low])) == 1
    joint_methods = ("general", "dependent", "best")
    assert len(collect_node_counts(sequences, joint_methods, criteria=[jointly_narrow, low])) == 1


def test_general_criteria_give_minimal_diagram_of_daily_activities():
    hours = [(7, 8), (8, 9), (9, 17), (17, 19), (19, 21)]
    days = [
        "breakfast cycle work study dinner",
        "gym drive work dinner shop",
        "breakfast cycle work shop dinner",
    ]
    sequences = [list(zip(day.split(), hours, strict=True)) for day in days]

    def build_predicate(*activities):
        return lambda segment: all(activity in activities for activity, _ in segment)

    is_eating = build_predicate("breakfast", "dinner")
    is_working = build_predicate("work", "study")

    def is_long_work(segment):
        _, (start_hour, _) = segment[0]
        _, (_, end_hour) = segment[-1]
        return is_working(segment) and end_hour - start_hour >= 4

    def is_eating_together(segments):
        schedules = [[interval for _, interval in segment] for segment in segments]
        is_shared = all(schedules.count(schedule) > 1 for schedule in schedules)
        return is_shared and all(map(is_eating, segments))

    criteria = [
        Criterion("eating", is_eating, monotone=True),
        Criterion("commuting", build_predicate("cycle", "drive"), monotone=True),
        Criterion("exercising", build_predicate("gym", "cycle"), monotone=True),
        Criterion("working", is_working, monotone=True),
        Criterion("long work", is_long_work),
        Criterion("shopping", build_predicate("shop"), monotone=True),
        Criterion("eating together", is_eating_together, joint=True),
    ]
    diagram = solve_and_validate(sequences, criteria=criteria)
    # The nodes are breakfast, gym, commute, work, shopping, and dinner before and after shopping.
    assert len(diagram.nodes) == 7
    assert diagram.is_minimal
    assert "eating together" in solve_and_validate(sequences[::2], criteria=criteria[1:]).nodes
    with pytest.raises(InputError, match="allow the methods"):
        flow_diagram(sequences, criteria=criteria, method="state")


@pytest.mark.parametrize("seed", range(4))
def test_objective_maximizes_its_statistic(seed):
    sequences = generate_ring_walks(seed, 3, 6, 4)

    def compute_statistic(diagram, objective):
        loads = [sum(node in path for path in diagram.paths) for node in range(len(diagram.nodes))]
        if objective == "mean":
            return np.mean(loads)
        return np.percentile(loads, PERCENTILES[objective], method="lower")

    diagrams = {
        objective: solve_and_validate(sequences, objective=objective)
        for objective in (*OBJECTIVES, None)
    }
    assert len({len(diagram.nodes) for diagram in diagrams.values()}) == 1
    for objective in OBJECTIVES:
        maximum = max(compute_statistic(diagram, objective) for diagram in diagrams.values())
        assert compute_statistic(diagrams[objective], objective) == maximum


def test_objective_splits_segment_to_raise_minimum_load():
    sequences = [[{"a"}, {"b"}], [{"a"}, {"a", "b"}]]
    assert solve_and_validate(sequences).paths == [[0, 1], [0, 0]]
    assert solve_and_validate(sequences, objective="min").paths == [[0, 1], [0, 1]]


@pytest.mark.parametrize("seed", range(10))
def test_best_is_minimal_on_small_input(seed):
    sequences = generate_ring_walks(seed, 4, 10, 10)
    diagram = solve_and_validate(sequences)
    assert diagram.is_minimal
    assert collect_node_counts(sequences, ["dependent"]) == {len(diagram.nodes)}


def test_best_beats_heuristics_on_large_inputs():
    savings = []
    for seed in range(4):
        sequences = generate_ring_walks(seed, 150, 20, 20)
        heuristic_node_count = min(collect_node_counts(sequences, HEURISTICS))
        savings.append(1 - len(solve_and_validate(sequences).nodes) / heuristic_node_count)
    assert min(savings) >= 0
    assert np.mean(savings) >= 0.17


def test_pruning_removes_disconnected_edges():
    sequences = [[{"a"}, {"b"}]] * 3 + [[{"c"}, {"d"}, {"e"}], [{"c"}, {"d"}, {"f"}]]
    pruned = solve_and_validate(sequences).pruned(2)
    assert [pruned.nodes[head] for _, head in pruned.edges if head >= 0] == ["a", "b"]
    assert pruned.remaining == [0, 1, 2]


@pytest.mark.parametrize("method", EXACT_METHODS[:-1])
def test_exact_method_rejects_too_large_input(method):
    with pytest.raises(InputError, match="'best'"):
        flow_diagram(generate_ring_walks(0, 150, 20, 20), method=method)


@pytest.mark.parametrize(
    ("sequences", "expected_message"),
    [([[{"a"}], [{"a"}, set()]], "state 1 of sequence 1"), ([["ab"]], "a set")],
)
def test_invalid_state_error_names_cause(sequences, expected_message):
    with pytest.raises(InputError, match=expected_message):
        flow_diagram(sequences)
