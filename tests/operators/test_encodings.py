import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.operators.encodings import FixedPointArray, ScaledNumber


@given(st.lists(st.tuples(st.floats(), st.floats(-400, 400)), max_size=5))
def test_fixed_point_array_rounds_each_column_or_gives_nan(rows):
    encoding = FixedPointArray(1, 100)
    expected = [
        [
            round(value * scale) / scale if abs(value * scale) < 32767 else math.nan
            for value, scale in zip(row, (1, 100), strict=True)
        ]
        for row in rows
    ]
    unpacked = encoding.unpack(encoding.pack(rows))
    np.testing.assert_array_equal(unpacked, np.reshape(expected, (-1, 2)))


@pytest.mark.parametrize(
    ("value", "expected"), [(0.12345, 0.12), (0, 0), (None, None), (math.nan, None)]
)
def test_scaled_number_tells_zero_from_unknown(value, expected):
    encoding = ScaledNumber(100)
    assert encoding.unpack(encoding.pack(value)) == expected
