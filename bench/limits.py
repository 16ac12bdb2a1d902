"""What no contender could beat on this machine."""

import math
import time
import timeit
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from ..edge.backends.device import Device
from ..kernels.launch import Launch
from ..kernels.network import Network
from ..kernels.shapes import convolved, pooled
from ..kernels.simd import emit_call, emit_load, emit_store, intrinsic
from ..kernels.target import LANES, TARGET

CHAINS = TARGET.registers - 4  # independent sums: enough to hide the instruction's latency, and none spills
_STEPS = 200_000
_NOTHING = Launch('extern "C" __global__ void nothing() {}', "nothing", 1, ())


@intrinsic
def _chains(_: Any, floats: Any, steps: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        data = context.make_array(floats)(context, builder, values[0]).data
        places = [values[1].type(i * LANES) for i in range(CHAINS + 2)]
        a, b, *starts = (emit_load(builder, data, place) for place in places)
        totals = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range(builder, values[1]):
            for total in totals:
                builder.store(emit_call(builder, "fmuladd", builder.load(total), a, b), total)
        for place, total in zip(places[2:], totals, strict=True):
            emit_store(builder, data, place, builder.load(total))

    return numba.void(floats, numba.intp), lower


@numba.njit
def multiply_add(vectors: np.ndarray, steps: int) -> None:
    """x ← x a + b, `steps` times and all in registers, where `vectors` are a, b and then CHAINS of x."""
    _chains(vectors, steps)


def peak_multiply_adds() -> float:
    """In a second, on one core, at best."""
    vectors = np.full((CHAINS + 2, LANES), 0.5, np.float32)
    return (
        _STEPS
        * CHAINS
        * LANES
        / min(timeit.repeat(lambda: multiply_add(vectors, _STEPS), number=1, repeat=100))
    )


def multiply_adds(network: Network) -> int:
    """Of one row, computed plainly."""
    total = sum(dense.weight.size for dense in network.head)
    for branch in network.branches:
        shape = branch.shape
        for conv in branch.convs:
            total += conv.weight.size * math.prod(convolved(shape, conv)[1:])
            shape = pooled(shape, conv)
    return total


def empty_graph_us(calls: int = 2000) -> float:
    """To launch a graph of one kernel that does nothing, and wait for it, as the GPU backends do theirs."""
    device, times = Device(), []
    device.launch([_NOTHING])
    replay = device.capture(lambda: device.launch([_NOTHING]))
    for _ in range(calls):
        started = time.perf_counter()
        replay()
        times.append(time.perf_counter() - started)
    return round(1e6 * float(np.median(times)), 1)
