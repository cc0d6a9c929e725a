"""The division of the pitch into rectangular cells."""

from functools import lru_cache
from typing import Final, NamedTuple

from touchline.operators.errors import InputError

MIN_CELL_M: Final = 0.1
MAX_CELL_M: Final = 5.0
MAX_EXTENT_M: Final = 150.0


class Grid(NamedTuple):
    """Columns ascend in x and rows in y. Cell [0, 0] is centred on (first_x_m, first_y_m)."""

    length_m: float
    width_m: float
    columns: int
    rows: int
    cell_x_m: float
    cell_y_m: float
    first_x_m: float
    first_y_m: float


@lru_cache(maxsize=64)
def build_grid(length_m: float, width_m: float, cell_m: float = 1.0) -> Grid:
    """Return the grid that covers the pitch exactly, with cells as near to `cell_m` as possible."""
    if not MIN_CELL_M <= cell_m <= MAX_CELL_M:
        raise InputError(f"a cell must be {MIN_CELL_M} to {MAX_CELL_M} m wide, not {cell_m}")
    if not (cell_m <= length_m <= MAX_EXTENT_M and cell_m <= width_m <= MAX_EXTENT_M):
        raise InputError(
            f"each side of the pitch must be {cell_m} to {MAX_EXTENT_M} m, "
            f"not {length_m} by {width_m}"
        )
    column_count, row_count = round(length_m / cell_m), round(width_m / cell_m)
    cell_x_m, cell_y_m = length_m / column_count, width_m / row_count
    return Grid(
        length_m=float(length_m),
        width_m=float(width_m),
        columns=column_count,
        rows=row_count,
        cell_x_m=cell_x_m,
        cell_y_m=cell_y_m,
        first_x_m=(cell_x_m - length_m) / 2,
        first_y_m=(cell_y_m - width_m) / 2,
    )
