"""Synthetic inputs, and loaders of public instances.

The section and table numbers refer to M. Horton, Algorithms for the Analysis of Spatio-Temporal
Data from Team Sports, 2018.
"""

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from touchline.offline.clustering.frechet.matrix import normalize_by_median


def generate_ring_walks(seed, sequence_count, state_count, criterion_count):
    """Return state sequences from a Markov chain on a ring of criteria (section 4.5.1)."""
    rng = np.random.default_rng(seed)
    shape = (sequence_count, state_count)
    steps = rng.choice([0, 1, -1, 2, -2], shape, p=[0.7, 0.1, 0.1, 0.05, 0.05])
    steps[:, 0] = rng.integers(criterion_count, size=sequence_count)
    walks = steps.cumsum(axis=1) % criterion_count
    return [[{criterion} for criterion in walk] for walk in walks.tolist()]


def generate_blobs(seed, clusters=3, size=50, axes=3, outliers=20, sigma=0.15):
    """Return the distances of Gaussian clusters with outliers, and the true labels (table 5.1)."""
    rng = np.random.default_rng(seed)
    labels = np.append(np.repeat(np.arange(clusters), size), np.full(outliers, -1))
    centers = rng.random((clusters, axes))
    deviations = rng.uniform(sigma, 2 * sigma, (clusters, axes))
    points = rng.normal(centers[labels], deviations[labels])
    points[labels < 0] = rng.random((outliers, axes))
    return normalize_by_median(cdist(points, points)), labels


def generate_planted_curves(
    seed, curve_count, point_count, k, vertex_count, vertex_noise=1.0, point_noise=0.3
):
    """Return noisy copies of `k` random centers, and those centers."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(0, 12, (k, vertex_count, 2)).cumsum(axis=1)
    parameters = np.linspace(0, vertex_count - 1, point_count)
    curves = []
    for index in range(curve_count):
        vertices = centers[index % k] + rng.uniform(-vertex_noise, vertex_noise, (vertex_count, 2))
        curve = np.column_stack(
            [np.interp(parameters, range(vertex_count), axis) for axis in vertices.T]
        )
        curves.append(curve + rng.normal(0, point_noise, curve.shape))
    return curves, list(centers)


def load_hurricanes(data_directory):
    storms = pl.read_csv(data_directory / "hurricanes.csv").partition_by("id")
    return [storm.select("x", "y").to_numpy() for storm in storms]


def load_or_library(data_directory):
    """Yield each instance's name, distances, opening costs and optimal cost."""
    directory = data_directory / "or-library"
    for name, optimum in pl.read_csv(directory / "optima.csv").iter_rows():
        numbers = np.array((directory / f"{name}.txt").read_text().split(), float)
        facility_count, client_count = numbers[:2].astype(int)
        facility_rows, client_rows = np.split(numbers[2:], [2 * facility_count])
        yield name, client_rows.reshape(client_count, -1)[:, 1:], facility_rows[1::2], optimum
