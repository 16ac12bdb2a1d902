"""The register-blocked heart of every layer, written as LLVM instructions so that it stays in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .simd import emit_barrier, emit_call, emit_load, emit_maximum, emit_prefetch, emit_splat, emit_store
from .structs import Record, intrinsic
from .target import CACHE_LINE, LANES, TARGET

WIDEST = 3  # vectors of output channels in a tile
# The most pixels, by the number of vectors. A tile's totals, one tap's weights and one sample must fit the
# vector registers together, and its pixels' addresses the others.
TALLEST = (0, *(min(9, (TARGET.registers - 1) // vectors - 1) for vectors in range(1, WIDEST + 1)))

# The fields of a pixel. Each is an offset in the float array, and one source follows for each kernel column.
START, PRIOR, TARGET_AT, SOURCES = range(4)

_AHEAD = 512  # floats; asking for weights this early takes a tenth off the actuator paper's network


class Strip(Record):
    """One height of a convolution's output, for up to three vectors of its channels."""

    taps: int
    depth: int
    weights: int
    column_pitch: int
    tap_pitch: int
    start: int
    prior_field: int
    target: int
    vectors: int


@intrinsic
def tile(
    _: Any,
    floats: Any,
    tables: Any,
    pixel: Any,
    pitch: Any,
    kernel: Any,
    strip: Any,
    pixels: Any,
    vectors: Any,
) -> Any:
    """Compute `pixels` pixels × `vectors` vectors of output channels of a strip (see layers.py).

    Field f of pixel m is `tables[pixel + m + f · pitch]`, and the strip's `depth` taps are offsets too:

        total = floats[START + strip.start] + Σ floats[source + tap] · weight     over sources, then taps
        floats[TARGET_AT + strip.target] = max(total, floats[strip.prior_field + strip.target])

    The prior is the target itself, which makes a max pool, or for the first pixel of a pool a constant
    floor: 0 makes a ReLU, and −∞ nothing. The sum runs in one order whatever the tile's shape, so all
    shapes give the same bits.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        arrays = [context.make_array(signature.args[i])(context, builder, values[i]).data for i in (0, 1)]
        fields = [
            context.get_getattr(strip, name)(context, builder, strip, values[5], name)
            for name in Strip.FIELDS[:-1]
        ]
        index = values[2].type
        done = builder.append_basic_block()
        shapes = builder.switch(builder.add(builder.mul(values[6], index(WIDEST)), values[7]), done)
        for width in range(1, WIDEST + 1):
            for height in range(1, TALLEST[width] + 1):
                block = builder.append_basic_block()
                shapes.add_case(index(height * WIDEST + width), block)
                builder.position_at_end(block)
                _emit(builder, height, width, *arrays, *values[2:5], *fields)
                builder.branch(done)
        builder.position_at_end(done)

    return types.void(floats, tables, *[types.intp] * 3, strip, types.intp, types.intp), lower


def _emit(builder: ir.IRBuilder, pixels: int, vectors: int, *values: ir.Value) -> None:
    floats, tables, pixel, pitch, kernel, taps, depth, weights = values[:8]
    column_pitch, tap_pitch, start, prior, target = values[8:]
    index = pixel.type
    lanes = [index(n * LANES) for n in range(vectors)]

    def addresses(field: ir.Value, offset: ir.Value) -> list[ir.Value]:
        entries = builder.gep(tables, [builder.add(pixel, builder.mul(field, pitch))])
        origin = builder.gep(floats, [offset])
        return [builder.gep(origin, [builder.load(builder.gep(entries, [index(m)]))]) for m in range(pixels)]

    totals = [
        [cgutils.alloca_once_value(builder, emit_load(builder, address, lane)) for lane in lanes]
        for address in addresses(index(START), start)
    ]
    with cgutils.for_range(builder, kernel) as column:
        sources = addresses(builder.add(column.index, index(SOURCES)), index(0))
        panel = builder.gep(floats, [builder.add(weights, builder.mul(column.index, column_pitch))])
        with cgutils.for_range(builder, depth) as loop:
            tap = builder.load(builder.gep(tables, [builder.add(taps, loop.index)]))
            row = builder.gep(panel, [builder.mul(loop.index, tap_pitch)])
            if pixels == 1:  # each weight is used once, so the tile runs at the speed of memory
                for ahead in range(_AHEAD, _AHEAD + vectors * LANES, CACHE_LINE):
                    emit_prefetch(builder, builder.gep(row, [index(ahead)]))
            tap_weights = [emit_load(builder, row, lane) for lane in lanes]
            for source, pixel_totals in zip(sources, totals, strict=True):
                x = emit_splat(builder, builder.load(builder.gep(source, [tap])))
                for weight, total in zip(tap_weights, pixel_totals, strict=True):
                    builder.store(emit_call(builder, "fmuladd", x, weight, builder.load(total)), total)
            emit_barrier(builder)  # unrolled, the loop would spill the totals

    ends = zip(totals, addresses(prior, target), addresses(index(TARGET_AT), target), strict=True)
    for pixel_totals, before, after in ends:
        for lane, total in zip(lanes, pixel_totals, strict=True):
            best = emit_maximum(builder, emit_load(builder, before, lane), builder.load(total))
            emit_store(builder, after, lane, best)
