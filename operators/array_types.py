"""Type aliases for NumPy arrays, which can be imported without numba."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
ComplexArray = NDArray[np.complex128]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
RecordArray = NDArray[np.void]
