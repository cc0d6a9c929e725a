"""Learned classifiers as plain arrays, which run without the library that fitted them.

Each maps inputs of shape (pass, input) to scores of shape (pass, grade), with the grades from worst
to best. The grade with the highest score is the prediction. The tags and field names are part of
the format of `model.json`.
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import Annotated, Final, Literal

import numpy as np
from msgspec import Meta, Struct

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.passes.additive_model import BoundedFloat

# Inputs are quantized to whole steps, so that each coordinate of a support vector is one byte.
STEPS_PER_DEVIATION: Final = 16
MAX_STEPS: Final = 127
MAX_TREE_DEPTH: Final = 16

Vector = tuple[BoundedFloat, ...]
Matrix = Annotated[tuple[Vector, ...], Meta(min_length=1)]
GradeCount = Annotated[int, Meta(ge=2, le=6)]


class Classifier(Struct, frozen=True, dict=True, tag_field="form"):
    pass


class Multinomial(Classifier, frozen=True, tag="multinomial"):
    """A multinomial logistic regression, whose scores are logits."""

    weights: Matrix  # Each grade has a row: one weight for each input, and then the intercept.

    def compute_scores(self, inputs: FloatArray) -> FloatArray:
        weights = self._weight_array
        logits: FloatArray = _compute_dot_products(inputs, weights[:, :-1]) + weights[:, -1]
        return logits

    @cached_property
    def _weight_array(self) -> FloatArray:
        return np.array(self.weights)


class Ordered(Classifier, frozen=True, tag="ordered"):
    """An ordinal logistic regression, whose scores are probabilities."""

    weights: Vector
    cuts: Vector  # These are the thresholds between consecutive grades.

    def compute_scores(self, inputs: FloatArray) -> FloatArray:
        latent = _compute_dot_products(inputs, np.array([self.weights]))
        cumulative = np.tanh((np.array(self.cuts) - latent) / 2)  # This is 2 P(grade <= k) - 1.
        return np.asarray(np.diff(cumulative, prepend=-1, append=1) / 2)


class SupportVectorMachine(Classifier, frozen=True, tag="machine"):
    """A support vector machine with a Gaussian kernel.

    If `regresses` is true, its one output estimates the index of the grade. Otherwise it has an
    output for each pair of grades, which is a vote for the lower grade if it is positive.
    """

    vectors: bytes  # This is an int8 array of shape (vector, input).
    weights: bytes  # This is a little-endian float32 array of shape (output, vector).
    intercepts: Vector
    gamma: Annotated[float, Meta(gt=0, le=1e3)]
    grades: GradeCount
    regresses: bool

    def compute_scores(self, inputs: FloatArray) -> FloatArray:
        outputs = self._compute_outputs(inputs)
        if self.regresses:
            return -np.abs(outputs - np.arange(self.grades))
        votes = np.zeros((len(inputs), self.grades))
        margins = np.zeros_like(votes)
        for output, pair in zip(outputs.T, combinations(range(self.grades), 2), strict=True):
            votes[:, pair] += np.column_stack((output > 0, output <= 0))
            margins[:, pair] += np.column_stack((output, -output))
        # The margins are scaled to less than a third of a vote, so they only break ties.
        return np.asarray(votes + margins / (3 * (np.abs(margins) + 1)))

    def _compute_outputs(self, inputs: FloatArray) -> FloatArray:
        # The steps are whole numbers, so their matrix product is exact on any machine.
        steps = inputs * STEPS_PER_DEVIATION
        vectors = np.frombuffer(self.vectors, np.int8).reshape(-1, inputs.shape[1]).astype(float)
        squared_distances = (
            (steps**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1) - 2 * steps @ vectors.T
        )
        similarities = np.exp(-self.gamma * squared_distances / STEPS_PER_DEVIATION**2)
        weights = np.frombuffer(self.weights, "<f4").reshape(len(self.intercepts), -1).astype(float)
        outputs: FloatArray = _compute_dot_products(similarities, weights) + self.intercepts
        return outputs


class Forest(Classifier, frozen=True, tag="forest"):
    """Decision trees with weighted votes.

    A node is an input index, a threshold, the child for values up to the threshold, the child for
    values above it, and a grade. Both children of a leaf are the leaf itself.
    """

    roots: tuple[int, ...]
    votes: Vector  # Each tree's vote has this weight.
    nodes: Matrix
    grades: GradeCount

    def __post_init__(self) -> None:
        max_child_index = self._node_array[:, 2:4].max()
        min_index = self._node_array[:, [0, 2, 3]].min()
        if max_child_index >= len(self.nodes) or min_index < 0:
            raise ValueError(
                "a forest's `nodes` need non-negative indexes, and child indexes below "
                f"{len(self.nodes)}; got min_index={min_index:g}, "
                f"max_child_index={max_child_index:g}"
            )

    def compute_scores(self, inputs: FloatArray) -> FloatArray:
        columns, _, left_children, right_children, grades = self._node_array.T.astype(np.int64)
        thresholds = self._node_array[:, 1]
        nodes = np.tile(self.roots, (len(inputs), 1))  # The shape is (pass, tree).
        for _ in range(MAX_TREE_DEPTH):
            is_left = np.take_along_axis(inputs, columns[nodes], axis=1) <= thresholds[nodes]
            nodes = np.where(is_left, left_children[nodes], right_children[nodes])
        leaf_grades = grades[nodes]
        vote_totals = [
            np.where(leaf_grades == grade, self.votes, 0.0).sum(axis=1)
            for grade in range(self.grades)
        ]
        return np.column_stack(vote_totals)

    @cached_property
    def _node_array(self) -> FloatArray:
        return np.array(self.nodes).reshape(len(self.nodes), 5)


class FeatureScaler(Struct, frozen=True):
    """Standardizes and quantizes features. `get_feature_value` defines the syntax of `names`."""

    names: tuple[str, ...]
    means: Vector
    deviations: tuple[Annotated[float, Meta(gt=0, le=1e6)], ...]

    def transform(self, features: Mapping[str, FloatArray] | Mapping[str, float]) -> FloatArray:
        """Return inputs of shape (pass, input), in which NaN has been replaced by the mean."""
        values = np.column_stack([get_feature_value(features, name) for name in self.names])
        steps = np.rint((values - self.means) / self.deviations * STEPS_PER_DEVIATION)
        clipped_steps: FloatArray = np.clip(np.nan_to_num(steps), -MAX_STEPS, MAX_STEPS)
        return clipped_steps / STEPS_PER_DEVIATION


class Rater(Struct, frozen=True):
    """A classifier that was trained on people's ratings, and the scaler of its inputs."""

    learner: str
    scale: Literal[3, 6]
    # These are the grades that occurred in the labels, as indexes into the scale.
    grades: tuple[Annotated[int, Meta(ge=0, le=5)], ...]
    inputs: FeatureScaler
    form: Multinomial | Ordered | SupportVectorMachine | Forest

    def predict_grades(self, inputs: FloatArray) -> IntArray:
        """Return an index into the scale for each row of the scaled `inputs`."""
        return np.asarray(np.take(self.grades, self.form.compute_scores(inputs).argmax(axis=1)))


def get_feature_value(
    features: Mapping[str, FloatArray] | Mapping[str, float], name: str
) -> FloatArray | float:
    """Return the feature `name`. For a `name` such as "action=2", return whether it equals 2."""
    feature_name, _, category = name.partition("=")
    return features[feature_name] == int(category) if category else features[feature_name]


def _compute_dot_products(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return `left @ right.T` without BLAS, whose rounding varies by machine and row count."""
    products: FloatArray = np.einsum("ij,kj->ik", left, right)
    return products
