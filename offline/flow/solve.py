"""The entry point of flow diagrams: validation, and dispatch to a method that fits the criteria."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Final

from touchline.offline.flow.beam_search import HEURISTICS, solve_by_heuristic, solve_by_search
from touchline.offline.flow.criteria import Criterion, States, build_membership_criteria
from touchline.offline.flow.diagram import FlowDiagram
from touchline.offline.flow.objectives import MEASURES, OBJECTIVES
from touchline.offline.flow.prefix_graph import PrefixGraph, SearchTooLargeError
from touchline.offline.flow.transitions import build_table_from_criteria, build_table_from_sets
from touchline.operators.errors import InputError, check_choice

METHODS: Final = ("best", "exact", "general", "independent", "dependent", *HEURISTICS)


def flow_diagram(
    sequences: Iterable[States],
    *,
    method: str = "best",
    criteria: Sequence[Criterion] | None = None,
    width: int = 1,
    objective: str | None = None,
    measure: str = "sequences",
) -> FlowDiagram:
    """Summarise state sequences as a flow diagram with as few nodes as possible.

    Each sequence is split into segments that fulfil a criterion each, and becomes a path through
    the nodes of those criteria. The methods are from chapter 4 of M. Horton, Algorithms for the
    Analysis of Spatio-Temporal Data from Team Sports, 2018.

    Parameters
    ----------
    sequences : iterable of sequence
        The sequences of states. Without `criteria`, a state is the set of the names of the
        criteria that it fulfils. With `criteria`, a state is any object that they accept.
    method : str, default "best"
        `best` is minimal where a short search can prove that, and is never larger than the
        heuristics at width 1. The heuristics `state` and `sequence` greedily advance the most
        states or the most sequences. Three methods are exact: `general` accepts any criteria,
        `dependent` needs monotone ones, and `independent`, like the heuristics, needs monotone
        ones that are not joint. `exact` selects the fastest of those three that applies.
    criteria : sequence of Criterion, optional
        The predicates on segments.
    width : int, default 1
        The number of edges that a heuristic keeps in each step of its search.
    objective : {"min", "p25", "median", "p75", "mean"}, optional
        Among the minimal diagrams, select the one that maximises this statistic of the nodes'
        loads. This needs the `general` search.
    measure : {"sequences", "states"}, default "sequences"
        What a node's load counts.

    Returns
    -------
    FlowDiagram
        The `nodes`, the `edges` with their flows, and the sequences' `paths`.

    Raises
    ------
    InputError
        If a state fulfils no criterion, or an exact search would be too large.

    Examples
    --------
    >>> import touchline
    >>> attacks = [[{"pass"}, {"cross"}, {"shot"}], [{"pass"}, {"pass"}, {"shot"}]]
    >>> diagram = touchline.flow_diagram(attacks)
    >>> diagram.nodes, diagram.paths, diagram.is_minimal
    (['pass', 'cross', 'shot'], [[0, 1, 2], [0, 0, 2]], True)
    """
    check_choice("method", method, METHODS)
    check_choice("objective", objective or "mean", OBJECTIVES)
    check_choice("measure", measure, MEASURES)
    if width < 1:
        raise InputError(f"flow_diagram requires width >= 1; got width={width}")
    state_lists = [list(states) for states in sequences]
    algorithms = _list_algorithms(criteria or (), has_objective=bool(objective))
    if method not in ("best", "exact", *algorithms):
        raise InputError(
            f"these criteria and objective allow the methods best, exact, {', '.join(algorithms)}; "
            f"got method={method!r}"
        )
    algorithm = algorithms[0] if method in ("best", "exact") else method
    if algorithm not in ("general", "dependent"):
        return _solve_independent(state_lists, criteria, method, width)
    if criteria is None:
        _, names = build_table_from_sets(state_lists)
        criteria = build_membership_criteria(names)
    try:
        return PrefixGraph(state_lists, criteria).find_minimal_diagram(
            is_monotone=algorithm == "dependent", objective=objective, measure=measure
        )
    except SearchTooLargeError as size_error:
        if method != "best" or objective:
            raise
        # A diagram of fewer criteria is still valid, but its lower bound is not.
        independent = [
            criterion for criterion in criteria if criterion.monotone and not criterion.joint
        ]
        try:
            diagram = _solve_independent(state_lists, independent, method, width)
        except InputError:
            raise size_error from None
        return replace(diagram, lower_bound=1)


def _list_algorithms(criteria: Sequence[Criterion], *, has_objective: bool) -> tuple[str, ...]:
    """Return the methods that apply, with the fastest exact one first."""
    # An objective compares all the shortest paths, and only `general` visits them all.
    if has_objective or not all(criterion.monotone for criterion in criteria):
        return ("general",)
    if any(criterion.joint for criterion in criteria):
        return ("dependent", "general")
    return ("independent", "dependent", "general", *HEURISTICS)


def _solve_independent(
    sequences: Sequence[States], criteria: Sequence[Criterion] | None, method: str, width: int
) -> FlowDiagram:
    names: list[Hashable]
    if criteria is None:
        table, names = build_table_from_sets(sequences)
    else:
        table = build_table_from_criteria(sequences, criteria)
        names = [criterion.name for criterion in criteria]
    if method in HEURISTICS:
        return solve_by_heuristic(table, names, method, width)
    return solve_by_search(table, names, require_minimal=method != "best")
