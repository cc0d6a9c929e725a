"""Training, checking and serving pass models, and fitting the sampled motion model."""

import numpy as np
import polars as pl
import pytest
from joblib import parallel_config
from msgspec.structs import replace
from scipy.special import expit
from threadpoolctl import threadpool_limits

from tests.support.raters import compute_true_grades, simulate_ratings
from touchline.cli import app
from touchline.offline.training.additive_model import fit_additive_model
from touchline.offline.training.dataset import Examples, build_folds
from touchline.offline.training.labels import read_labels
from touchline.offline.training.learners import LEARNERS
from touchline.offline.training.metrics import build_rating_features
from touchline.offline.training.motion_model import fit_motion_model
from touchline.offline.training.publishing import check_candidate
from touchline.offline.training.recordings import extract_examples
from touchline.offline.training.report import build_training_report, compute_kappas
from touchline.offline.training.train import TrainingConfig, train_model
from touchline.operators.errors import InputError, TouchlineError
from touchline.operators.passes.model import load_default_model
from touchline.operators.passes.rating.rule import SCALES
from touchline.operators.space.motion_models import load_bundled_reach
from touchline.replay.analyse import extract_passes
from touchline.replay.io.models import load_model
from touchline.replay.load import load


@pytest.fixture(scope="module", autouse=True)
def single_thread():
    """These fits are too small to repay worker processes or BLAS threads."""
    with parallel_config(backend="sequential"), threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def examples(whole_match):
    return extract_examples(whole_match.recording)


def test_additive_model_recovers_known_probabilities():
    rng = np.random.default_rng(0)
    names = ("a", "b")
    features = rng.uniform(-2, 2, (20_000, 2))
    expected = expit(1 + features[:, 1] - features[:, 0] ** 2)
    targets = rng.random(len(expected)) < expected
    first_fold = np.arange(20_000) < 10_000
    model, _ = fit_additive_model(features, names, targets, [first_fold, ~first_fold], None)
    assert np.abs(model.predict_probability(features, names) - expected).mean() < 0.02


def test_train_reproduces_default_model(data, tmp_path):
    options = ["--out", str(tmp_path / "model"), "--from-scratch", "--hold-out", "0"]
    app(["train", str(data / "a-league"), *options], standalone_mode=False)
    model = load_model(tmp_path / "model")
    assert model.card["completion_brier"] < model.card["completion_base_rate_brier"]
    assert "not learned" in model.card["rating"]
    for name, curve in load_default_model().completion.curves.items():
        assert model.completion.curves[name].log_odds == pytest.approx(curve.log_odds, abs=0.03)


def test_folds_are_whole_matches_or_contiguous_time_ranges(examples):
    assert [np.diff(np.flatnonzero(fold)).max() for fold in build_folds(examples.passes)] == [1] * 5
    passes = examples.passes.with_columns(match_id=pl.int_range(pl.len()) % 3)
    assert [passes.filter(fold)["match_id"].n_unique() for fold in build_folds(passes)] == [1] * 3


def test_rater_learns_from_noisy_labels_and_engine_serves_it(
    examples, whole_match, tmp_path, monkeypatch
):
    # One setting for each learner saves most of the search. SVC keeps three, so a choice is made.
    for learner in LEARNERS.keys() - {"svc"}:
        monkeypatch.setitem(LEARNERS, learner, LEARNERS[learner][-1:])
    passes = examples.passes
    ratings = simulate_ratings(passes, scale=3, rater_count=3, error_probability=0.2)
    ratings.write_csv(tmp_path / "labels.csv")
    labels = read_labels([tmp_path / "labels.csv"], [whole_match.recording.match_id], None)
    config = TrainingConfig(load_default_model(), held_out_share=0.3)
    training = train_model(examples, labels, config)

    model = training.model
    served_by_id = {pass_.event_id: pass_ for pass_ in extract_passes(whole_match.recording, model)}
    served_passes = [served_by_id[event_id] for event_id in passes["event_id"]]
    inputs = model.rater.inputs.transform(build_rating_features(passes, model))
    predictions = model.rater.predict_grades(inputs)
    assert [pass_.grade for pass_ in served_passes] == [SCALES[3][grade] for grade in predictions]
    assert {len(pass_.reasons) for pass_ in served_passes} <= {2, 3}

    held_out_ids = training.held_out.passes["event_id"].implode()
    is_held_out = passes["event_id"].is_in(held_out_ids).to_numpy()
    expected = compute_true_grades(passes, 3).to_numpy()[is_held_out]
    assert np.mean(predictions[is_held_out] == expected) > 0.85 > np.mean(expected == 1)
    assert "opponents_bypassed" in training.rating_evaluation.importances["feature"][:10]
    assert len(compute_kappas(training.rating_evaluation)) == 3 + 3 * 13
    build_training_report(training).write(tmp_path / "report.html")
    assert "bad if incomplete" in (tmp_path / "report.html").read_text()


def test_too_few_passes_keep_base_model_and_too_few_labels_are_rejected(examples, tmp_path):
    subset = Examples(examples.passes[:15], examples.positions[:15])
    config = TrainingConfig(load_default_model())
    assert train_model(subset, None, config).model.completion == config.base.completion
    simulate_ratings(subset.passes, 3, 1, 0).write_csv(tmp_path / "labels.csv")
    labels = read_labels([tmp_path / "labels.csv"], ["any"], None)
    with pytest.raises(InputError, match="needs 50 rated passes"):
        train_model(subset, labels, config)


def test_candidate_is_rejected_if_worse_or_without_held_out_passes(examples, tmp_path):
    better = load_default_model()
    worse = replace(better, id="worse", completion=replace(better.completion, intercept=-5))
    messages = []
    with pytest.raises(InputError, match="no held-out passes"):
        check_candidate(better, worse, tmp_path, messages.append)
    examples.passes.write_parquet(tmp_path / "held_out_passes.parquet")
    examples.positions.write_parquet(tmp_path / "held_out_positions.parquet")
    check_candidate(better, worse, tmp_path, messages.append)
    assert [message.split(",")[0] for message in messages] == ["completion", "threat"]
    with pytest.raises(TouchlineError, match="worse scores worse"):
        check_candidate(worse, better, tmp_path / "model.json", messages.append)


def test_fitted_motion_model_equals_bundled_one(data):
    fitted = fit_motion_model(load(data / "koeln-bayern", rate_hz=0).tracking, "")
    assert fitted.radius_m == pytest.approx(load_bundled_reach().radius_m, abs=1e-3)
    assert fitted.drift_s == pytest.approx(load_bundled_reach().drift_s, abs=1e-3)
