"""Compares facility location with HiGHS and scikit-learn.

It also reproduces the thesis's figures 5.4 and 5.6.
"""

import time
import warnings

import numpy as np
from sklearn.cluster import affinity_propagation

from benchmarks.measure import DATA, get_peak_mb, measure_seconds
from tests.offline.generators import generate_blobs, load_hurricanes, load_or_library
from touchline import cluster_quality, facility_location, frechet_matrix
from touchline.offline.clustering.facilities.affinity import Messages
from touchline.offline.clustering.facilities.problem import Problem
from touchline.offline.clustering.frechet.matrix import normalize_by_median

SEEDS = range(2027, 2057)


def time_clustering(distances, cost=15, **options):
    start_s = time.perf_counter()
    return facility_location(distances, cost, **options), time.perf_counter() - start_s


for method in ("best", "lh2", "ap"):
    facility_location(generate_blobs(0)[0], 15, outliers=20, method=method)
clustering, duration_s = time_clustering(
    normalize_by_median(frechet_matrix(load_hurricanes(DATA))), 5, outliers=60
)
print(
    f"hurricanes: {len(clustering.exemplars)} exemplars, {clustering.cost:.4f}, "
    f"gap {clustering.gap:.0e}, {duration_s:.3f} s"
)
runs = [
    (*time_clustering(distances, opening_costs), optimum)
    for _, distances, opening_costs, optimum in load_or_library(DATA)
]
optimal_count = sum(
    np.isclose(clustering.cost, optimum, rtol=1e-9) for clustering, _, optimum in runs
)
print(
    f"OR-Library: {optimal_count} of {len(runs)} optimal, "
    f"in {max(duration_s for _, duration_s, _ in runs):.3f} s at most"
)

best_trials = [time_clustering(generate_blobs(seed)[0], outliers=20) for seed in SEEDS]
proven_count = sum(clustering.gap < 1e-8 for clustering, _ in best_trials)
duration_s = np.mean([duration_s for _, duration_s in best_trials])
print(f"table 5.1: {proven_count} of 30 proven optimal, in {1000 * duration_s:.1f} ms")
exact_trials = [
    time_clustering(generate_blobs(seed)[0], outliers=20, method="exact") for seed in SEEDS[:5]
]
pairs = list(zip(best_trials, exact_trials, strict=False))
equal_count = sum(np.isclose(best[0].cost, exact[0].cost, rtol=1e-7) for best, exact in pairs)
min_ratio = min(exact[1] / best[1] for best, exact in pairs)
print(
    f"HiGHS agrees on {equal_count} of the first 5, "
    f"and takes {min_ratio:.0f} times as long at least"
)
clustering, duration_s = time_clustering(
    generate_blobs(2027, 10, 480, outliers=200)[0], outliers=200
)
print(f"5,000 points: {duration_s:.1f} s, gap {clustering.gap:.3%}, peak {get_peak_mb():.0f} MB")

distances = generate_blobs(2027, 10, 190, outliers=100)[0]
duration_s = measure_seconds(Messages(Problem(distances, np.full(2000, 15.0), 100), 0.8).send, 20)
warnings.simplefilter("ignore")  # scikit-learn does not converge in so few iterations.
short_run_s, long_run_s = (
    measure_seconds(
        lambda iteration_count=iteration_count: affinity_propagation(
            -distances,
            preference=-15,
            damping=0.8,
            max_iter=iteration_count,
            convergence_iter=iteration_count,
        ),
        1,
    )
    for iteration_count in (5, 45)
)
print(
    f"an iteration of affinity propagation: {1000 * duration_s:.1f} ms, "
    f"{(long_run_s - short_run_s) / 40 / duration_s:.1f} times scikit-learn"
)

print("figure 5.4, as the mean cost above the optimum of lh1 and lh2:")
optima = [clustering.cost for clustering, _ in best_trials[:10]]
for step in (0.02, 0.1, 0.5, 2, 10):
    costs = [
        [
            time_clustering(generate_blobs(seed)[0], outliers=20, method=method, step=step)[0].cost
            for seed in SEEDS[:10]
        ]
        for method in ("lh1", "lh2")
    ]
    print(
        f"  step {step:4}",
        *(f"{excess:6.2%}" for excess in np.mean(np.divide(costs, optima) - 1, axis=1)),
    )

print("figure 5.6, as cost, iterations, ms and v-measure of best, lh1, lh2 and ap:")
for change in [{}, {"clusters": 6}, {"size": 100}, {"axes": 10}, {"outliers": 50}, {"cost": 5}]:
    parameters = {"outliers": 20} | change
    cost = parameters.pop("cost", 15)
    row = []
    for method in ("best", "lh1", "lh2", "ap"):
        trials = []
        for distances, truth in (generate_blobs(seed, **parameters) for seed in SEEDS[:5]):
            clustering, duration_s = time_clustering(
                distances, cost, outliers=parameters["outliers"], method=method
            )
            quality = cluster_quality(clustering, distances, cost, truth)["v_measure"]
            trials.append((clustering.cost, clustering.iterations, 1000 * duration_s, quality))
        row.append("{:6.1f} {:4.0f} {:4.0f} {:.2f} |".format(*np.mean(trials, axis=0)))
    print(f"  {change!s:17}", *row)
