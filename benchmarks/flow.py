"""Compares the flow diagram methods, and reproduces the thesis's figures 4.4 and 4.5."""

import time
from functools import partial
from itertools import groupby

import numpy as np

from benchmarks.measure import get_peak_mb, measure_seconds
from tests.offline.generators import generate_ring_walks
from touchline import InputError, flow_diagram

SEEDS = range(2027, 2037)


def measure_method(sequences, method):
    """Return the node count and the seconds, or NaNs if `method` rejects `sequences`."""
    start_s = time.perf_counter()
    try:
        return len(flow_diagram(sequences, method=method).nodes), time.perf_counter() - start_s
    except InputError:
        return np.nan, np.nan


def perturb_segments(rng, states, rate, criterion_count):
    """Change, extend, add to or remove each segment with probability `rate` (section 4.5.2)."""
    result = []
    for state, run in groupby(states):
        length, other = len(list(run)), {int(rng.integers(criterion_count))}
        changes = [[other] * length, [state] * (length + 1), [state] * length + [other], []]
        result += changes[rng.integers(4)] if rng.random() < rate else [state] * length
    return result


flow_diagram(generate_ring_walks(0, 30, 20, 20))
for sequence_count in (150, 1500):
    results = np.array(
        [
            [
                measure_method(generate_ring_walks(seed, sequence_count, 20, 20), method)
                for method in ("best", "state", "sequence")
            ]
            for seed in SEEDS
        ]
    )
    saving = 1 - results[:, 0, 0] / results[:, 1:, 0].min(axis=1)
    print(
        f"m = {sequence_count}: best has {saving.mean():.1%} fewer nodes, "
        f"in {results[:, 0, 1].max():.2f} s at most"
    )
walks = zip(generate_ring_walks(1, 153, 8, 27), generate_ring_walks(2, 153, 8, 27), strict=True)
overlapping = [list(map(set.union, *pair, strict=True)) for pair in walks]
for sequences in (
    overlapping,
    generate_ring_walks(1, 10_000, 20, 20),
    generate_ring_walks(1, 100_000, 20, 20),
):
    duration_s = measure_seconds(partial(flow_diagram, sequences, method="state"), 3)
    print(
        f"the state heuristic on {len(sequences)} sequences: {1000 * duration_s:.1f} ms, peak "
        f"{get_peak_mb():.0f} MB"
    )

METHODS = ("general", "independent", "state", "sequence")
print("figure 4.4, as nodes (ms); nan means rejected:", *METHODS)
for name, values in {"m": (2, 4, 6, 8), "n": (4, 8, 16, 32), "k": (5, 20, 80)}.items():
    for value in values:
        # The thesis calls the sequence, state and criterion counts m, n and k.
        sizes = {"m": 4, "n": 4, "k": 10, name: value}
        means = np.mean(
            [
                [
                    measure_method(
                        generate_ring_walks(seed, sizes["m"], sizes["n"], sizes["k"]), method
                    )
                    for method in METHODS
                ]
                for seed in SEEDS[:3]
            ],
            axis=0,
        )
        print(
            f"  {name} = {value:2}",
            *(f"{nodes:6.1f} ({1000 * duration_s:6.1f})" for nodes, duration_s in means),
        )

print("figure 4.5, as nodes and mean in-degree, for 0, 10 and 50% perturbed:")
for copies in (1, 8, 64, 1024):
    row = []
    for rate in (0, 0.1, 0.5):
        diagrams = []
        for seed in SEEDS[:3]:
            rng = np.random.default_rng(seed)
            originals = generate_ring_walks(seed, 10, 20, 20)
            noisy = [perturb_segments(rng, states, rate, 20) for states in originals * copies]
            diagrams.append(flow_diagram(noisy, method="state"))
        nodes, edges = np.mean(
            [(len(diagram.nodes), len(diagram.edges)) for diagram in diagrams], axis=0
        )
        row.append(f"{nodes:5.0f} {edges / (nodes + 1):4.1f}")
    print(f"  {copies:4} copies", *row)
