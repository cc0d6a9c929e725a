"""The commands that inspect, convert and download recordings."""

from pathlib import Path
from typing import Annotated

import typer

from touchline.cli import options

app = typer.Typer()


@app.command()
def inspect(
    recording: options.Recording,
    draw: Annotated[
        Path | None,
        options.create_option(
            "draw",
            "Draw the first frame at or after --from-minute to this .png or .svg file.",
            metavar="FILE",
        ),
    ] = None,
    from_minute: options.FromMinute = 0,
    provider: options.Provider = "",
) -> None:
    """Print a summary of a recording, and the warnings from loading it."""
    from touchline.cli.terminal import print_line, show_progress
    from touchline.operators.errors import InputError
    from touchline.replay.inspection import describe_recording
    from touchline.replay.io.output import Job, open_output_file
    from touchline.replay.load import load
    from touchline.replay.messages import skip_to_minute

    if draw and draw.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"--draw must end in .png or .svg; got {draw}")
    with show_progress("Reading"):
        loaded = load(recording, provider=provider, rate_hz=0)
    print_line("\n".join(describe_recording(loaded)))
    if draw:
        from touchline.offline.plotting.pitch import plot_frame
        from touchline.offline.plotting.theme import apply_theme

        loaded = skip_to_minute(loaded, from_minute)
        if not len(loaded.tracking):
            raise InputError(f"{recording} has no frame to draw")
        job = Job.build_from_recording("inspect", loaded, recording)
        with open_output_file(draw, job) as staging_path, apply_theme():
            plot_frame(loaded).savefig(staging_path)


@app.command()
def convert(
    recording: options.Recording,
    out: options.Out,
    file_format: options.Format = "parquet",
    rate: Annotated[
        float,
        options.create_option(
            "rate", "Resample the tracking to this rate in Hz. 0 keeps the source's rate."
        ),
    ] = 0,
    provider: options.Provider = "",
) -> None:
    """Convert a recording to plain tables, which load much faster than vendor files."""
    from touchline.cli.terminal import load_with_warnings, print_line
    from touchline.replay.formats.native import MATCH_FILE, write_recording
    from touchline.replay.io.output import Job, check_output, open_output

    # Vendor files take a minute to read, so a conflict is reported first.
    check_output(out, Job("convert"), [MATCH_FILE])
    loaded = load_with_warnings(recording, rate, provider)
    job = Job.build_from_recording("convert", loaded, recording)
    with open_output(out, job) as staging_directory:
        write_recording(loaded, staging_directory, file_format)
    event_count = len(loaded.events or ())
    print_line(f"Wrote {len(loaded.tracking)} frames and {event_count} events to {out}")


@app.command()
def fetch(
    name: Annotated[
        str | None,
        typer.Argument(help="The match to download. Omit it to list the available matches."),
    ] = None,
    out: Annotated[
        Path | None,
        options.create_option(
            "out", "The output directory. The default is the match's name.", metavar="DIR"
        ),
    ] = None,
    play: Annotated[
        bool,
        options.create_option(
            "play", "Play the match after the download, as `touchline demo` does."
        ),
    ] = False,
    port: options.Port = options.PORT,
    mirror: Annotated[
        str,
        options.create_option(
            "mirror", "Download from this server, which has the original URL paths.", metavar="URL"
        ),
    ] = "",
) -> None:
    """Download a match from a public data set, or list the available matches."""
    from touchline.cli.services import run_demo
    from touchline.cli.terminal import print_line, show_progress
    from touchline.replay.datasets import describe_catalogue, fetch_match

    if name is None:
        print_line("\n".join(describe_catalogue()))
        return
    out = out or Path(name)
    with show_progress("Downloading") as bar:
        match = fetch_match(name, out, mirror, bar.show)
    print_line(f"{match.title} is in {out}. Credit: {match.credit}")
    if play:
        run_demo(out, port=port)
