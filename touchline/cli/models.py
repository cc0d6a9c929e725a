"""Commands that label passes, train models and publish them."""

import getpass
from pathlib import Path
from typing import Annotated, Literal

import typer

from touchline.cli import options
from touchline.cli.options import create_option

app = typer.Typer()

Credit = Annotated[
    str, create_option("credit", "Attribution of the training data, which is stored in the model.")
]


@app.command()
def label(
    recording_path: options.Recording,
    output_path: Annotated[
        Path, create_option("out", "CSV file to append the ratings to.", metavar="FILE")
    ] = Path("labels.csv"),
    rater: Annotated[
        str | None,
        create_option("rater", "Name saved with each rating. The default is your login name."),
    ] = None,
    scale: Annotated[
        Literal["3", "6"], create_option("scale", "Number of grades on the rating scale.")
    ] = "3",
    port: options.Port = options.PORT + 1,
    rate_hz: options.Rate = None,
    provider: options.Provider = "",
    model_path: options.Model = None,
) -> None:
    """Rate passes in a browser, starting with those that the model is least certain of."""
    import asyncio

    from touchline.cli.terminal import (
        load_with_warnings,
        print_line,
        run_until_stopped,
        show_progress,
    )
    from touchline.offline.labelling.server import LabellingServer
    from touchline.replay.analyse import extract_passes
    from touchline.replay.io.models import load_model
    from touchline.streams.gateway.http.app import serve_app
    from touchline.streams.gateway.http.auth import Access

    recording = load_with_warnings(recording_path, rate_hz, provider)
    with show_progress("Finding the passes"):
        passes = extract_passes(recording, load_model(model_path))
    server = LabellingServer(recording, passes, output_path, rater or getpass.getuser(), int(scale))

    async def serve_page() -> None:
        async with serve_app({"control": server.build_routes()}, port, Access()) as url:
            print_line(f"Ratings are saved to {output_path}. Open {url}")
            await asyncio.Event().wait()

    run_until_stopped(serve_page)


@app.command()
def train(
    recordings: options.Recordings,
    output_directory: options.Out,
    label_paths: Annotated[
        list[Path] | None,
        create_option("labels", "File of people's pass ratings. Repeatable.", metavar="FILE"),
    ] = None,
    scale: Annotated[
        Literal["3", "6"] | None,
        create_option("scale", "Number of grades to learn. The default follows the labels."),
    ] = None,
    learner: Annotated[
        str | None,
        create_option("learner", "Rating learner to keep. The default has the best macro F1."),
    ] = None,
    model_path: Annotated[
        Path | None, create_option("model", "Pass model to refit instead of the default model.")
    ] = None,
    from_scratch: Annotated[
        bool, create_option("from-scratch", "Fit a new model instead of refitting one.")
    ] = False,
    held_out_share: Annotated[
        float,
        create_option(
            "hold-out", "Share of the passes held out for `publish` to test on.", min=0, max=0.5
        ),
    ] = 0.2,
    rate_hz: options.Rate = None,
    provider: options.Provider = "",
    credit: Credit = "",
    job_count: options.Jobs = -1,
    scheduler_address: options.Dask = "",
) -> None:
    """Refit the risk and reward of passes from outcomes, and learn their ratings from labels."""
    from touchline.cli.terminal import print_line, print_warning, show_progress
    from touchline.offline.batch import BatchRunner
    from touchline.offline.training.artifacts import TRAINING_FILES, write_training
    from touchline.offline.training.labels import read_labels, read_ratings
    from touchline.offline.training.recordings import collect_examples
    from touchline.offline.training.train import TrainingConfig, train_model
    from touchline.replay.io.models import load_model
    from touchline.replay.io.output import Job, open_output

    base = None if from_scratch else load_model(model_path)
    config = TrainingConfig(base, held_out_share, learner, credit)
    for path in label_paths or ():
        read_ratings(path)  # An invalid file is reported before the slow analysis starts.
    with open_output(
        output_directory, Job("train"), file_names=TRAINING_FILES
    ) as staging_directory:
        with show_progress("Measuring the passes") as bar:
            runner = BatchRunner(job_count, scheduler_address, print_warning, bar.show)
            examples = collect_examples(recordings, rate_hz, provider, runner)
        labels = None
        if label_paths:
            match_ids = examples.passes["match_id"].unique().to_list()
            labels = read_labels(label_paths, match_ids, int(scale) if scale else None)
        with show_progress("Training") as bar:
            training = train_model(examples, labels, config, bar.show)
            write_training(training, staging_directory)
    for name, value in training.model.card.items():
        print_line(f"{name}: {value}")
    print_line(f"Wrote model {training.model.id} and its report to {output_directory}")


@app.command()
def publish(
    model_path: Annotated[
        Path, typer.Argument(help="Output directory of `train`.", metavar="TRAINED")
    ],
    force: Annotated[
        bool, create_option("force", "Publish without comparing the model with the current one.")
    ] = False,
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
) -> None:
    """Publish a trained model for new matches, unless it scores worse than the current one."""
    from touchline.cli.terminal import print_line, run_async
    from touchline.offline.training.publishing import publish_trained_model
    from touchline.streams.kafka.topics import KafkaConfig

    run_async(
        publish_trained_model(KafkaConfig(kafka, prefix), model_path, print_line, force=force)
    )


@app.command()
def rollback(kafka: options.Kafka = options.KAFKA, prefix: options.Prefix = options.PREFIX) -> None:
    """Withdraw the last published model, so that new matches use the previous one."""
    from touchline.cli.terminal import print_line, run_async
    from touchline.offline.training.publishing import roll_back_model
    from touchline.streams.kafka.topics import KafkaConfig

    run_async(roll_back_model(KafkaConfig(kafka, prefix), print_line))


@app.command()
def switch(
    match_id: options.MatchId,
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
) -> None:
    """Rate the rest of a live match with the current model."""
    from touchline.cli.terminal import print_line, run_async
    from touchline.streams.kafka.topics import KafkaConfig
    from touchline.streams.model_registry import read_model_registry, switch_model

    config = KafkaConfig(kafka, prefix)

    async def switch_to_current_model() -> None:
        model = (await read_model_registry(config)).current
        await switch_model(config, match_id, model)
        print_line(f"Model {model.id} rates {match_id} from its next frame")

    run_async(switch_to_current_model())


@app.command()
def sample_reach(
    recording_path: options.Recording,
    output_path: Annotated[
        Path, create_option("out", "JSON file to write the motion model to.", metavar="FILE")
    ],
    credit: Credit = "",
    provider: options.Provider = "",
) -> None:
    """Fit the sampled motion model by measuring how far players move in a given time."""
    from touchline.cli.terminal import load_with_warnings
    from touchline.offline.training.motion_model import fit_motion_model
    from touchline.replay.io.files import write_json
    from touchline.replay.io.output import Job, open_output_file

    recording = load_with_warnings(recording_path, 0, provider)
    job = Job.build_from_recording("sample-reach", recording, recording_path)
    with open_output_file(output_path, job) as staging_path:
        write_json(fit_motion_model(recording.tracking, credit), staging_path)
