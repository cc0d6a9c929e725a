"""Scores pass detection and prediction on real matches, and compares with SkillCorner's model."""

import numpy as np
import polars as pl
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks.measure import DATA
from tests.support import pass_accuracy as accuracy
from touchline.offline.training.outcomes import fit_risk
from touchline.offline.training.possessions import read_possessions
from touchline.operators.passes.model import load_default_model
from touchline.replay.analyse import extract_passes
from touchline.replay.load import load

recording = load(DATA / "koeln-bayern")
passes = extract_passes(recording, load_default_model())
truth = pl.read_csv(DATA / "koeln-bayern-true-times.csv")
print(
    "true times: {} kicks and {} receptions of {}".format(
        *accuracy.count_accurate_times(passes, truth)
    )
)
matched_count, detected_count, tagged_count = accuracy.count_detections(recording)
print(
    f"detection: {matched_count} of {tagged_count} tagged, {detected_count} detected, "
    f"F1 {2 * matched_count / (detected_count + tagged_count):.3f}"
)
delays_s = accuracy.measure_rating_delays(recording)
print(f"first rating within 0.5 s: {(delays_s < 0.501).sum()} of {len(delays_s)}")

rated = [pass_ for pass_ in passes if pass_.rating]
is_complete = np.array([pass_.outcome == "complete" for pass_ in rated])
probabilities = np.array([pass_.completion_probability for pass_ in rated])
on_target_count = sum(
    pass_.target_id == pass_.receiver_id for pass_ in rated if pass_.outcome == "complete"
)
print(f"target is the receiver: {on_target_count} of {is_complete.sum()} completed passes")
print(
    f"Köln v Bayern, {len(rated)} passes: predicted {probabilities.mean():.3f}, "
    f"observed {is_complete.mean():.3f}, AUC {roc_auc_score(is_complete, probabilities):.3f}, "
    f"Brier {brier_score_loss(is_complete, probabilities):.3f}"
)
for third in np.array_split(np.argsort(probabilities), 3):
    print(
        f"  a third of them: predicted {probabilities[third].mean():.2f}, "
        f"observed {is_complete[third].mean():.2f}"
    )
print(
    "ratings:",
    {rating: sum(pass_.rating == rating for pass_ in rated) for rating in ("good", "ok", "bad")},
)

examples = read_possessions(DATA / "a-league")
rows = accuracy.join_vendor_predictions(
    examples, fit_risk(examples.passes, None).predictions, DATA / "a-league"
)
outcomes, predictions, vendor_predictions = rows["complete", "ours", "vendor"].to_numpy().T
resamples = np.random.default_rng(0).integers(len(outcomes), size=(1000, len(outcomes)))
for name, score in (("AUC", roc_auc_score), ("Brier", brier_score_loss)):
    differences = [
        score(outcomes[indices], predictions[indices])
        - score(outcomes[indices], vendor_predictions[indices])
        for indices in resamples
    ]
    print(
        f"A-League, {len(outcomes)} passes: {name} {score(outcomes, predictions):.3f}, SkillCorner "
        f"{score(outcomes, vendor_predictions):.3f}; "
        f"95% of differences {np.quantile(differences, [0.025, 0.975]).round(3)}"
    )
