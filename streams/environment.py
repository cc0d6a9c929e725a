"""Reads secrets from the environment or a file, since any local user can read a command line."""

import os
from collections.abc import Callable
from pathlib import Path


def read_secret(name: str) -> str:
    """Return the content of the file at TOUCHLINE_{name}_FILE, else TOUCHLINE_{name}, else ''."""
    return build_secret_reader(name)()


def build_secret_reader(name: str) -> Callable[[], str]:
    """Return a function that gives the secret `name`, reading its file again at every call."""
    if path := os.environ.get(f"TOUCHLINE_{name}_FILE"):
        return lambda: Path(path).read_text("utf-8").rstrip("\r\n")
    value = os.environ.get(f"TOUCHLINE_{name}", "")
    return lambda: value
