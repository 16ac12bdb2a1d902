"""A native vector of float32, or eight float64, as a Numba type, for loops that LLVM would not vectorise.

Vectors take + − * / with each other and with scalars. Every operation works lane by lane and rounds
once, so a lane's result does not depend on its neighbours or on the vector width.
Loads and stores check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import part
from .limits import LIMIT
from .structs import intrinsic
from .target import CACHE_LINE, LANES

DOUBLES = 8  # in a vector of float64, on any processor
RAMP = 8  # integers that `ramp` stores at once
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_LN2 = math.log(2)

Vector = Any  # in annotations: values of this type exist only inside compiled code


class _VectorType(types.Type):
    def __init__(self, scalar: types.Float, held: ir.VectorType) -> None:
        self.scalar, self.held = scalar, held
        super().__init__(f"{scalar}x{held.count}")


_vector = _VectorType(types.float32, FLOATS)
_VECTORS = {
    types.float32: _vector,
    types.float64: _VectorType(types.float64, ir.VectorType(ir.DoubleType(), DOUBLES)),
}


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, numba_type.held)


def emit_splat(builder: ir.IRBuilder, scalar: ir.Value, held: ir.VectorType = FLOATS) -> ir.Value:
    first = builder.insert_element(held(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), held.count)(None))


def emit_load(
    builder: ir.IRBuilder, floats: ir.Value, index: ir.Value, held: ir.VectorType = FLOATS
) -> ir.Value:
    return builder.load(builder.bitcast(builder.gep(floats, [index]), held.as_pointer()), align=4)


def emit_store(builder: ir.IRBuilder, floats: ir.Value, index: ir.Value, value: ir.Value) -> None:
    builder.store(value, builder.bitcast(builder.gep(floats, [index]), value.type.as_pointer()), align=4)


def emit_maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def emit_barrier(builder: ir.IRBuilder) -> None:
    """No instruction, but LLVM moves no load or store across it, and leaves a loop that holds it as it is."""
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)


def emit_prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    """A hint to bring data into every cache. It changes nothing, and may point past an array."""
    pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, pointer), number(0), number(3), number(1)])


def emit_call(builder: ir.IRBuilder, name: str, *arguments: ir.Value) -> ir.Value:
    """A call to one of LLVM's own functions of vectors."""
    kind = ir.FunctionType(FLOATS, [FLOATS] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments)


def _lowering(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    """Code generation for `emit(builder, *vectors)`, with scalar arguments spread over the lanes."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        made = signature.return_type
        vectors = [
            value
            if kind == made
            else emit_splat(builder, context.cast(builder, value, kind, made.scalar), made.held)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _unary(emit: Callable[..., ir.Value]) -> Any:
    return intrinsic(lambda _, a: (_vector(a), _lowering(emit)))


def _binary(emit: Callable[..., ir.Value]) -> Any:
    return intrinsic(lambda _, a, b: (_vector(a, b), _lowering(emit)))


def _define_operator(symbol: Callable[..., Any], emit: Callable[..., ir.Value]) -> None:
    type_callable(symbol)(
        lambda _: lambda a, b: next((v for v in (a, b) if isinstance(v, _VectorType)), None)
    )
    for operands in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(symbol, *operands)(_lowering(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _emit_exponent(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    biased = builder.lshr(builder.bitcast(x, _INTEGERS), _INTEGERS(23))
    return builder.sitofp(builder.sub(biased, _INTEGERS(127)), FLOATS)


def _emit_power_of_two(builder: ir.IRBuilder, n: ir.Value) -> ir.Value:
    biased = builder.add(builder.fptosi(n, _INTEGERS), _INTEGERS(127))
    return builder.bitcast(builder.shl(biased, _INTEGERS(23)), FLOATS)


splat = _unary(lambda _, x: x)
sqrt = _unary(lambda builder, x: emit_call(builder, "sqrt", x))
maximum = _binary(emit_maximum)
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
less = _binary(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), FLOATS(1.0), FLOATS(0.0))
)
_copysign = _binary(lambda builder, a, b: emit_call(builder, "copysign", a, b))
_nan_to_zero = _unary(lambda builder, x: builder.select(builder.fcmp_ordered("==", x, x), x, FLOATS(0.0)))
_exponent = _unary(_emit_exponent)  # ⌊log2 x⌋ of a positive normal number
_power_of_two = _unary(_emit_power_of_two)  # of a whole number from −126 to 127


def _is_floats(array: types.Type) -> bool:
    return isinstance(array, types.Array) and array.dtype in _VECTORS and array.layout == "C"


@intrinsic
def load(_: Any, array: types.Array, index: types.Type) -> Any:
    """The vector that starts `index` floats into a C-contiguous array of any shape."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        floats = context.make_array(array)(context, builder, values[0]).data
        return emit_load(builder, floats, values[1], signature.return_type.held)

    return (_VECTORS[array.dtype](array, types.intp), lower) if _is_floats(array) else None


@intrinsic
def store(_: Any, array: types.Array, index: types.Type, value: types.Type) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        emit_store(builder, context.make_array(array)(context, builder, values[0]).data, *values[1:])

    return (types.void(array, types.intp, _VECTORS[array.dtype]), lower) if _is_floats(array) else None


@intrinsic
def barrier(_: Any) -> Any:
    return types.void(), lambda context, builder, signature, values: emit_barrier(builder)


@intrinsic
def copy(_: Any, source: Any, start: Any, target: Any, at: Any, count: Any) -> Any:
    """Copy `count` floats between C-contiguous arrays, from index `start` to index `at`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        read = builder.gep(context.make_array(source)(context, builder, values[0]).data, [values[1]])
        write = builder.gep(context.make_array(target)(context, builder, values[2]).data, [values[3]])
        cgutils.raw_memcpy(builder, write, read, values[4], 4)

    signature = types.void(source, types.intp, target, types.intp, types.intp)
    return (signature, lower) if _is_floats(source) and _is_floats(target) else None


@intrinsic
def gather(_: Any, source: Any, start: Any, stride: Any, target: Any, at: Any, count: Any) -> Any:
    """Like `copy`, of floats that are `stride` apart in the source."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        read = builder.gep(context.make_array(source)(context, builder, values[0]).data, [values[1]])
        write = builder.gep(context.make_array(target)(context, builder, values[3]).data, [values[4]])
        with cgutils.for_range(builder, values[5]) as loop:
            value = builder.load(builder.gep(read, [builder.mul(loop.index, values[2])]))
            builder.store(value, builder.gep(write, [loop.index]))
            emit_barrier(builder)  # the processor's own gather instructions are slower than this loop

    signature = types.void(source, types.intp, types.intp, target, types.intp, types.intp)
    return (signature, lower) if _is_floats(source) and _is_floats(target) else None


@intrinsic
def prefetch(_: Any, array: Any, start: Any, count: Any) -> Any:
    """Ask for `count` floats from `start` on, without waiting for them."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        first = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        index = values[2].type
        with cgutils.for_range_slice(builder, index(0), values[2], index(CACHE_LINE)) as (at, _):
            emit_prefetch(builder, builder.gep(first, [at]))
            emit_barrier(builder)

    return types.void(array, types.intp, types.intp), lower


@intrinsic
def ramp(_: Any, integers: Any, at: Any, first: Any, step: Any, count: Any) -> Any:
    """Store first, first + step and so on from `at`: `count` of them, rounded up to a multiple of RAMP."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        write = builder.gep(context.make_array(integers)(context, builder, values[0]).data, [values[1]])
        index = values[1].type
        held = ir.VectorType(index, RAMP)
        firsts, steps = (emit_splat(builder, value, held) for value in values[2:4])
        with cgutils.for_range_slice(builder, index(0), values[4], index(RAMP)) as (done, _):
            numbers = builder.add(emit_splat(builder, done, held), held(list(range(RAMP))))
            emit_store(builder, write, done, builder.add(firsts, builder.mul(numbers, steps)))
            emit_barrier(builder)

    return types.void(integers, *[types.intp] * 4), lower


@part
def tame(x: Vector) -> Vector:
    """The rule of limits.py."""
    return minimum(maximum(_nan_to_zero(x), -LIMIT), LIMIT)


@part
def log(x: Vector) -> Vector:
    """For positive normal x = 2ⁿ m with m within √2 of 1: ln m = 2 atanh z, z = (m − 1) / (m + 1).

    |z| < 0.172, so five terms of the series leave an error below 1e-9.
    """
    n = _exponent(x * math.sqrt(2.0))
    m = x * _power_of_two(0.0 - n)
    z = (m - 1.0) / (m + 1.0)
    s = z * z
    return n * _LN2 + z * (2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9)))))


@part
def exp(x: Vector) -> Vector:
    """For x = n ln 2 + r with |r| < 0.35: 2ⁿ times the series of eʳ. x is clipped to ±80."""
    x = minimum(maximum(x, -80.0), 80.0)
    n = (x * (1 / _LN2) + 12582912.0) - 12582912.0  # adding 1.5 · 2²³ rounds to a whole number
    r = x - n * _LN2
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(n)


@part
def asinh(x: Vector) -> Vector:
    return _copysign(log(_copysign(x, 1.0) + sqrt(x * x + 1.0)), x)
