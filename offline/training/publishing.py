"""Publishes a trained model unless it is worse than the current one, and rolls a model back."""

from collections.abc import Callable
from pathlib import Path

from touchline.operators.errors import InputError, TouchlineError
from touchline.operators.passes.model import PassModel
from touchline.replay.io.models import load_model
from touchline.streams.kafka.topics import KafkaConfig
from touchline.streams.model_registry import publish_model, read_model_registry

type MessageCallback = Callable[[str], None]


async def publish_trained_model(
    config: KafkaConfig, model_path: Path, on_message: MessageCallback, *, force: bool = False
) -> None:
    """Publish the model at `model_path`: a directory that `train` wrote, or its model.json."""
    candidate = load_model(model_path)
    current = (await read_model_registry(config)).current
    if candidate == current:
        on_message(f"Model {current.id} is already the current one")
        return
    if not force:
        check_candidate(candidate, current, model_path, on_message)
    await publish_model(config, candidate)
    on_message(_describe_change(candidate, current))


async def roll_back_model(config: KafkaConfig, on_message: MessageCallback) -> None:
    """Withdraw the current model, so that new matches are rated by the one before it."""
    *earlier_models, current = (await read_model_registry(config)).stack
    if not earlier_models:
        raise TouchlineError("no published model is left to roll back")
    await publish_model(config, None)
    on_message(_describe_change(earlier_models[-1], current))


def check_candidate(
    candidate: PassModel, current: PassModel, model_path: Path, on_message: MessageCallback
) -> None:
    """Raise TouchlineError if `candidate` is worse on the examples held out beside it."""
    # These modules need the `offline` extra, which `rollback` does not require.
    from touchline.offline.training.artifacts import read_held_out_examples
    from touchline.offline.training.metrics import compute_model_errors

    directory = model_path if model_path.is_dir() else model_path.parent
    held_out = read_held_out_examples(directory)
    if held_out is None:
        raise InputError(
            f"{directory} has no held-out passes to compare the models on: use --force"
        )
    current_errors = compute_model_errors(current, held_out)
    relative_changes = []  # The errors have different scales, so their changes are normalised.
    for name, error in compute_model_errors(candidate, held_out).items():
        current_error = current_errors[name]
        on_message(f"{name}: {error:.4f}, against the current model's {current_error:.4f}")
        relative_changes.append((error - current_error) / (error + current_error + 1e-12))
    if sum(relative_changes) > 0:
        raise TouchlineError(
            f"{candidate.id} scores worse than {current.id}: --force publishes it anyway"
        )


def _describe_change(new_model: PassModel, old_model: PassModel) -> str:
    return f"New matches will be rated by {new_model.id}, in place of {old_model.id}"
