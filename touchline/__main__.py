"""Runs the command line as `python -m touchline`."""

from touchline.cli import main

main()
