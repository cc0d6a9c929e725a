import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.operators import simd, simd_fallback

seeds = st.integers(0, 10**6)


def pack_mask(flags):
    return sum(1 << index for index in np.flatnonzero(flags).tolist())


@pytest.fixture(scope="module", params=["compiled", "fallback"])
def kernels(request):
    """Return a floating-point and an integer kernel, built on one implementation of the vectors."""
    primitives = simd if request.param == "compiled" else simd_fallback

    def apply_float_operations(rows):
        left = primitives.load_vector(rows, (0, 1), 24)
        right = primitives.load_vector(rows, (1, 0), 24)
        prefix = primitives.load_vector(rows, (0, 0), 8)
        results = np.empty((4, 24), np.float32)
        primitives.store_vector(results, (0, 0), (left + right) * 0.1 - 2 / right)
        primitives.store_vector(results, (1, 0), primitives.select_lanes(left < right, left, 7))
        primitives.store_vector(results, (2, 0), primitives.tile_vector(prefix, 3))
        primitives.store_vector(results, (3, 0), primitives.clear_sign_bits(left))
        return results, left <= 0, left > right, primitives.extract_lane(right, 5)

    def apply_integer_operations(values):
        floats = primitives.load_vector(values, 0, 64)
        signed = primitives.bitcast_vector(floats, np.int32)
        unsigned = primitives.bitcast_vector(floats, np.uint32)
        ones = primitives.broadcast_scalar(1, 64)
        widened, narrowed = np.empty(64, np.int64), np.empty(64, np.int8)
        primitives.store_vector(widened, 0, primitives.cast_width(signed, np.int64) << 3 | ones)
        primitives.store_vector(narrowed, 0, primitives.cast_width(signed & 63, np.int8))
        first_odd_lane = primitives.count_trailing_zeros(signed & 1 != 0)
        return widened, narrowed, first_odd_lane, signed > 0, unsigned > 0

    functions = apply_float_operations, apply_integer_operations
    return [*map(numba.njit, functions)] if request.param == "compiled" else functions


@given(seed=seeds)
def test_float_operations_match_numpy_exactly(kernels, seed):
    rows = np.random.default_rng(seed).normal(size=(2, 25)).astype(np.float32)
    left, right = rows[0, 1:], rows[1, :24]
    results, non_positive_mask, greater_mask, extracted = kernels[0](rows)
    expected = [
        (left + right) * 0.1 - 2 / right,
        np.where(left < right, left, 7),
        np.tile(rows[0, :8], 3),
        np.abs(left),
    ]
    assert np.array_equal(results, expected)
    assert non_positive_mask == pack_mask(left <= 0)
    assert greater_mask == pack_mask(left > right)
    assert extracted == right[5]


@given(seed=seeds)
def test_integer_operations_match_numpy(kernels, seed):
    values = np.random.default_rng(seed).normal(size=64).astype(np.float32)
    bits = values.view(np.uint32).astype(np.int64)
    widened, narrowed, first_odd_lane, signed_mask, unsigned_mask = kernels[1](values)
    assert np.array_equal(widened, bits << 3 | 1)
    assert np.array_equal(narrowed, bits & 63)
    assert first_odd_lane == np.argmax(bits & 1)
    assert int(signed_mask) % 2**64 == pack_mask(values > 0)
    assert int(unsigned_mask) % 2**64 == pack_mask(values != 0)


def test_min_and_max_apply_to_each_lane():
    @numba.njit
    def clip_minimum(rows):
        left, right = simd.load_vector(rows, (0, 0), 24), simd.load_vector(rows, (1, 0), 24)
        simd.store_vector(rows, (0, 0), max(min(left, right), -0.5))

    rows = np.random.default_rng(0).normal(size=(2, 24)).astype(np.float32)
    expected = rows.min(axis=0).clip(-0.5)
    clip_minimum(rows)
    assert np.array_equal(rows[0], expected)


def test_fallback_min_raises_instead_of_returning_a_whole_operand():
    with pytest.raises(TypeError, match="select_lanes"):
        min(simd_fallback.broadcast_scalar(1.0, 8), simd_fallback.broadcast_scalar(2.0, 8))
