"""Declares the options that commands share.

Every option `--some-name` can also be set through the environment variable TOUCHLINE_SOME_NAME.
"""

from pathlib import Path
from typing import Annotated, Any, Final, Literal

import typer

from touchline.operators.errors import InputError

LOOPBACK: Final = "127.0.0.1"
KAFKA: Final = "127.0.0.1:9092"
PREFIX: Final = "touchline"
PORT: Final = 8765


def create_option(name: str, description: str, **settings: Any) -> Any:
    """Declare `--name` with its environment variable. `settings` are passed to `typer.Option`."""
    variable = f"TOUCHLINE_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", help=description, envvar=variable, **settings)


def parse_named_numbers[Struct](assignments: list[str] | None, struct_type: type[Struct]) -> Struct:
    """Build a `struct_type` from the values of a repeated option of the form NAME=NUMBER."""
    import msgspec

    parts = (assignment.lower().partition("=") for assignment in assignments or ())
    try:
        return msgspec.convert({name: value for name, _, value in parts}, struct_type, strict=False)
    except msgspec.ValidationError as error:
        names = ", ".join(struct_type.__annotations__)
        raise InputError(f"expected NAME=NUMBER, where NAME is one of {names}: {error}") from error


# These options select the input.
Recording = Annotated[
    Path,
    typer.Argument(
        help="Directory of a recording, as plain tables or a vendor's files.", metavar="RECORDING"
    ),
]
Recordings = Annotated[
    list[Path], typer.Argument(help="Recordings, or directories that contain recordings.")
]
Provider = Annotated[
    str,
    create_option(
        "provider",
        "Vendor whose files are read, if the directory has several. Separate two with a comma.",
    ),
]
Rate = Annotated[
    float | None,
    create_option(
        "rate",
        "Frame rate in Hz to resample to; 0 keeps the recording's rate. "
        "The default is 10, or 0 for an exported match.",
    ),
]
FromMinute = Annotated[
    float,
    create_option(
        "from-minute", "Minute of the stadium clock to start at; 45 starts the second half.", min=0
    ),
]
Speed = Annotated[
    str, create_option("speed", "Playback speed, as a multiple of real time or max.", metavar="X")
]

# These options configure the analysis.
_CELL_HELP: Final = "Cell size of the dominant regions' grid, in metres."
_MOTION_HELP: Final = (
    "Model of the time that a player needs to reach a cell: fujimura, taki, ellipse, sampled, "
    "voronoi, or a file from `sample-reach`."
)
Cell = Annotated[float, create_option("cell", _CELL_HELP)]
CellOverride = Annotated[
    float | None,
    create_option("cell", f"{_CELL_HELP} The default is 1, or an exported match's setting."),
]
Motion = Annotated[str, create_option("motion-model", _MOTION_HELP, metavar="MODEL")]
MotionOverride = Annotated[
    str | None,
    create_option(
        "motion-model",
        f"{_MOTION_HELP} The default is fujimura, or an exported match's setting.",
        metavar="MODEL",
    ),
]
Model = Annotated[
    Path | None,
    create_option(
        "model",
        "Directory of a pass model from `train`, used for matches that have no pinned model.",
        metavar="DIR",
    ),
]
Jobs = Annotated[
    int,
    create_option(
        "jobs",
        "Number of matches to process in parallel; -1 uses every core.",
        callback=lambda job_count: job_count or -1,
    ),
]
Dask = Annotated[
    str, create_option("dask", "Address of a Dask scheduler to run the jobs on.", metavar="ADDRESS")
]

# These options configure the output.
Out = Annotated[Path, create_option("out", "Directory to write the output to.", metavar="DIR")]
Format = Annotated[
    Literal["parquet", "csv"], create_option("format", "File format of the output tables.")
]
Clips = Annotated[
    Path | None,
    create_option(
        "clips",
        "Also write a clip list to this file: .csv, or .xml for Sportscode.",
        metavar="FILE",
    ),
]
VideoOffsets = Annotated[
    list[float] | None,
    create_option(
        "video-offset",
        "Video time in seconds at which a period starts. Repeat it for each period.",
        metavar="S",
    ),
]

# These options configure the connection to Kafka.
MatchId = Annotated[
    str, typer.Argument(help="Id of a match in the Kafka topics.", metavar="MATCH_ID")
]
Kafka = Annotated[
    str,
    create_option(
        "kafka",
        "Kafka bootstrap servers, separated by commas. "
        "The TOUCHLINE_KAFKA_* variables configure TLS and SASL.",
        metavar="HOST:PORT",
    ),
]
Prefix = Annotated[
    str,
    create_option(
        "prefix", "Prefix of the Kafka topic names and of the consumer group.", metavar="NAME"
    ),
]

# These options configure the servers.
Port = Annotated[
    int, create_option("port", "TCP port to listen on; 0 selects a free port.", min=0, max=65535)
]
Host = Annotated[
    str,
    create_option(
        "host", "Address to listen on. Any address except loopback requires both access tokens."
    ),
]
AllowHosts = Annotated[
    list[str] | None,
    create_option("allow-host", "Host name by which clients may reach this server. Repeatable."),
]
State = Annotated[
    Path | None,
    create_option(
        "state",
        "File that stores the on-air state. The default is in the user's configuration directory.",
        metavar="FILE",
    ),
]
LogFormat = Annotated[
    Literal["text", "json"], create_option("log-format", "Format of the log lines.")
]
