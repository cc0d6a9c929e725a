"""Touchline turns football tracking and event data into analyses and live broadcast graphics.

The public names are declared once, in `__init__.pyi`, where type checkers read them. Each is
imported on first use, so that the command line starts without loading NumPy or numba.
"""

import ast
from importlib import import_module
from pathlib import Path


def _read_stub_imports() -> dict[str, str]:
    """Return the module of each name that the stub imports."""
    stub = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
    return {
        alias.name: statement.module
        for statement in stub.body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }


_MODULE_BY_NAME = _read_stub_imports()
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'touchline' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_MODULE_BY_NAME[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
