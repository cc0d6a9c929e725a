"""Identifies a team from its descriptors, and clusters matches into styles.

See sections 6.2 and 6.3 of Bialkowski et al.
"""

from collections import Counter
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from touchline.offline.team_styles.descriptors import TeamMatch
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.formation.classification import TEMPLATE_POSITIONS

MAX_NEIGHBOURS: Final = 10
MIN_MATCHES: Final = 3
MAX_PCA_COMPONENTS: Final = 40
COMBINED_DESCRIPTOR: Final = "all three"


def select_identifiable(matches: list[TeamMatch]) -> list[TeamMatch]:
    """Return the matches of teams with MIN_MATCHES or more, or none if fewer than two teams do."""
    complete = [match for match in matches if match.formations and match.action_counts is not None]
    match_counts = Counter(match.team for match in complete)
    selected = [match for match in complete if match_counts[match.team] >= MIN_MATCHES]
    return selected if len({match.team for match in selected}) > 1 else []


def build_descriptors(matches: list[TeamMatch]) -> dict[str, FloatArray]:
    """Return each descriptor that varies, and their concatenation, as [match, feature] arrays."""
    action_counts = [match.action_counts or Counter() for match in matches]
    kinds = sorted({kind for counts in action_counts for kind in counts})
    descriptors = {
        "event counts": np.array(
            [[counts[kind] for kind in kinds] for counts in action_counts], float
        ),
        "ball occupancy": np.array([match.ball_occupancy for match in matches]),
        "formation": np.array([_average_role_maps(match) for match in matches]),
    }
    varying = {name: values for name, values in descriptors.items() if np.ptp(values, axis=0).any()}
    return varying | {COMBINED_DESCRIPTOR: np.hstack(list(varying.values()))}


def predict_teams(descriptor: FloatArray, matches: list[TeamMatch]) -> list[str]:
    """Predict each row's team with a classifier trained on neither side of the row's match."""
    teams = np.array([match.team for match in matches])
    match_ids = [match.match_id for match in matches]
    predictions = np.empty_like(teams)
    for train_rows, test_rows in LeaveOneGroupOut().split(descriptor, groups=match_ids):
        projection = _fit_projection(descriptor[train_rows], teams[train_rows])
        # The paper's ten neighbours would outvote a team that has fewer matches than that.
        neighbour_count = min(MAX_NEIGHBOURS, *Counter(teams[train_rows]).values())
        classifier = KNeighborsClassifier(neighbour_count, weights="distance")
        classifier.fit(projection.transform(descriptor[train_rows]), teams[train_rows])
        predictions[test_rows] = classifier.predict(projection.transform(descriptor[test_rows]))
    return [str(team) for team in predictions]


def cluster_styles(descriptor: FloatArray, matches: list[TeamMatch], style_count: int) -> IntArray:
    """Return each row's k-means cluster in the projection that best separates the teams."""
    teams = np.array([match.team for match in matches])
    projected = _fit_projection(descriptor, teams).transform(descriptor)
    kmeans = KMeans(min(style_count, len(matches)), n_init=10, random_state=0)
    return np.asarray(kmeans.fit_predict(projected))


def _average_role_maps(match: TeamMatch) -> FloatArray:
    # Any order of the roles works, provided that every match uses the same one.
    maps = [half.roles.reorder_roles(TEMPLATE_POSITIONS[0]).maps for half in match.formations]
    return np.ravel(np.mean(maps, axis=0))


def _fit_projection(descriptor: FloatArray, teams: NDArray[np.str_]) -> Any:
    """Fit PCA and then LDA, which alone is singular with more features than matches."""
    row_count, feature_count = descriptor.shape
    component_count = max(1, min(MAX_PCA_COMPONENTS, feature_count, row_count - len(set(teams))))
    pipeline = make_pipeline(
        MinMaxScaler(),
        PCA(component_count, random_state=0),
        LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.2),
    )
    return pipeline.fit(descriptor, teams)
