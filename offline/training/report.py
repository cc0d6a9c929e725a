"""Builds the page that evaluates a trained model."""

from itertools import combinations

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.theme import apply_theme
from touchline.offline.training.labels import KEY_COLUMNS
from touchline.offline.training.metrics import score_grades
from touchline.offline.training.train import CONSTANT_BASELINE, RatingEvaluation, Training
from touchline.operators.passes.rating.rule import SCALES


@apply_theme()
def build_training_report(training: Training) -> Page:
    card = training.model.card
    page = Page(f"Pass model {training.model.id}")
    page.add_text("Scores are cross-validated by match or, for a single match, by time range.")
    card_table = pl.DataFrame({"": list(card), "value": [str(value) for value in card.values()]})
    page.add_table(card_table, "model card")
    page.add_heading("Calibration")
    _add_calibration(page, training)
    if training.rating_evaluation:
        _add_ratings(page, training.rating_evaluation)
    return page


def compute_kappas(evaluation: RatingEvaluation) -> pl.DataFrame:
    """Return Cohen's kappa of each rater against each other rater and each model.

    Each pair is compared on the passes that both have graded.
    """
    model_grades = evaluation.passes.select(KEY_COLUMNS).with_columns(
        pl.Series(name, predictions) for name, predictions in evaluation.predictions.items()
    )
    labels = {
        str(rater): table
        for (rater,), table in evaluation.labels.by_rater.group_by("rater", maintain_order=True)
    }
    rater_pairs = [
        (rater, other, labels[rater].join(labels[other], KEY_COLUMNS)["grade", "grade_right"])
        for rater, other in combinations(labels, 2)
    ]
    model_pairs = [
        (rater, model_name, table.join(model_grades, KEY_COLUMNS)["grade", model_name])
        for rater, table in labels.items()
        for model_name in evaluation.predictions
    ]
    rows = [
        (rater, other, len(grades), cohen_kappa_score(*grades.to_numpy().T))
        for rater, other, grades in rater_pairs + model_pairs
        if len(np.unique(grades.to_numpy())) > 1
    ]
    return pl.DataFrame(rows, ["rater", "against", "passes", "kappa"], orient="row")


def _add_ratings(page: Page, evaluation: RatingEvaluation) -> None:
    grades = evaluation.passes["grade"].to_numpy()
    settings = {
        trial.learner: ", ".join(f"{name} {value}" for name, value in trial.fit.keywords.items())
        for trial in evaluation.trials
    }
    page.add_heading("Ratings")
    page.add_text(
        "Each learner is scored against the merged labels, at its best setting by macro F1. The "
        "same folds chose the setting, so the scores are slightly optimistic. Precision, recall "
        "and F1 are means over the grades."
    )
    scores = [
        {"rated by": name, **score_grades(grades, predictions), "setting": settings.get(name, "")}
        for name, predictions in evaluation.predictions.items()
    ]
    page.add_table(pl.DataFrame(scores), "scores")
    page.add_heading("Confusion")
    page.add_figure(
        _plot_confusion_matrices(evaluation),
        "Confusion: rows are labels, and columns are predicted grades.",
        pl.DataFrame({"label": grades, **evaluation.predictions}),
    )
    page.add_heading("Agreement")
    page.add_text("Cohen's kappa is 0 for agreement by chance, and 1 for perfect agreement.")
    page.add_table(compute_kappas(evaluation), "agreement")
    page.add_heading("Which features matter")
    page.add_table(evaluation.importances, "importance")


def _add_calibration(page: Page, training: Training) -> None:
    figure = Figure((8, 3.8))
    fits = {"A pass is completed": training.risk, "A shot follows": training.reward}
    rows = []
    for axes, (title, fit) in zip(figure.subplots(1, 2), fits.items(), strict=True):
        axes.axline((0, 0), slope=1, color="0.8")
        if len(fit.targets):
            observed, predicted = calibration_curve(
                fit.targets, fit.predictions, n_bins=10, strategy="quantile"
            )
            axes.plot(predicted, observed, "o-")
            rows += [(title, *point) for point in zip(predicted, observed, strict=True)]
        axes.set(title=title, xlim=(0, 1), ylim=(0, 1))
        axes.set(xlabel="predicted probability", ylabel="observed frequency")
    page.add_figure(
        figure,
        "Calibration: each dot is a tenth of the examples, and should lie on the diagonal.",
        pl.DataFrame(rows, ["model", "chance_given", "share_that_did"], orient="row"),
    )


def _plot_confusion_matrices(evaluation: RatingEvaluation) -> Figure:
    tick_labels = [
        rating.replace("marginally", "m.").replace("_", " ")
        for rating in SCALES[evaluation.labels.scale]
    ]
    grades = range(len(tick_labels))
    names = [name for name in evaluation.predictions if name != CONSTANT_BASELINE]
    figure = Figure((11, 8.5))
    for panel, name in enumerate(names, 1):
        axes = figure.add_subplot(3, 4, panel, title=name)
        counts = confusion_matrix(
            evaluation.passes["grade"], evaluation.predictions[name], labels=grades
        )
        shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            color = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, str(count), ha="center", va="center", size=8, color=color)
        axes.set_xticks(grades, tick_labels, size=8, rotation=45, ha="right")
        axes.set_yticks(grades, tick_labels, size=8)
    return figure
