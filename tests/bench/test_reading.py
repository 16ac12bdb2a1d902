"""The benchmark of reading measures a log that is really read."""

from aeromon.bench import reading
from aeromon.stream.log import Origin
from aeromon.stream.readers.detect import read_log
from tests.stream.logs import layout


def test_its_log_spans_several_batches_and_is_read_whole(tmp_path):
    reading.write_log(tmp_path / "large.csv", minutes=2)
    log = read_log(tmp_path / "large.csv")
    assert (layout(log), len(log.channels), log.notes) == ([(0, 0.001, 120_000)], reading.CHANNELS, ())
    assert log.locate(None, 100.001) == Origin(100_003, "100.001")
