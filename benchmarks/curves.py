"""Times Fréchet distances and (k, ℓ)-center, and compares the distances with their peers."""

from functools import partial

import numpy as np

from benchmarks.measure import DATA, get_peak_mb, measure_seconds, run_peer
from tests.offline.generators import generate_planted_curves
from touchline import frechet_matrix, kl_center, load

rng = np.random.default_rng(2027)
walks = rng.normal(size=(686, 200, 2)).cumsum(axis=1)
tracking = load(DATA / "koeln-bayern").tracking
xy = tracking.xy[:, tracking.on_pitch[0]].astype(np.float64)
starts, players = rng.integers(len(xy) - 200, size=686), rng.integers(22, size=686)
runs = np.array(
    [xy[start : start + 200, player] for start, player in zip(starts, players, strict=True)]
)
for name, curves in (("real runs", runs), ("random walks", walks)):
    # The two libraries alternate, since a shared machine's speed drifts within seconds.
    trials = []
    for _ in range(5):
        duration_s = measure_seconds(partial(frechet_matrix, curves[:217]))
        peer = run_peer("traj-dist-rs==1.0.0rc5", "traj_dist_frechet.py", curves=curves[:217])
        trials.append((peer["seconds"] / duration_s, duration_s))
    (min_ratio, _), _, (ratio, duration_s), _, (max_ratio, _) = sorted(trials)
    tenfold_s = measure_seconds(partial(frechet_matrix, curves), 1)
    is_equal = np.isclose(frechet_matrix(curves[:217]).sum() / 2, peer["sum"], rtol=1e-12)
    print(
        f"217 {name} of 200: {duration_s:.2f} s, {ratio:.0f} times traj-dist-rs "
        f"({min_ratio:.0f} to {max_ratio:.0f}); same: {is_equal}; "
        f"ten times the pairs: {tenfold_s:.2f} s, peak {get_peak_mb():.0f} MB"
    )
short_walks = walks[:30, ::10]
peer = run_peer("curvesimilarities==0.3.0", "similarities_frechet.py", curves=short_walks)
errors = frechet_matrix(short_walks, kind="continuous")[0, 1:] - peer["distances"]
print(f"continuous, against curvesimilarities: maximum error {np.abs(errors).max():.0e}")

for curve_count in (1000, 10_000):
    curves, centers = generate_planted_curves(2027, curve_count, 200, 6, 8)
    duration_s = measure_seconds(partial(kl_center, curves, 6, 8), 1)
    clustering = kl_center(curves, 6, 8)
    pairs = ([curve, centers[index % 6]] for index, curve in enumerate(curves))
    planted_radius = max(frechet_matrix(pair, kind="continuous")[0, 1] for pair in pairs)
    print(
        f"(6, 8)-center of {curve_count}: {duration_s:.1f} s, "
        f"{clustering.radius / planted_radius:.2f} of the planted radius, "
        f"peak {get_peak_mb():.0f} MB",
        flush=True,
    )
