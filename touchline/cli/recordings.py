"""Commands that simulate, analyse and replay recordings."""

from typing import Annotated

import typer

from touchline.cli import options
from touchline.cli.options import create_option

app = typer.Typer()


@app.command()
def simulate(
    out: options.Out,
    seed: Annotated[
        int, create_option("seed", "Random seed. The same seed gives the same match.", min=0)
    ] = 0,
    minutes: Annotated[
        float, create_option("minutes", "Total length of the two halves, in minutes.")
    ] = 90,
    file_format: options.Format = "parquet",
) -> None:
    """Write a simulated recording and its ground truth."""
    from touchline.cli.terminal import print_line, show_progress
    from touchline.replay.formats.native import MATCH_FILE
    from touchline.replay.io.output import Job, open_output
    from touchline.replay.simulator.match import count_frames, simulate_match

    frame_count = count_frames(minutes)
    with (
        open_output(out, Job("simulate"), file_names=[MATCH_FILE]) as staging_directory,
        show_progress("Simulating", frame_count) as bar,
    ):
        simulate_match(seed, minutes, bar.advance).write(staging_directory, file_format)
    print_line(f"Wrote {frame_count} simulated frames to {out}")


@app.command()
def analyse(
    recording: options.Recording,
    out: options.Out,
    file_format: options.Format = "parquet",
    rate: options.Rate = None,
    provider: options.Provider = "",
    cell: options.CellOverride = None,
    motion_model: options.MotionOverride = None,
    model: options.Model = None,
) -> None:
    """Run a recording through the engine at full speed, and write the result tables."""
    from touchline.cli.terminal import load_with_warnings, print_line, show_progress
    from touchline.replay.analyse import analyse_recording, list_result_tables, resolve_settings
    from touchline.replay.io.models import load_model
    from touchline.replay.io.output import Job, open_output
    from touchline.replay.messages import count_messages

    match = load_with_warnings(recording, rate, provider)
    pass_model = load_model(model)
    settings = resolve_settings(match, cell, motion_model)
    table_names = list_result_tables(match, settings, pass_model)
    file_names = [f"{name}.{file_format}" for name in table_names]
    job = Job.build_from_recording("analyse", match, recording)
    with (
        open_output(out, job, file_names=file_names) as staging_directory,
        show_progress("Analysing", count_messages(match)) as bar,
    ):
        results = analyse_recording(match, settings, pass_model, bar.advance)
        del match  # This frees memory for the tables.
        results.write(staging_directory, file_format)
    print_line(f"Wrote {results.summarize()} to {out}")


@app.command()
def replay(
    recording: options.Recording,
    speed: options.Speed = "1",
    match_id: Annotated[
        str | None,
        create_option("match-id", "Match id to publish under. The default is the recording's."),
    ] = None,
    copy_count: Annotated[
        int,
        create_option(
            "copies", "Number of copies to play concurrently, as ID-1 to ID-N.", min=1, max=2000
        ),
    ] = 1,
    fault_assignments: Annotated[
        list[str] | None,
        create_option(
            "fault",
            "Fault to inject: delay or jitter, in seconds; loss, duplicates, reordering, swaps, "
            "corrections or withdrawals, as a probability; or the random seed. Repeatable.",
            metavar="NAME=NUMBER",
        ),
    ] = None,
    from_minute: options.FromMinute = 0,
    rate: options.Rate = None,
    provider: options.Provider = "",
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
) -> None:
    """Publish a recording to the Kafka topics, as a live feed would."""
    from touchline.cli.terminal import load_with_warnings, print_line, run_async, show_progress
    from touchline.replay.messages import count_messages, schedule_messages, skip_to_minute
    from touchline.replay.playback.fault_injection import Faults, inject_faults
    from touchline.replay.playback.publisher import list_copy_ids, parse_speed, publish_schedule
    from touchline.streams.kafka.topics import KafkaConfig

    cluster = KafkaConfig(kafka, prefix)
    speed_factor = parse_speed(speed)
    faults = options.parse_named_numbers(fault_assignments, Faults)
    match = skip_to_minute(load_with_warnings(recording, rate, provider), from_minute)
    match_ids = list_copy_ids(match_id or match.match_id, copy_count)
    schedule = schedule_messages(match)
    if fault_assignments:
        schedule = inject_faults(schedule, faults)
    with show_progress("Playing", count_messages(match)) as bar:
        run_async(publish_schedule(schedule, cluster, match_ids, speed_factor, bar.advance))
    id_range = f"{match_ids[0]} to {match_ids[-1]}" if copy_count > 1 else match_ids[0]
    print_line(f"Played {len(match.tracking)} frames as {id_range}")
