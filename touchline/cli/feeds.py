"""Commands that publish a live match to the topics and read it back."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from touchline.cli import options
from touchline.cli.options import create_option

app = typer.Typer()


@app.command()
def ingest(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Files to follow as they grow. The default is standard input."),
    ] = None,
    meta: Annotated[
        Path | None,
        create_option(
            "meta", "Meta file of the match. The default is the feed's first line.", metavar="FILE"
        ),
    ] = None,
    tagged: Annotated[
        bool,
        create_option("tagged", "Take the passes from the events, instead of detecting them."),
    ] = False,
    idle_timeout_s: Annotated[
        float, create_option("idle", "Stop when no file has grown for this many seconds.")
    ] = 3600,
    new_run: Annotated[
        bool, create_option("new-run", "Replace the match's open run, instead of continuing it.")
    ] = False,
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
) -> None:
    """Publish Common Data Format lines as they arrive. A restart continues the same run."""
    from touchline.cli.terminal import print_line, print_warning, report_kafka_errors
    from touchline.replay.ingest.cdf_lines import CdfProducer, open_feed
    from touchline.streams.kafka.topics import KafkaConfig

    cluster = KafkaConfig(kafka, prefix)
    reader, lines = open_feed(files or [], sys.stdin.fileno(), meta, idle_timeout_s, print_warning)
    with (
        report_kafka_errors(),
        CdfProducer(reader, cluster, print_warning, tagged=tagged, new_run=new_run) as producer,
    ):
        print_line(f"Publishing {reader.match.match_id}")
        producer.publish_lines(lines)


@app.command()
def runs(
    match_id: options.MatchId,
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
) -> None:
    """List a match's runs in the Kafka topics, from the oldest to the newest."""
    from touchline.cli.terminal import print_line, run_async
    from touchline.replay.export import list_runs
    from touchline.streams.kafka.topics import KafkaConfig

    for run in run_async(list_runs(KafkaConfig(kafka, prefix), match_id)):
        print_line(run.describe())


@app.command()
def export(
    match_id: options.MatchId,
    out: options.Out,
    run_number: Annotated[
        int | None,
        create_option("run", "Number of the run to export. The default is the newest with frames."),
    ] = None,
    replace: Annotated[
        bool, create_option("replace", "Replace an export of another run of this match in --out.")
    ] = False,
    file_format: options.Format = "parquet",
    timeout_s: Annotated[
        float,
        create_option("timeout", "Fail if the workers make no progress for this many seconds."),
    ] = 90,
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
) -> None:
    """Wait for the workers, then write a match's recording and result tables from the topics."""
    from touchline.cli.terminal import print_line, run_async, show_progress
    from touchline.replay.export import export_run
    from touchline.replay.formats.native import write_recording
    from touchline.replay.io.output import Job, open_output
    from touchline.streams.kafka.topics import KafkaConfig

    cluster = KafkaConfig(kafka, prefix)
    with show_progress("Waiting for the workers") as bar:
        run, results = run_async(export_run(cluster, match_id, run_number, timeout_s, bar.show))
    job = Job("export", match_id, run=run.location.number)
    with open_output(out, job, replace_other_run=replace) as staging_directory:
        write_recording(run.recording, staging_directory, file_format)
        results.write(staging_directory, file_format)
    print_line(f"Wrote the recording of run {job.run}, {results.summarize()} to {out}")
