"""The rating learners of Horton (2018), and the hyperparameters to search for each.

Each learner exports its model as plain arrays, so that workers do not need scikit-learn. `grades`
must be 0, 1, … with none missing.
"""

from functools import partial
from itertools import combinations
from typing import Any, Final, get_args

import numpy as np
from imblearn.ensemble import RUSBoostClassifier
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from touchline.offline.training.logistic import Risk, fit_multinomial, fit_ordered
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.passes.rating.classifiers import (
    STEPS_PER_DEVIATION,
    Forest,
    Multinomial,
    Ordered,
    SupportVectorMachine,
)

FittedClassifier = Multinomial | Ordered | SupportVectorMachine | Forest

MAX_SUPPORT_VECTORS: Final = 3000  # The limit makes a model fit in one Kafka message.


def fit_svc(
    inputs: FloatArray, grades: IntArray, cost: float, gamma: float
) -> SupportVectorMachine:
    """Fit a support vector classifier. `gamma` is divided by the number of features."""
    svc = SVC(C=cost, gamma=gamma / inputs.shape[1], class_weight="balanced")
    return export_svm(svc.fit(*_sample_examples(inputs, grades)), grades.max() + 1)


def fit_svr(
    inputs: FloatArray, grades: IntArray, cost: float, gamma: float
) -> SupportVectorMachine:
    """Fit a support vector regressor. `gamma` is divided by the number of features."""
    svr = SVR(C=cost, gamma=gamma / inputs.shape[1], epsilon=0.2)
    return export_svm(svr.fit(*_sample_examples(inputs, grades)), grades.max() + 1)


def export_svm(estimator: Any, grade_count: int) -> SupportVectorMachine:
    """Convert a fitted SVC or SVR to plain arrays."""
    weights = estimator.dual_coef_
    intercepts = estimator.intercept_
    if isinstance(estimator, SVC):
        # libsvm packs each support vector's weights against the other grades. They are unpacked
        # to one row for each pair of grades, in which the vectors of other grades have weight 0.
        vector_grades = np.repeat(np.arange(grade_count), estimator.n_support_)
        weights = np.array(
            [
                weights[higher - 1] * (vector_grades == lower)
                + weights[lower] * (vector_grades == higher)
                for lower, higher in combinations(range(grade_count), 2)
            ]
        )
        if grade_count == 2:  # scikit-learn negates the decision function of a binary problem.
            weights = -weights
            intercepts = -intercepts
    return SupportVectorMachine(
        (estimator.support_vectors_ * STEPS_PER_DEVIATION).astype(np.int8).tobytes(),
        weights.astype("<f4").tobytes(),
        tuple(intercepts.tolist()),
        float(estimator.gamma),
        int(grade_count),
        regresses=isinstance(estimator, SVR),
    )


def fit_boosted_trees(inputs: FloatArray, grades: IntArray, depth: int) -> Any:
    """Return imbalanced-learn's fitted RUSBoost estimator."""
    tree = DecisionTreeClassifier(max_depth=depth, max_features=0.5)
    ensemble = RUSBoostClassifier(tree, n_estimators=60, learning_rate=0.2, random_state=0)
    return ensemble.fit(inputs, grades)


def fit_rusboost(inputs: FloatArray, grades: IntArray, depth: int) -> Forest:
    ensemble = fit_boosted_trees(inputs, grades, depth)
    roots = []
    nodes: list[tuple[float, ...]] = []
    for tree in (estimator.tree_ for estimator in ensemble.estimators_):
        root = len(nodes)
        roots.append(root)
        # scikit-learn gives a leaf negative children. In a Forest, a leaf is its own child.
        left_children, right_children = (
            np.where(children < 0, np.arange(tree.node_count), children) + root
            for children in (tree.children_left, tree.children_right)
        )
        columns = (
            np.maximum(tree.feature, 0),
            tree.threshold,
            left_children,
            right_children,
            tree.value[:, 0].argmax(axis=1),
        )
        nodes += map(tuple, np.column_stack(columns).tolist())
    tree_weights = ensemble.estimator_weights_[: len(roots)]
    return Forest(tuple(roots), tuple(tree_weights.tolist()), tuple(nodes), int(grades.max() + 1))


def _sample_examples(inputs: FloatArray, grades: IntArray) -> tuple[FloatArray, IntArray]:
    """Keep at most MAX_SUPPORT_VECTORS examples, dropping those of the commonest grades first."""
    order = np.random.default_rng(0).permutation(len(grades))
    ranks_within_grade = np.empty(len(grades))
    for grade in np.unique(grades):
        ranks_within_grade[order[grades[order] == grade]] = np.arange((grades == grade).sum())
    rows = np.sort(np.argsort(ranks_within_grade, kind="stable")[:MAX_SUPPORT_VECTORS])
    return inputs[rows], grades[rows]


LEARNERS: Final[dict[str, list[partial[Any]]]] = {
    **{
        f"mlr-{risk}-l{norm}": [
            partial(fit_multinomial, risk=risk, norm=norm, strength=strength)
            for strength in (0.001, 0.004, 0.016)
        ]
        for risk in get_args(Risk)
        for norm in (1, 2)
    },
    "svc": [
        partial(fit_svc, cost=cost, gamma=gamma) for cost, gamma in ((1, 0.5), (8, 0.1), (8, 0.5))
    ],
    "svr": [
        partial(fit_svr, cost=cost, gamma=gamma) for cost, gamma in ((0.5, 0.5), (3, 0.1), (3, 0.5))
    ],
    "rusboost": [partial(fit_rusboost, depth=depth) for depth in (3, 6)],
    "ordered-logit": [
        partial(fit_ordered, strength=strength) for strength in (0.0005, 0.005, 0.05)
    ],
}
