import numpy as np
import pytest

from aeromon.stream.block import Block
from aeromon.stream.ring import Ring


def test_every_window_is_a_contiguous_view_of_what_was_written():
    rng = np.random.default_rng(0)
    stream, ring = rng.standard_normal((400, 3), np.float32), Ring(17, 3)
    while ring.count < 380:
        ring.write(stream[ring.count : ring.count + rng.integers(18)])
        for length in range(1, min(17, ring.count) + 1):
            window = ring.window(ring.count, length)
            assert window.flags.c_contiguous and not window.flags.owndata
            np.testing.assert_array_equal(window, stream[ring.count - length : ring.count])


def test_rows_that_are_gone_or_not_yet_written_are_refused():
    ring = Ring(4, 1)
    for _ in range(2):
        ring.write(np.zeros((3, 1), np.float32))
    for end, length in ((7, 2), (6, 5), (3, 2)):
        with pytest.raises(IndexError):
            ring.window(end, length)
    with pytest.raises(ValueError, match="do not fit"):
        ring.write(np.zeros((5, 1), np.float32))


def test_a_split_block_keeps_its_samples_and_their_times():
    block = Block("s", 10.0, 0.5, ("a",), np.arange(7, dtype=np.float32)[:, None])
    assert [(piece.t0, piece.data.ravel().tolist()) for piece in block.split(3)] == [
        (10.0, [0, 1, 2]),
        (11.5, [3, 4, 5]),
        (13.0, [6]),
    ]
