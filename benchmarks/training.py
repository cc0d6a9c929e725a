"""Runs `touchline train` on three simulated matches that three simulated raters have rated."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import measure_command
from tests.support.raters import compute_true_grades, simulate_ratings
from touchline.offline.training.metrics import build_rating_features, score_grades
from touchline.offline.training.recordings import extract_examples
from touchline.replay.io.models import load_model
from touchline.replay.simulator.match import simulate_match

with tempfile.TemporaryDirectory() as name:
    directory = Path(name)
    matches = {directory / str(seed): simulate_match(seed) for seed in (21, 22, 23)}
    for path, match in matches.items():
        match.write(path, "parquet")
    passes = pl.concat(extract_examples(match.recording).passes for match in matches.values())
    test_passes = extract_examples(simulate_match(24).recording).passes
    for scale in (3, 6):
        labels = simulate_ratings(passes, scale, rater_count=3, error_probability=0.2)
        labels.write_csv(directory / "labels.csv")
        duration_s, peak_mb = measure_command(
            "train", *matches, "--labels", directory / "labels.csv", "--out", directory
        )
        model = load_model(directory)
        features = build_rating_features(test_passes, model)
        predictions = model.rater.predict_grades(model.rater.inputs.transform(features))
        scores = score_grades(compute_true_grades(test_passes, scale).to_numpy(), predictions)
        print(
            f"{len(passes)} passes, {scale} grades: {duration_s:.0f} s, peak {peak_mb:.0f} MB; "
            f"{model.rater.learner} is right on {scores['accuracy']:.1%} of an unseen match"
        )
