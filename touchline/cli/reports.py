"""Commands that write HTML reports for analysts."""

from pathlib import Path
from typing import Annotated

import typer

from touchline.cli import options
from touchline.cli.options import create_option

app = typer.Typer()


@app.command()
def report(
    recording_path: options.Recording,
    output_path: Annotated[
        Path,
        create_option("out", "HTML file to write, or a directory for report.html.", metavar="PATH"),
    ] = Path("report.html"),
    clips_path: options.Clips = None,
    video_offsets_s: options.VideoOffsets = None,
    model_path: options.Model = None,
    provider: options.Provider = "",
) -> None:
    """Write a self-contained HTML report on one match."""
    from touchline.cli.terminal import load_with_warnings, print_line, show_progress
    from touchline.offline.clips import check_clip_file, open_clip_file, write_clips
    from touchline.offline.report.match import build_match_report
    from touchline.replay.analyse import analyse_recording, resolve_settings
    from touchline.replay.io.models import load_model
    from touchline.replay.io.output import Job, open_output_file
    from touchline.replay.messages import count_messages

    check_clip_file(clips_path)
    recording = load_with_warnings(recording_path, None, provider)
    if output_path.suffix.lower() not in (".html", ".htm"):
        output_path /= "report.html"
    job = Job.build_from_recording("report", recording, recording_path)
    with (
        open_clip_file(clips_path, job) as clips_staging_path,
        open_output_file(output_path, job) as page_staging_path,
    ):
        with show_progress("Analysing", count_messages(recording)) as bar:
            settings = resolve_settings(recording)
            model = load_model(model_path)
            tables = analyse_recording(recording, settings, model, bar.advance).build_tables()
        with show_progress("Drawing"):
            page, clips = build_match_report(recording, tables)
            page.write(page_staging_path)
        if clips_staging_path:
            write_clips(clips, clips_staging_path, video_offsets_s or ())
    print_line(f"Wrote {output_path}")


@app.command()
def styles(
    recordings: options.Recordings,
    output_directory: options.Out = Path("styles"),
    cluster_count: Annotated[
        int, create_option("clusters", "Number of formation clusters.", min=1, max=30)
    ] = 6,
    style_count: Annotated[
        int, create_option("styles", "Number of playing style clusters.", min=1)
    ] = 5,
    file_format: options.Format = "csv",
    job_count: options.Jobs = -1,
    scheduler_address: options.Dask = "",
    provider: options.Provider = "",
) -> None:
    """Cluster formations and styles over many matches, and test whether they identify teams."""
    from functools import partial
    from itertools import chain

    from touchline.cli.terminal import print_line, print_warning, show_progress
    from touchline.offline.batch import BatchRunner
    from touchline.offline.team_styles.descriptors import describe_teams
    from touchline.offline.team_styles.report import build_styles_report
    from touchline.replay.io.output import Job, open_output
    from touchline.replay.io.tables import write_table

    job = Job.build_from_sources("styles", recordings)
    file_names = ["styles.html", f"formation_clusters.{file_format}"]
    with open_output(output_directory, job, file_names=file_names) as staging_directory:
        with show_progress("Reading the matches") as bar:
            runner = BatchRunner(job_count, scheduler_address, print_warning, bar.show)
            results = runner.map_recordings(partial(describe_teams, provider=provider), recordings)
        with show_progress("Clustering"):
            matches = list(chain.from_iterable(results))
            page, tables = build_styles_report(matches, cluster_count, style_count, job_count)
            page.write(staging_directory / "styles.html")
        for name, table in tables.items():
            write_table(table, staging_directory, name, file_format)
    print_line(f"Wrote styles.html and its tables to {output_directory}")
