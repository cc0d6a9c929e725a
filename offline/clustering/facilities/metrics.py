"""Quality metrics of a clustering, from true classes (5.4.1.2) and dual variables (5.4.2)."""

import numpy as np
from numpy.typing import ArrayLike

from touchline.offline.clustering.facilities.solve import Clustering


def cluster_quality(
    clustering: Clustering,
    distances: ArrayLike,
    opening_cost: ArrayLike,
    truth: ArrayLike | None = None,
) -> dict[str, float]:
    """Measure the quality of a result of `facility_location`.

    Parameters
    ----------
    clustering : Clustering
        The result to measure.
    distances : array_like of shape (n_clients, n_facilities)
        The distances that `facility_location` was given.
    opening_cost : float or array_like of shape (n_facilities,)
        The opening cost that `facility_location` was given.
    truth : array_like of int, shape (n_clients,), optional
        Each client's true class, or -1 for a true outlier.

    Returns
    -------
    dict of str to float
        `close_outliers` is the fraction of outliers that are nearer to an exemplar than some
        served client is. A traced Lagrangian heuristic (`lh1` or `lh2`) adds `positive_outliers`,
        the fraction of outliers whose final multiplier exceeds their distance to an exemplar, and
        `mu_divergence`, the largest ratio of an exemplar's absolute reduced cost to its opening
        cost. Lower is better for those three. `truth` adds `homogeneity`, `completeness`,
        `v_measure`, and the `jaccard` index of the outliers, for which 1 is best.

    Examples
    --------
    >>> import touchline
    >>> points = [0, 1, 2, 10, 11, 12, 50]
    >>> distances = [[abs(a - b) for b in points] for a in points]
    >>> clustering = touchline.facility_location(distances, 3, outliers=1)
    >>> quality = touchline.cluster_quality(clustering, distances, 3, [0, 0, 0, 1, 1, 1, -1])
    >>> quality["close_outliers"], round(quality["v_measure"], 3), quality["jaccard"]
    (0.0, 1.0, 1.0)
    """
    exemplars = clustering.exemplars
    is_outlier = clustering.labels < 0
    outlier_count = max(1, is_outlier.sum())
    nearest_distances = np.asarray(distances)[:, exemplars].min(axis=1)
    is_close = nearest_distances < nearest_distances[~is_outlier].max()
    metrics = {"close_outliers": is_close[is_outlier].sum() / outlier_count}
    if "lambda" in clustering.series:
        has_surplus = clustering.series["lambda"][-1] > nearest_distances
        metrics["positive_outliers"] = has_surplus[is_outlier].sum() / outlier_count
        reduced_costs = clustering.series["mu"][-1]
        costs = np.broadcast_to(np.asarray(opening_cost, float), len(reduced_costs))[exemplars]
        ratios = np.abs(reduced_costs[exemplars][costs > 0]) / costs[costs > 0]
        metrics["mu_divergence"] = ratios.max(initial=0)
    if truth is not None:
        # scikit-learn is slow to import.
        from sklearn.metrics import homogeneity_completeness_v_measure, jaccard_score

        scores = homogeneity_completeness_v_measure(truth, clustering.labels)
        metrics |= dict(zip(("homogeneity", "completeness", "v_measure"), scores, strict=True))
        metrics["jaccard"] = jaccard_score(np.asarray(truth) < 0, is_outlier, zero_division=1)
    return {name: float(value) for name, value in metrics.items()}
