"""Passing networks and frequent passing combinations.

See section 2.2 of M. Horton, "Algorithms for the Analysis of Spatio-Temporal Data from Team
Sports" (2018).
"""

from collections import Counter
from collections.abc import Iterator
from typing import Final

import networkx as nx
import polars as pl

MAX_HOLD_S: Final = 10.0  # A longer time from a reception to the next kick ends a chain of passes.


def build_network(passes: pl.DataFrame) -> nx.DiGraph:
    """Return a graph whose edge `weight` counts completed passes, and `length` is its inverse."""
    graph = nx.DiGraph()
    counts = _filter_completed(passes).group_by("player_id", "receiver_id").len().sort(pl.all())
    for passer, receiver, count in counts.rows():
        graph.add_edge(passer, receiver, weight=count, length=1 / count)
    return graph


def compute_centralities(graph: nx.DiGraph) -> pl.DataFrame:
    """Return one row for each player, by descending PageRank."""
    metrics = {
        "passes_made": dict(graph.out_degree(weight="weight")),
        "passes_received": dict(graph.in_degree(weight="weight")),
        "betweenness": nx.betweenness_centrality(graph, weight="length"),
        "closeness": nx.closeness_centrality(graph, distance="length"),
        "pagerank": nx.pagerank(graph, max_iter=1000),
        "clustering": {
            node: float(value) for node, value in nx.clustering(graph, weight="weight").items()
        },
    }
    columns = {name: [values[node] for node in graph] for name, values in metrics.items()}
    return pl.DataFrame({"player_id": list(graph), **columns}).sort("pagerank", descending=True)


def compute_centralisation(graph: nx.DiGraph) -> float:
    """Return Freeman's centralisation of the weighted degrees.

    It is 0 if all players are equally involved, and 1 if one player takes part in every pass.
    """
    degrees = [degree for _, degree in graph.degree(weight="weight")]
    if len(degrees) < 3:
        return 0.0
    total_difference = sum(max(degrees) - degree for degree in degrees)
    return float(total_difference / ((len(degrees) - 2) * graph.size("weight")))


def count_combinations(passes: pl.DataFrame, pass_count: int) -> Counter[tuple[str, ...]]:
    """Count the sequences of player ids that `pass_count` consecutive passes connect."""
    return Counter(
        tuple(chain[start : start + pass_count + 1])
        for chain in _iter_chains(passes)
        for start in range(len(chain) - pass_count)
    )


def _filter_completed(passes: pl.DataFrame) -> pl.DataFrame:
    return passes.filter(
        pl.col("outcome") == "complete", pl.col("player_id") != pl.col("receiver_id")
    )


def _iter_chains(passes: pl.DataFrame) -> Iterator[list[str]]:
    """Yield the player ids along each unbroken chain of completed passes."""
    chain: list[str] = []
    period = 0
    reception_s = 0.0
    for pass_ in _filter_completed(passes).iter_rows(named=True):
        is_in_time = pass_["period"] == period and pass_["kick_s"] - reception_s <= MAX_HOLD_S
        if not (is_in_time and chain[-1] == pass_["player_id"]):
            yield chain
            chain = [pass_["player_id"]]
        chain.append(pass_["receiver_id"])
        period = pass_["period"]
        reception_s = pass_["reception_s"] or pass_["kick_s"]
    yield chain
