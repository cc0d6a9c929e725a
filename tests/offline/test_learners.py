"""The rating learners, and the equivalence of exported models to their libraries' estimators."""

import msgpack
import msgspec
import numpy as np
import pytest
from scipy.optimize import check_grad
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, SVR

from touchline.offline.training.learners import (
    LEARNERS,
    FittedClassifier,
    export_svm,
    fit_boosted_trees,
    fit_rusboost,
)
from touchline.offline.training.logistic import (
    build_multinomial_objective,
    build_ordered_objective,
    fit_multinomial,
)


def generate_examples(grade_count, example_count=400):
    """Return six inputs, of which only the first two affect the grade, and the grades."""
    rng = np.random.default_rng(grade_count)
    inputs = np.rint(rng.normal(size=(example_count, 6)) * 16) / 16
    scores = inputs[:, 0] - inputs[:, 1] + rng.normal(0, 0.2, example_count)
    return inputs, np.digitize(scores, np.quantile(scores, np.arange(1, grade_count) / grade_count))


@pytest.mark.parametrize("grade_count", [2, 3, 6])
def test_exported_svms_and_forests_match_library_predictions(grade_count):
    inputs, grades = generate_examples(grade_count)
    svc = SVC(gamma=0.1, break_ties=True).fit(inputs, grades)
    assert (
        export_svm(svc, grade_count).compute_scores(inputs).argmax(axis=1) == svc.predict(inputs)
    ).all()
    svr = SVR(gamma=0.1).fit(inputs, grades)
    distances_from_zero = -export_svm(svr, grade_count).compute_scores(inputs)[:, 0]
    assert distances_from_zero == pytest.approx(np.abs(svr.predict(inputs)), abs=1e-5)
    predictions = fit_rusboost(inputs, grades, 4).compute_scores(inputs).argmax(axis=1)
    assert (predictions == fit_boosted_trees(inputs, grades, 4).predict(inputs)).all()


def test_ridge_likelihood_matches_scikit_learn():
    inputs, grades = generate_examples(3)
    weights = np.array(fit_multinomial(inputs, grades, "likelihood", 2, 0.01).weights)
    expected = LogisticRegression(C=1 / (2 * 0.01 * len(grades))).fit(inputs, grades).coef_
    assert weights[:, :-1] == pytest.approx(expected, abs=0.02)


def test_lasso_zeroes_irrelevant_features():
    weights = np.array(fit_multinomial(*generate_examples(3, 4000), "arithmetic", 1, 0.03).weights)
    assert weights[:, :-1].any(axis=0).tolist() == [True, True, False, False, False, False]


@pytest.mark.parametrize("risk", ["likelihood", "arithmetic", "quadratic", "ordered"])
def test_objective_gradient_matches_finite_differences(risk):
    inputs, grades = generate_examples(3, 60)
    if risk == "ordered":
        objective = build_ordered_objective(inputs, grades)
        parameter_count = 8
    else:
        objective = build_multinomial_objective(inputs, grades, risk)
        parameter_count = 18
    parameters = np.random.default_rng(0).normal(size=parameter_count)
    assert check_grad(lambda x: objective(x)[0], lambda x: objective(x)[1], parameters) < 1e-5


@pytest.mark.parametrize("learner", LEARNERS)
def test_learner_is_accurate_and_survives_serialization(learner):
    inputs, grades = generate_examples(3)
    classifier = LEARNERS[learner][0](inputs[:300], grades[:300])
    encoded = msgpack.packb(msgspec.to_builtins(classifier))
    decoded = msgspec.convert(msgpack.unpackb(encoded), FittedClassifier)
    assert (decoded.compute_scores(inputs) == classifier.compute_scores(inputs)).all()
    assert np.mean(decoded.compute_scores(inputs[300:]).argmax(axis=1) == grades[300:]) > 0.7
