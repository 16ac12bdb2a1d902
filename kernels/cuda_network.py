"""The records, weights, buffers and launches of layers.cu, which is compiled for each network."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cuda_encoders import CudaInputs
from .cuda_layer import shares, whole
from .cuda_stages import SHARED_FLOATS, Stage, cut, row_floats
from .launch import Launch, Memory, cuda_source
from .network import Branch, Conv, Network
from .shapes import check_network, features

MOST_ROWS = 1024
_MOST_FLOATS = 1 << 26  # between the stages; a network with huge activations gets fewer rows
_FEW_WEIGHTS = 64_000  # dense layers with more than this take 8 rows at once, not 4, to fetch them less often
_SPILLING_BLOCKS = 32


class _Array(NamedTuple):
    """As in layers.cu."""

    at: int = 0
    row: int = 0
    offset: int = 0


class _Step(NamedTuple):
    """A stage, with its `source` and `ending` as layers.cu names them."""

    stage: Stage
    source: int | str
    work: int
    reads: _Array
    ending: str
    writes: _Array

    @property
    def floats(self) -> int:
        return whole(self.stage.floats + self.work, 4)

    @property
    def rows(self) -> int:
        return self.stage.out.width if self.stage.dense else 1


class CudaNetwork:
    """Takes a batch of at most `capacity` rows from an encoder's inputs to probabilities.

    Unless it `classifies`, it stops before the dense layers and leaves each branch's features apart, with the
    batch first, at the device addresses `outputs`.
    """

    def __init__(self, memory: Memory, inputs: CudaInputs, network: Network, classifies: bool = True) -> None:
        check_network(network)
        self._inputs, self._row = inputs, 0
        sizes = [features(branch) for branch in network.branches]
        if classifies:
            joined = self._reserve(row_floats(sum(sizes)))
            ends = [joined._replace(offset=at) for at in itertools.accumulate(sizes[:-1], initial=0)]
        else:
            ends = [self._reserve(size) for size in sizes]
        chains = map(self._branch, network.branches, ends)
        levels = [list(filter(None, level)) for level in itertools.zip_longest(*chains)]
        self._levels = {f"convolutions_{number}": level for number, level in enumerate(levels, 1)}
        head = self._head(network, joined, sum(sizes)) if classifies else []
        self._levels |= {f"dense_{number}": [step] for number, step in enumerate(head, 1)}

        self.capacity = min(MOST_ROWS, max(8, 2 ** int(math.log2(_MOST_FLOATS / self._row))))
        steps = list(itertools.chain(*self._levels.values()))
        spill = max((step.floats for step in steps if step.floats > SHARED_FLOATS), default=0)
        weights, self._source = self._compose(steps, spill)
        arrays = memory.upload(np.zeros(self.capacity * self._row, np.float32))  # padding must be finite
        spilled = memory.allocate(_SPILLING_BLOCKS * spill) if spill else 0
        self._buffers = memory.upload(weights), arrays, spilled
        self.outputs = [arrays + 4 * self.capacity * end.at for end in ends]

    def launches(self, counts: int, windows: int, results: int, rows: int) -> list[Launch]:
        """For a batch of at most `rows`. `results` may be pinned host memory, and holds `capacity` rows."""
        launches = []
        for name, level in self._levels.items():
            blocks = sum(shares(rows, step.rows) * step.stage.parts for step in level)
            if any(step.floats > SHARED_FLOATS for step in level):
                blocks = min(blocks, _SPILLING_BLOCKS)
            launches.append(Launch(self._source, name, blocks, (counts, windows, *self._buffers, results)))
        return launches

    def _reserve(self, floats: int) -> _Array:
        self._row += row_floats(floats)
        return _Array(self._row - row_floats(floats), floats)

    def _branch(self, branch: Branch, end: _Array) -> list[_Step]:
        work, source = self._inputs.work[branch.name], list(self._inputs.work).index(branch.name)
        stages = cut(branch.shape, branch.convs, dense=False, spare=work)
        first, *rest = self._chain(stages, _Array(), "MEAN" if branch.average else "BY_CHANNEL", end)
        return [first._replace(source=source, work=work), *rest]

    def _head(self, network: Network, joined: _Array, width: int) -> list[_Step]:
        rows = 8 if sum(dense.weight.size for dense in network.head) > _FEW_WEIGHTS else 4
        convs = [
            Conv(dense.weight[:, :, None], dense.bias, dense.activation, pool=1) for dense in network.head
        ]
        return self._chain(cut((width, rows), convs, dense=True, spare=0), joined, "SOFTMAX", _Array())

    def _chain(self, stages: list[Stage], start: _Array, ending: str, end: _Array) -> list[_Step]:
        dense, last = stages[-1].dense, stages[-1]
        if last.parts > 1 and ending != "BY_CHANNEL":  # a mean or a softmax needs all the parts in one block
            stages = [*stages, Stage(last.shape, (), dense)]
        between = [
            self._reserve(row_floats(stage.out.channels if dense else math.prod(stage.out)))
            for stage in stages[:-1]
        ]
        source, endings = "IN_PLACE" if dense else "STORED", [*["BY_COLUMN"] * len(between), ending]
        links = zip(stages, [start, *between], endings, [*between, end], strict=True)
        return [_Step(stage, source, 0, reads, ending, writes) for stage, reads, ending, writes in links]

    def _compose(self, steps: list[_Step], spill: int) -> tuple[NDArray[np.float32], str]:
        """All the packed weights, and the text to compile."""
        weights = [np.zeros(32, np.float32)]  # a network may have none, and no array may be empty
        layers, stages, kernels = list[dict](), [], []
        for step in steps:
            stage, first_layer, panel = step.stage, len(layers), 0
            for layer, tiles in zip(stage.layers, itertools.pairwise(stage.tiles), strict=True):
                layers.append({"in": tiles[0], "out": tiles[1]} | layer.record(sum(map(len, weights))))
                weights += map(layer.packed, range(stage.parts if stage.dense else 1))
                panel = len(weights[-1])
            stages.append(_record(step, first_layer, panel))
        first = 0
        for name, level in self._levels.items():
            shared = max((step.floats for step in level if step.floats <= SHARED_FLOATS), default=0)
            parts = sum(step.stage.parts for step in level)
            kernels.append(
                f"KERNEL({name}, {first}, {first + len(level)}, {level[0].rows}, {parts}, {shared})"
            )
            first += len(level)
        records = {"LAYER_RECORDS": layers or [{}], "STAGE_RECORDS": stages, "KERNELS": " ".join(kernels)}
        source = cuda_source("layers.cu", **records, CAPACITY=self.capacity, SPILL_FLOATS=spill)
        return np.concatenate(weights), self._inputs.source + source


def whole_inputs(memory: Memory, inputs: CudaInputs, shapes: dict[str, tuple[int, ...]]) -> CudaNetwork:
    """Writes these inputs out at its `outputs`, as ONNX lays them out."""
    branches = tuple(Branch(name, shape, ()) for name, shape in shapes.items())
    return CudaNetwork(memory, inputs, Network(branches, ()), classifies=False)


def _record(step: _Step, first_layer: int, panel: int) -> dict[str, object]:
    stage, layers = step.stage, step.stage.layers
    return {
        "in": stage.tiles[0],
        "out": stage.tiles[-1],
        "from": step.reads._asdict(),
        "to": step.writes._asdict(),
        "source": step.source,
        "ending": step.ending,
        "first_layer": first_layer,
        "last_layer": first_layer + len(layers),
        "parts": stage.parts,
        "in_width": stage.source.width,
        "out_width": stage.out.width,
        "out_channels": stage.out.channels,
        "step": layers[0].step if layers else 1,
        "pad_x": layers[0].conv.padding if layers else 0,
        "panel": panel,
        "floats": stage.floats,
        "spills": step.floats > SHARED_FLOATS,
    }
