"""`aeromon send` as a real process."""

import signal
from subprocess import PIPE

import numpy as np
import pytest

from aeromon.stream.csv_writer import write_csv
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport import sockets
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.processes import (
    PATIENCE_S,
    aeromon,
    assert_refused,
    daemon_in,
    json_lines,
    read_until,
    running,
)
from tests.stream.logs import text_of, timed
from tests.stream.test_sender import meanwhile, received, rows_in

LINES = text_of(timed(range(30))).splitlines(keepends=True)


def until_row(socket, row):
    return received(socket, lambda blocks: row in blocks[-1].data)


def test_a_file_and_a_pipe_get_the_alarms_of_replay(tmp_path):
    path = tmp_path / "run.csv"
    write_csv(simulate("engine", 40, 1, [Fault("bias", 20, 0.8, "t45")]).block, path)
    (flight,) = json_lines("replay", path, "--backend", "cpu")
    with daemon_in(tmp_path / "state") as daemon:
        for source, file in (("run.csv", path), ("stdin", "-")):
            result = aeromon("send", file, "--to", daemon.listen, input=path.read_text())
            assert (result.returncode, "sent 4000 rows" in result.stderr) == (0, True), result.stderr
            alarm = daemon.until(f"alarm/{source}")
            keys = ("channel", "fault", "onset_s", "raised_s")
            assert [alarm[key] for key in keys] == pytest.approx([flight["alarms"][0][key] for key in keys])


def test_a_followed_file_outlives_a_rotation_and_a_restart_and_ends_on_sigterm(tmp_path):
    path, (endpoint,) = tmp_path / "rig.csv", free_endpoints(1)
    with running("send", path, "--follow", "--to", endpoint, "--source", "rig", stderr=PIPE) as process:
        with sockets.listener(endpoint) as socket:
            meanwhile(socket, lambda: read_until(process.stderr, "waiting for the file"))
            path.write_text("".join(LINES[:11]))
            until_row(socket, 9)
        read_until(process.stderr, "gone away")
        path.rename(tmp_path / "rig.1")
        path.write_text("".join([LINES[0], *LINES[11:], "30,3"]))
        with sockets.listener(endpoint) as socket:
            blocks = until_row(socket, 29)
            process.send_signal(signal.SIGTERM)
            blocks += received(socket)
            assert process.wait(PATIENCE_S) == 0
    np.testing.assert_array_equal(rows_in(blocks).ravel(), range(30))
    assert [(block.source, block.seq) for block in blocks] == [("rig", seq) for seq in range(len(blocks))]


def test_a_piped_row_goes_while_the_pipe_is_open_and_a_gap_is_marked():
    (endpoint,) = free_endpoints(1)
    with sockets.listener(endpoint) as socket, running("send", "-", "--to", endpoint, stdin=PIPE) as process:
        for lines, row in ((LINES[:4], 2), (LINES[4:5], 3), (LINES[20:], 29)):
            print(*lines, sep="", end="", file=process.stdin, flush=True)
            blocks = until_row(socket, row)
        assert (blocks[0].t0, blocks[0].after_gap) == (19, True)
        process.stdin.close()
        assert received(socket)[-1].rows == 0 and process.wait(PATIENCE_S) == 0


def test_what_cannot_be_sent_is_one_message(tmp_path):
    (endpoint,) = free_endpoints(1)
    assert_refused(aeromon("send", tmp_path / "none.csv", "--to", endpoint), "none.csv", "no such file")
    assert_refused(aeromon("send", "-", "--to", endpoint, "--wait", 0.1, input=""), endpoint, "no daemon")
    with sockets.listener(endpoint) as socket:
        result = meanwhile(socket, lambda: aeromon("send", "-", "--to", endpoint, input="a,b\n1,2\n"))
        assert_refused(result, "stdin", "no header has a 'time' column")


def test_replay_does_not_take_a_log_with_a_source_for_a_damaged_recording(tmp_path):
    (path := tmp_path / "log.csv").write_text("".join(LINES))
    result = aeromon("replay", path, "--source", "left", "--to", free_endpoints(1)[0])
    assert_refused(result, "--source", "`send`")
