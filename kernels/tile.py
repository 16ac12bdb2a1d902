"""The register-blocked heart of every layer, written as LLVM instructions so that it stays in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .simd import emit_call, emit_load, emit_maximum, emit_splat, emit_store, intrinsic
from .target import LANES


def make_tile(pixels: int, vectors: int) -> Any:
    """A function for kernels that computes `pixels` pixels × `vectors` vectors of output channels.

    tile(floats, tables, pixel, taps, depth, weights, channel) reads, at `tables[pixel]`, one triple
    (source, prior, target) for each pixel and, at `tables[taps]`, `depth` offsets. `floats[weights]`
    holds one panel for each vector: its bias, then its weight for each tap. For each pixel and vector,

        total = bias + Σ floats[source + tap] · weight
        floats[target + channel] = max(total, floats[prior + channel])

    `prior` is the target itself, which makes a max pool, or for the first pixel of a pool a constant
    floor: 0 makes a ReLU, and −∞ nothing. The sum runs in tap order whatever the tile's shape, so all
    shapes give the same bits.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        floats, tables = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:2], values[:2], strict=True)
        )
        pixel, taps, depth, weights, channel = values[2:]
        index = depth.type

        def entry(start: ir.Value, offset: ir.Value) -> ir.Value:
            return builder.sext(builder.load(builder.gep(tables, [builder.add(start, offset)])), index)

        def address(m: int, field: int) -> ir.Value:
            return builder.gep(floats, [entry(pixel, index(3 * m + field))])

        panel_size = builder.mul(builder.add(depth, index(1)), index(LANES))
        panels = [
            builder.gep(floats, [builder.add(weights, builder.mul(panel_size, index(n)))])
            for n in range(vectors)
        ]
        sources = [address(m, 0) for m in range(pixels)]
        biases = [emit_load(builder, panel, index(0)) for panel in panels]
        totals = [[cgutils.alloca_once_value(builder, bias) for bias in biases] for _ in sources]

        with cgutils.for_range(builder, depth) as loop:
            tap = entry(taps, loop.index)
            row = builder.mul(builder.add(loop.index, index(1)), index(LANES))
            tap_weights = [emit_load(builder, panel, row) for panel in panels]
            for source, pixel_totals in zip(sources, totals, strict=True):
                x = emit_splat(builder, builder.load(builder.gep(source, [tap])))
                for weight, total in zip(tap_weights, pixel_totals, strict=True):
                    builder.store(emit_call(builder, "fmuladd", x, weight, builder.load(total)), total)
            # An empty barrier stops LLVM from unrolling the loop and spilling the totals.
            builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)

        for m, pixel_totals in enumerate(totals):
            prior, target = address(m, 1), address(m, 2)
            for n, total in enumerate(pixel_totals):
                at = builder.add(channel, index(n * LANES))
                best = emit_maximum(builder, emit_load(builder, prior, at), builder.load(total))
                emit_store(builder, target, at, best)

    @intrinsic
    def tile(
        _: Any, floats: Any, tables: Any, pixel: Any, taps: Any, depth: Any, weights: Any, channel: Any
    ) -> Any:
        return types.void(floats, tables, *[types.intp] * 5), lower

    return tile
