"""Cuts a chain of layers into stages: as many layers as one block can take through its shared memory."""

import itertools
from collections.abc import Iterator, Sequence

from .cuda_layer import MOST_SPLIT, Box, TiledLayer, box, shares, whole
from .network import Conv
from .shapes import pooled

SHARED_FLOATS = 8192  # two blocks then share the 64 KiB of a GTX 1650's multiprocessor
_MOST_WORK = 400_000  # multiply-adds of a block: about as long as two more launches would take
_LEAST_PANEL = 32  # filters


def row_floats(floats: int) -> int:
    """Of an array between stages. Dense layers read it in place, so it has room for their padding."""
    return whole(floats, 4 * MOST_SPLIT)


class Stage:
    """`convs` over an input of `shape`, in about so many `parts`. Only a lone layer has more than one.

    The columns of a `dense` stage are network rows. Its parts are panels of filters, and it needs no tile for
    its input. `tiles` are the records of convolution.cuh, and take `floats` in all.
    """

    def __init__(self, shape: tuple[int, ...], convs: Sequence[Conv], dense: bool, parts: int = 1) -> None:
        shapes = list(itertools.accumulate(convs, pooled, initial=shape))
        self.dense, self.shape, self.source, self.out = dense, shapes[-1], box(shape), box(shapes[-1])
        axis = "channels" if dense else "width"
        size = getattr(self.out, axis)
        share = self.out._replace(**{axis: shares(size, parts)})
        self.parts = shares(size, getattr(share, axis))
        part = share if parts > 1 else None
        self.layers = [TiledLayer(x, conv, part) for x, conv in zip(shapes, convs, strict=False)]
        self.floats = 0
        self.tiles: list[dict[str, int]] = []
        if dense:
            self.tiles.append({"at": 0, **self.source._asdict(), "column": row_floats(shape[0]), "pixel": 0})
        elif self.layers:
            strip = self.source._replace(width=self.layers[0].reads.width)
            self._add_tile(strip, shape[0], self.layers[0], filled=True)
        else:
            self._add_tile(share, shape[0], None)
        for layer, reader in itertools.zip_longest(self.layers, self.layers[1:]):
            self._add_tile(layer.out, layer.writes.channels, reader)

    def _add_tile(self, wanted: Box, written: int, reader: TiledLayer | None, filled: bool = False) -> None:
        """The width of a tile that is `filled` from the input includes its padding."""
        reads = reader.reads if reader else wanted
        pad_y, pad_x = (reader.pad_y, reader.conv.padding) if reader else (0, 0)
        # An odd number of loads from one pixel to the next spreads them over the banks.
        pixel = (whole(max(written, reads.channels), 4) | 4) if reader else written | 1
        column = max(reads.height, pad_y + wanted.height) * pixel
        at = self.floats + pad_x * column + pad_y * pixel
        self.tiles.append({"at": at, **wanted._asdict(), "column": column, "pixel": pixel})
        self.floats += whole(max(reads.width, wanted.width + (0 if filled else pad_x)) * column, 4)

    def is_small(self, spare: int) -> bool:
        work = sum(layer.work for layer in self.layers)
        return self.floats + spare <= SHARED_FLOATS and work <= _MOST_WORK


def cut(shape: tuple[int, ...], convs: Sequence[Conv], dense: bool, spare: int) -> list[Stage]:
    """The first stage leaves `spare` floats of shared memory. There is a stage even if there is no layer."""
    stages: list[Stage] = []
    while convs or not stages:
        for stage in _candidates(shape, convs, dense):
            if stage.is_small(spare):
                break
        stages.append(stage)
        shape, convs, spare = stage.shape, convs[len(stage.layers) :], 0
    return stages


def _candidates(shape: tuple[int, ...], convs: Sequence[Conv], dense: bool) -> Iterator[Stage]:
    """Ever fewer layers, then the first alone in ever more parts."""
    for count in range(len(convs), 1, -1):
        yield Stage(shape, convs[:count], dense)
    yield (lone := Stage(shape, convs[:1], dense))
    most = shares(lone.out.channels, _LEAST_PANEL) if dense else lone.out.width
    for doublings in range(1, max(most - 1, 0).bit_length() + 1):
        yield Stage(shape, convs[:1], dense, min(2**doublings, most))
