"""Assembles the command line, and turns errors into one-line messages.

Each command imports its dependencies when it runs, so that `--help` does not wait for them.
"""

import sys
from typing import Final

import typer

from touchline.cli import broker, data, feeds, mining, models, recordings, reports, services
from touchline.cli.interrupts import install_interrupt_handler
from touchline.operators.errors import TouchlineError

INTERRUPTED_STATUS: Final = 130  # Typer exits with this status on KeyboardInterrupt.

app = typer.Typer(
    help="Football tracking and events in, live broadcast graphics out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (services, broker, data, feeds, recordings, models, reports, mining):
    app.add_typer(module.app)


def main() -> None:
    install_interrupt_handler()
    try:
        app(prog_name="touchline")
    except SystemExit as error:
        if error.code == INTERRUPTED_STATUS:
            print("touchline: interrupted", file=sys.stderr)
        raise
    except (TouchlineError, OSError) as error:
        sys.exit(f"touchline: {' '.join(str(error).split())}")
    except ModuleNotFoundError as error:
        extra = "dask" if error.name in ("dask", "distributed") else "offline"
        sys.exit(
            f"touchline: this command requires the module {error.name}: "
            f"install Touchline with its `{extra}` extra"
        )
