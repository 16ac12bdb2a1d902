"""`run --on-alarm`, with real commands."""

import json
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from aeromon.edge.config import load_config
from aeromon.edge.daemon import alarm_command
from aeromon.edge.daemon.alarm_command import AlarmCommand
from aeromon.edge.daemon.messages import alarm_fields
from aeromon.edge.handling import acknowledge
from aeromon.edge.store import read_alarms
from aeromon.edge.store.addresses import find_daemon
from aeromon.edge.store.database import open_store
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.daemon.test_daemon import messages, send_all
from tests.edge.daemon.test_operating import scrape
from tests.edge.daemon.test_outbox import announce, release_until
from tests.edge.processes import ROOT, aeromon, assert_refused, daemon_in
from tests.edge.store.test_mishaps import as_if_killed, full_disk, serving
from tests.edge.store.test_store import BIAS, LEAK, cleared, write


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(alarm_command, "RETRY_S", (0.01, 0.02))


@pytest.fixture
def got(tmp_path):
    (tmp_path / "got").touch()
    return tmp_path / "got"


def script(text, got):
    """`$0` is the file for what it gets."""
    return AlarmCommand(["sh", "-c", text, str(got)])


def lines(got):
    return [json.loads(line) for line in got.read_text().splitlines(keepends=True) if line.endswith("\n")]


def test_each_change_is_given_once_and_in_order_but_history_is_not(tmp_path, got):
    state = tmp_path / "state"
    write(state, BIAS)
    with serving(state, script('cat >> "$0"', got)) as (_, outbox, published):
        announce(outbox, LEAK, cleared(LEAK))
        outbox.set_ended(BIAS.alarm.source, True)
        release_until(outbox, lambda: published[1:])
        acknowledge(state, [2], True, "$(reboot) `x`")
        release_until(outbox, lambda: published[2:] and lines(got)[2:])
    assert lines(got) == list(map(alarm_fields, published)) and len(published) == 3
    with open_store(state) as store:
        assert store.undelivered() == {}


def test_a_failing_command_is_reported_and_tried_again_and_a_kill_loses_it_nothing(tmp_path, got):
    state, command = tmp_path / "state", 'test -e "$0.ready" && cat >> "$0"'
    with serving(state, script(command, got)) as (_, outbox, published):
        announce(outbox, LEAK, BIAS, cleared(LEAK))
        release_until(outbox, lambda: published and outbox.on_alarm_error)
        assert outbox.on_alarm_error == "the command ended with status 1"
        killed = as_if_killed(state)
        got.with_suffix(".ready").touch()
        release_until(outbox, lambda: lines(got)[2:] and not outbox.on_alarm_error)
    with serving(killed, script(command, got)) as (_, outbox, _):
        release_until(outbox, lambda: lines(got)[5:])
    assert lines(got) == 2 * list(map(alarm_fields, published))


def test_a_hanging_command_is_killed_with_its_children_and_gives_way_to_later_alarms(
    tmp_path, got, monkeypatch
):
    monkeypatch.setattr(alarm_command, "TIMEOUT_S", 0.2)
    monkeypatch.setattr(alarm_command, "GIVE_WAY_AFTER_S", 0.0)
    os.mkfifo(held := got.with_suffix(".held"))
    hangs_on_one = 'grep -v pump_leak >> "$0" || { sleep 1000 > "$0.held" & wait; }'
    with serving(tmp_path / "state", script(hangs_on_one, got)) as (_, outbox, published):
        announce(outbox, LEAK, BIAS)
        assert held.read_text() == ""  # which returns once `sleep` has gone
        release_until(outbox, lambda: "was killed" in (outbox.on_alarm_error or ""))
        release_until(outbox, lambda: lines(got) and not outbox.on_alarm_error)
    assert lines(got) == [alarm_fields(published[1])]


def test_a_slow_command_is_reported_holds_up_no_stop_and_gets_its_alarm_afterwards(
    tmp_path, got, monkeypatch
):
    monkeypatch.setattr(alarm_command, "LATE_S", 0.0)
    with serving(tmp_path / "state", script("sleep 1000", got)) as (_, outbox, published):
        announce(outbox, LEAK)
        release_until(outbox, lambda: published and outbox.on_alarm_error == "the command is not keeping up")
    with open_store(tmp_path / "state") as store:
        assert list(map(json.loads, store.undelivered().values())) == [alarm_fields(published[0])]


def test_alarms_reach_the_command_while_the_disk_is_full(tmp_path, got):
    os.mkfifo(pipe := got.with_suffix(".pipe"))
    with serving(tmp_path / "state", script('cat > "$0.pipe"', got)) as (_, outbox, _), full_disk():
        announce(outbox, LEAK)
        assert json.loads(pipe.read_text())["fault"] == "pump_leak" and outbox.store_error


def test_the_queue_is_bounded(monkeypatch):
    monkeypatch.setattr(alarm_command, "MAX_WAITING", 2)
    command = AlarmCommand(["true"])
    command.give(dict.fromkeys(range(5), "{}"))
    assert list(command.done) == [0, 1, 2]


@pytest.mark.parametrize(
    ("command", "cause"), [("no-such-pager x", "no such program"), ("cat 'x", "quotation"), (" ", "needs")]
)
def test_a_command_that_cannot_be_run_is_refused_at_the_start(tmp_path, command, cause):
    assert_refused(aeromon("run", "--on-alarm", command, "--state", tmp_path / "state"), "--on-alarm", cause)
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("written", ["'./page \"a b\" $HOME;'", "['./page', 'a b', '$HOME;']"])
def test_a_config_gives_the_command_as_text_or_words_and_from_its_own_folder(tmp_path, written):
    (tmp_path / "a.toml").write_text(f"[run]\non_alarm = {written}")
    assert load_config(tmp_path / "a.toml").run.on_alarm == (str(tmp_path / "page"), "a b", "$HOME;")


def test_a_daemon_calls_the_example_webhook_also_when_its_folder_is_deleted(tmp_path):
    calls, is_up, port = [], threading.Event(), free_endpoints(1)[0].port

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            alarm = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            calls.extend(taken := [alarm] * is_up.is_set())
            self.send_response(204 if taken else 503)
            self.end_headers()

    block = simulate("engine", 40, 1, [Fault("bias", 30, 0.8, "t45")]).block
    example = re.search(r'# on_alarm = "(.*) https://\S+"', (ROOT / "deploy/aeromon.toml").read_text())[1]
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        command, direct = f"{example} http://127.0.0.1:{server.server_port}/", os.environ | {"no_proxy": "*"}
        with daemon_in(tmp_path / "state", "--on-alarm", command, "--metrics", port, env=direct) as daemon:
            send_all(daemon, messages("rig", block, []))
            daemon.until_health(lambda health: "status 22" in (health["on_alarm_error"] or ""))
            daemon.until_health(lambda _: "aeromon_on_alarm_failing 1.0" in scrape(port, "localhost")[1])
            is_up.set()
            before = find_daemon(daemon.state)
            shutil.rmtree(daemon.state)
            lost = daemon.until("alarm/aeromon", lambda alarm: alarm["state"] == "cleared")
            health = daemon.until_health(lambda health: lost in calls and not health["on_alarm_error"])
            assert find_daemon(daemon.state) == before and (daemon.state / "recordings").is_dir()
        server.shutdown()
    published = [message for topic, message in daemon.messages if topic.startswith("alarm/")]
    assert calls[0]["fault"] == "bias" and calls[: len(published)] == published[: len(calls)]
    assert health["sources"].keys() == {"rig"} and lost["reason"] in daemon.log
    assert alarm_fields(read_alarms(daemon.state)[0]) == calls[0]
