"""Explicit SIMD vectors, for kernels whose loops the compiler does not vectorise well.

A vector holds a fixed number of lanes, at most 64, of one numeric type, and stays in registers.
Arithmetic is applied lane by lane, and a scalar operand is cast to the lane type and broadcast.
A comparison returns a mask: an integer with one bit for each lane. Every operation is exact IEEE
arithmetic, so results do not depend on the processor's vector width.

The primitives can be called only from a kernel, and their lane counts must be compile-time
constants. They do not check array bounds.

Each primitive is a numba intrinsic: it is defined on the types of its arguments, returns a
signature and a function that emits LLVM instructions, and is called with values.
"""

import operator
from collections.abc import Callable
from typing import Any, Final

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from touchline.operators import simd_fallback

Vector = Any
_Lowering = tuple[Any, Callable[..., Any]]
_INT32: Final = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lane_count: int) -> None:
        self.dtype = dtype
        self.lane_count = lane_count
        super().__init__(f"vector({lane_count} x {dtype})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane_type = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane_type, vector.lane_count))


register_model(VectorType)(_VectorModel)


def _define_intrinsic(definition: Callable[..., _Lowering | None]) -> Callable[..., Vector]:
    primitive: Callable[..., Vector]
    if config.DISABLE_JIT:
        primitive = getattr(simd_fallback, definition.__name__)
    else:
        primitive = intrinsic(prefer_literal=True)(definition)
    return primitive


@_define_intrinsic
def load_vector(_: Any, array: Any, index: Any, lane_count: Any) -> _Lowering | None:
    """Read `lane_count` elements of a C-contiguous array, starting at `array[index]`."""
    if array.layout != "C":
        return None
    vector = VectorType(array.dtype, lane_count.literal_value)

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, signature, values, vector), align=1)

    return vector(array, index, lane_count), emit_code


@_define_intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> _Lowering | None:
    """Write `vector` to a C-contiguous array of its lane type, starting at `array[index]`."""
    if array.layout != "C" or array.dtype != vector.dtype:
        return None

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _emit_pointer(context, builder, signature, values, vector)
        builder.store(values[2], pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, index, vector), emit_code


@_define_intrinsic
def broadcast_scalar(_: Any, scalar: Any, lane_count: Any) -> _Lowering:
    """Return a vector with `scalar` in each of its `lane_count` lanes."""
    vector = VectorType(types.unliteral(scalar), lane_count.literal_value)

    def emit_code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _emit_broadcast(context, builder, values[0], scalar, vector)

    return vector(scalar, lane_count), emit_code


@_define_intrinsic
def tile_vector(_: Any, vector: Any, repeat_count: Any) -> _Lowering:
    """Concatenate `repeat_count` copies of `vector`."""
    lane_indices = [*range(vector.lane_count)] * repeat_count.literal_value

    def emit_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _emit_shuffle(builder, values[0], lane_indices)

    return VectorType(vector.dtype, len(lane_indices))(vector, repeat_count), emit_code


@_define_intrinsic
def select_lanes(_: Any, mask: Any, if_set: Any, if_clear: Any) -> _Lowering:
    """Take each lane from `if_set` where its bit of `mask` is set, and else from `if_clear`."""
    vector = _find_vector_type(if_set, if_clear)

    def emit_code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lane_bits = builder.trunc(values[0], ir.IntType(vector.lane_count))
        return builder.select(
            builder.bitcast(lane_bits, ir.VectorType(ir.IntType(1), vector.lane_count)),
            _emit_broadcast(context, builder, values[1], if_set, vector),
            _emit_broadcast(context, builder, values[2], if_clear, vector),
        )

    return vector(types.int64, if_set, if_clear), emit_code


@_define_intrinsic
def bitcast_vector(_: Any, vector: Any, dtype: Any) -> _Lowering:
    """Reinterpret the bits of each lane as `dtype`, which must have the same width."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return VectorType(dtype.instance_type, vector.lane_count)(vector, dtype), emit_code


@_define_intrinsic
def cast_width(_: Any, vector: Any, dtype: Any) -> _Lowering:
    """Zero-extend or truncate integer lanes to `dtype`."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_wider = dtype.instance_type.bitwidth > vector.dtype.bitwidth
        emit_cast = builder.zext if is_wider else builder.trunc
        return emit_cast(values[0], context.get_value_type(signature.return_type))

    return VectorType(dtype.instance_type, vector.lane_count)(vector, dtype), emit_code


@_define_intrinsic
def clear_sign_bits(_: Any, vector: Any) -> _Lowering:
    """Return the absolute value of each floating-point lane."""

    def emit_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bit_width = vector.dtype.bitwidth
        integer_type = ir.VectorType(ir.IntType(bit_width), vector.lane_count)
        magnitude_bits = integer_type([2 ** (bit_width - 1) - 1] * vector.lane_count)
        magnitudes = builder.and_(builder.bitcast(values[0], integer_type), magnitude_bits)
        return builder.bitcast(magnitudes, values[0].type)

    return vector(vector), emit_code


@_define_intrinsic
def extract_lane(_: Any, vector: Any, index: Any) -> _Lowering:
    def emit_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.dtype(vector, types.int64), emit_code


@_define_intrinsic
def count_trailing_zeros(_: Any, mask: Any) -> _Lowering:
    """Return the index of the lowest set bit of `mask`, or 64 if no bit is set."""

    def emit_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), emit_code


def _find_vector_type(*operand_types: Any) -> Any:
    return next((operand for operand in operand_types if isinstance(operand, VectorType)), None)


def _emit_pointer(
    context: Any, builder: Any, signature: Any, values: Any, vector: VectorType
) -> Any:
    """Emit the address of `array[index]`, which are the first two arguments, as a vector's."""
    array, index = signature.args[:2]
    if isinstance(index, types.BaseTuple):
        typed_indices = [*zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)]
    else:
        typed_indices = [(values[1], index)]
    indices = [
        context.cast(builder, value, value_type, types.intp) for value, value_type in typed_indices
    ]
    array_struct = context.make_array(array)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array, array_struct, indices)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _emit_broadcast(
    context: Any, builder: Any, value: Any, value_type: Any, vector: VectorType
) -> Any:
    """Convert a scalar `value` to the type `vector`. A vector is returned unchanged."""
    if isinstance(value_type, VectorType):
        return value
    scalar = context.cast(builder, value, value_type, vector.dtype)
    first_lane = builder.insert_element(context.get_value_type(vector)(None), scalar, _INT32(0))
    return _emit_shuffle(builder, first_lane, [0] * vector.lane_count)


def _emit_shuffle(builder: Any, value: Any, lane_indices: list[int]) -> Any:
    index_vector = ir.VectorType(_INT32, len(lane_indices))(lane_indices)
    return builder.shuffle_vector(value, value, index_vector)


def _emit_comparison(builder: Any, symbol: str, dtype: Any, operands: list[Any]) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(symbol, *operands)
    if dtype.signed:
        return builder.icmp_signed(symbol, *operands)
    return builder.icmp_unsigned(symbol, *operands)


def _register_operator(
    function: Any, emit_operation: Callable[..., Any], *, returns_mask: bool = False
) -> None:
    """Overload the binary `function` by `emit_operation(builder, vector_type, operands)`."""

    # numba inspects this signature, and does not accept annotations in it.
    def infer_result_type(left, right):  # type: ignore[no-untyped-def]
        vector = _find_vector_type(left, right)
        return types.int64 if vector and returns_mask else vector

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _find_vector_type(*signature.args)
        operands = [
            _emit_broadcast(context, builder, value, value_type, vector)
            for value, value_type in zip(values, signature.args, strict=True)
        ]
        return emit_operation(builder, vector, operands)

    type_callable(function)(lambda _: infer_result_type)
    lower_builtin(function, VectorType, VectorType)(emit_code)
    lower_builtin(function, VectorType, types.Number)(emit_code)
    lower_builtin(function, types.Number, VectorType)(emit_code)


def _register_arithmetic(function: Any, *, for_floats: str = "", for_integers: str = "") -> None:
    """Overload `function` by the named methods of llvmlite's instruction builder."""

    def emit_operation(builder: Any, vector: VectorType, operands: list[Any]) -> Any:
        instruction = for_floats if isinstance(vector.dtype, types.Float) else for_integers
        return getattr(builder, instruction)(*operands)

    _register_operator(function, emit_operation)


def _register_comparison(function: Any, symbol: str) -> None:
    def emit_operation(builder: Any, vector: VectorType, operands: list[Any]) -> Any:
        flags = _emit_comparison(builder, symbol, vector.dtype, operands)
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.lane_count)), ir.IntType(64))

    _register_operator(function, emit_operation, returns_mask=True)


def _register_extremum(function: Any, symbol: str) -> None:
    """Overload `min` or `max` as one instruction, which returns its second operand on NaN."""

    def emit_operation(builder: Any, vector: VectorType, operands: list[Any]) -> Any:
        return builder.select(_emit_comparison(builder, symbol, vector.dtype, operands), *operands)

    _register_operator(function, emit_operation)


_register_arithmetic(operator.add, for_floats="fadd", for_integers="add")
_register_arithmetic(operator.sub, for_floats="fsub", for_integers="sub")
_register_arithmetic(operator.mul, for_floats="fmul", for_integers="mul")
_register_arithmetic(operator.truediv, for_floats="fdiv")
_register_arithmetic(operator.and_, for_integers="and_")
_register_arithmetic(operator.or_, for_integers="or_")
_register_arithmetic(operator.lshift, for_integers="shl")
_register_comparison(operator.lt, "<")
_register_comparison(operator.le, "<=")
_register_comparison(operator.gt, ">")
_register_comparison(operator.ne, "!=")
_register_extremum(min, "<")
_register_extremum(max, ">")
