"""Vectors of eight floats for numba kernels.

LLVM vectorises a loop well only when it is long, and a loop over 9 or 17 tags is not. The kernels therefore
pad each row to a multiple of `LANES` and use these operations, which LLVM maps to the host's SIMD
instructions. Arrays are C-contiguous and addressed by flat offset, with no bounds check.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
# Ten accumulators and their operands fit the sixteen registers of AVX2.
BLOCK = 10 * LANES
_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _constant(element: Any, value: float) -> Any:
    return ir.Constant(ir.VectorType(element, LANES), [element(value)] * LANES)


def _splat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _INT32(0)), empty, _constant(_INT32, 0))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _load(builder: Any, address: Any, element: Any) -> Any:
    vector = ir.VectorType(element, LANES)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=4, typ=vector)


def _store(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=4)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    vector = vectors[0].type
    suffix = "f32" if isinstance(vector.element, ir.FloatType) else "f64"
    signature = ir.FunctionType(vector, [vector] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}{suffix}")
    return builder.call(function, vectors)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _load(builder, _address(context, builder, array, *arguments), context.get_value_type(array.dtype))

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        _store(builder, _address(context, builder, array, *arguments[:2]), arguments[2])

    return types.void(array, types.intp, vector), generate


@intrinsic
def splat(_: Any, array: Any, value: Any) -> Any:
    """`value` in every lane, in the precision of `array`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _splat(builder, arguments[1])

    return Vector(array.dtype)(array, array.dtype), generate


def _lanewise(operation: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda _context, builder, _signature, vectors: operation(builder, *vectors)

    return apply


def _across_lanes(operation: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, vector: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            value = arguments[0]
            for distance in (4, 2, 1):
                partners = ir.Constant(ir.VectorType(_INT32, LANES), [lane ^ distance for lane in range(LANES)])
                value = operation(builder, value, builder.shuffle_vector(value, value, partners))
            return builder.extract_element(value, _INT32(0))

        return vector.dtype(vector), generate

    return apply


def _define_operator(symbol: Any, operation: Callable[..., Any]) -> None:
    apply = _lanewise(operation)

    @overload(symbol, jit_options={"forceinline": True})
    def _(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, Vector) and left == right else None


def _round_down(builder: Any, value: Any, floor: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", value, floor), _constant(value.type.element, 0), value)


def _round_up(builder: Any, value: Any, floor: Any) -> Any:
    is_zero = builder.fcmp_ordered("==", value, _constant(value.type.element, 0))
    return builder.select(is_zero, value, _larger(builder, floor, value))


def _exp_float32(builder: Any, exponent: Any) -> Any:
    """exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, where the Taylor series of degree 7 is exact in float32."""

    def constant(value: float) -> Any:
        return _constant(ir.FloatType(), value)

    # Adding 1.5 * 2^23 rounds to an integer and leaves that integer in the low bits.
    rounder = constant(1.5 * 2**23)
    shifted = _call(builder, "fmuladd", exponent, constant(1 / math.log(2)), rounder)
    power = builder.fsub(shifted, rounder)
    ln2_high = 355 / 512  # So few bits that its product with the power is exact.
    rest = _call(builder, "fmuladd", power, constant(-ln2_high), exponent)
    rest = _call(builder, "fmuladd", power, constant(ln2_high - math.log(2)), rest)
    series = constant(1 / math.factorial(7))
    for degree in reversed(range(7)):
        series = _call(builder, "fmuladd", series, rest, constant(1 / math.factorial(degree)))
    bits = builder.add(builder.bitcast(shifted, ir.VectorType(_INT32, LANES)), _constant(_INT32, 127))
    return builder.fmul(series, builder.bitcast(builder.shl(bits, _constant(_INT32, 23)), series.type))


def _exp_at_least(builder: Any, exponent: Any, lowest: Any) -> Any:
    element = exponent.type.element
    clamped = _larger(builder, lowest, exponent)
    value = _exp_float32(builder, clamped) if isinstance(element, ir.FloatType) else _call(builder, "exp", clamped)
    impossible = builder.fcmp_ordered("==", exponent, _constant(element, -math.inf))
    return builder.select(impossible, _constant(element, 0), value)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
maximum = _lanewise(_larger)
lane_sum = _across_lanes(ir.IRBuilder.fadd)
lane_max = _across_lanes(_larger)
round_down = _lanewise(_round_down)
"""Zero in place of values under the floor. NaN stays."""
round_up = _lanewise(_round_up)
"""The floor in place of values between it and zero. NaN stays."""
exp_at_least = _lanewise(_exp_at_least)
"""exp(max(x, lowest)) for x <= 0, but exactly zero for -inf. NaN stays."""


def _block_product(identity: float, accumulate: Callable[..., Any]) -> Any:
    """A vector times up to `BLOCK` columns of a matrix, with a branch for each width to keep sums in registers."""

    @intrinsic
    def apply(
        _: Any, out: Any, out_at: Any, vector: Any, at: Any, stride: Any, count: Any, matrix: Any, column: Any
    ) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            target = _address(context, builder, out, *arguments[0:2])
            source = _address(context, builder, vector, *arguments[2:4])
            corner = _address(context, builder, matrix, *arguments[6:8])
            step, rows, first_column = arguments[4], arguments[5], arguments[7]
            width = builder.extract_value(context.make_array(matrix)(context, builder, arguments[6]).shape, 1)
            element, index = context.get_value_type(out.dtype), width.type
            done = builder.append_basic_block()
            branches = {size: builder.append_basic_block() for size in range(LANES, BLOCK + 1, LANES)}
            switch = builder.switch(builder.sub(width, first_column), branches[BLOCK])
            for size, branch in branches.items():
                switch.add_case(index(size), branch)
                builder.position_at_end(branch)
                totals = {
                    lane: cgutils.alloca_once_value(builder, _constant(element, identity))
                    for lane in range(0, size, LANES)
                }
                with cgutils.for_range(builder, rows) as loop:
                    factor = _splat(builder, builder.load(builder.gep(source, [builder.mul(loop.index, step)])))
                    row = builder.gep(corner, [builder.mul(loop.index, width)])
                    for lane, total in totals.items():
                        entries = _load(builder, builder.gep(row, [index(lane)]), element)
                        builder.store(accumulate(builder, factor, entries, builder.load(total)), total)
                for lane, total in totals.items():
                    _store(builder, builder.gep(target, [index(lane)]), builder.load(total))
                builder.branch(done)
            builder.position_at_end(done)

        size = types.intp
        return types.void(out, size, vector, size, size, size, matrix, size), generate

    return apply


sum_product_block = _block_product(0, lambda builder, *operands: _call(builder, "fmuladd", *operands))
"""out[out_at + j] = sum over k < count of vector[at + k * stride] * matrix[k, column + j]"""
max_plus_block = _block_product(
    -math.inf, lambda builder, factor, entries, best: _larger(builder, builder.fadd(factor, entries), best)
)
"""out[out_at + j] = max over k < count of vector[at + k * stride] + matrix[k, column + j]"""
