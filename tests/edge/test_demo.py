import json
import os
import pty
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from urllib.request import Request, urlopen

import pytest

from aeromon.edge.demo import INJECTIONS, Outcome, claim_report, summary
from aeromon.edge.events import Alarm
from tests.edge.processes import PATIENCE_S, ROOT, read_until, running
from tests.edge.terminal.test_live_table import drawn, health


@contextmanager
def demo(folder, *options, stdout=subprocess.PIPE):
    """The demo leads a process group, which must be empty afterwards, as must its temporary folder."""
    (folder / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(folder / "tmp"), "TERM": "xterm", "COLUMNS": "80", "LINES": "40"}
    streams = {"stdout": stdout, "stderr": subprocess.PIPE}
    with running("demo", *options, **streams, env=env, cwd=folder, start_new_session=True) as process:
        try:
            yield process
            process.wait(PATIENCE_S)
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
            assert not list(folder.glob("tmp/aeromon-*"))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_the_demo_diagnoses_both_faults_ends_by_itself_and_leaves_a_report(tmp_path):
    (tmp_path / "aeromon-demo.html").write_text("mine")
    with demo(tmp_path, "--speed", 4) as process:
        output, errors = process.communicate(timeout=PATIENCE_S)
    report = tmp_path / "aeromon-demo-2.html"
    assert output.endswith(f"Report: {report}\n") and (tmp_path / "aeromon-demo.html").read_text() == "mine"
    assert all(words in report.read_text() for words in ("cylinder_leak", "t45", "(GADF)", "(PGSE)"))
    flight = tmp_path / "aeromon-demo-flight.html"
    assert f"The flight's report: {flight}" in output and "Lean sweep at 10:1" in flight.read_text()
    assert all("Cylinder 3 stopped firing: its exhaust" in said for said in (output, flight.read_text()))
    assert (process.returncode, errors) == (0, "")
    assert re.search(r"ALARM \d+ +engine, t45: bias", output) and "engine: normal" in output
    assert re.search(r"eha +cylinder_leak +12.0 s +cylinder_leak +[\d.]+ s +correct", output)
    assert re.search(r"engine +bias on t45 +15.0 s +bias on t45 +[\d.]+ s +correct", output)
    assert re.search(r"Latency .* median [\d.]+ ms", output) and " 0 lost" in output
    assert "Other alarms: none" in output and "\x1b" not in output


def test_its_dashboard_stays_after_the_alarms_until_ctrl_c_skips_to_the_results(tmp_path):
    (report := tmp_path / "aeromon-demo.html").write_text("mine")
    with demo(tmp_path, "--speed", 10, "--stay", 600, "--force") as process:
        link = re.search(r"Dashboard: (\S+)#token=(\S+)", read_until(process.stdout, "dashboard stays"))
        with urlopen(Request(f"{link[1]}view", headers={"Authorization": f"Bearer {link[2]}"})) as answer:
            alarms = json.load(answer)["alarms"]
        assert {alarm["finding"] for alarm in alarms if alarm["may_acknowledge"]} >= {"bias", "cylinder leak"}
        os.killpg(process.pid, signal.SIGINT)
        output = process.stdout.read()
    assert process.returncode == 0 and output.count("correct") == 2 and f"Report: {report}" in output
    assert "cylinder_leak" in report.read_text()


def test_a_report_replaces_nothing_finds_a_place_and_is_ignored_by_git(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "aeromon-demo.html").symlink_to(tmp_path / "elsewhere")
    paths = [claim_report(tmp_path), claim_report(tmp_path / "no such folder")]
    assert paths == [tmp_path / f"aeromon-demo-{n}.html" for n in (2, 3)]
    assert not (tmp_path / "elsewhere").exists()
    patterns = (ROOT / ".gitignore").read_text().split()
    assert all(any(map(path.match, patterns)) for path in tmp_path.iterdir())


def test_on_a_terminal_the_table_is_live_and_ctrl_c_leaves_nothing_behind(tmp_path):
    screen, terminal = pty.openpty()
    with demo(tmp_path, stdout=terminal) as process, os.fdopen(screen, errors="replace") as shown:
        os.close(terminal)
        output = read_until(shown, "motor_voltage") + read_until(shown, "motor_voltage")
        os.killpg(process.pid, signal.SIGINT)
        with suppress(OSError):  # how a terminal ends
            while character := shown.read(1):
                output += character
        assert (process.wait(PATIENCE_S), process.stderr.read()) == (130, "")
    assert "\x1b[1A" in output and "\x1b[?25h" in output  # redrawn in place, and the cursor is back


def test_sigterm_while_starting_leaves_nothing_behind(tmp_path):
    with demo(tmp_path) as process:
        read_until(process.stdout, "Starting")
        process.terminate()
    assert process.returncode == 143


def test_a_daemon_that_cannot_start_ends_the_demo_with_its_reason(tmp_path):
    with demo(tmp_path, "--backend", "abacus") as process:
        _, errors = process.communicate(timeout=PATIENCE_S)
    (line,) = errors.splitlines()
    assert process.returncode == 2 and "the daemon stopped" in line and "abacus" in line


def test_the_summary_owns_up_to_wrong_missed_and_false_alarms():
    onset_s = INJECTIONS[1].onset_s
    early = Alarm(1, "eha", None, "air", 1, 2, None, 1)
    wrong = Alarm(2, "engine", "t5", "bias", onset_s, onset_s + 2, None, 1)
    output = drawn(summary(Outcome((early, wrong), health())))
    assert re.search(r"eha .* nothing +missed", output) and re.search(r"bias on t5 +2.0 s +wrong", output)
    assert "Other alarms: eha: air at 2.0 s" in output
