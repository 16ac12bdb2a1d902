"""The daemon as a service: its config, systemd, logs, metrics, keys and a read-only root."""

import logging
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import fields
from http.client import HTTPConnection
from inspect import signature
from logging.handlers import BufferingHandler

import pytest
import zmq
import zmq.auth
from prometheus_client.parser import text_string_to_metric_families

from aeromon.edge.catalog import Catalog
from aeromon.edge.commands.run import run
from aeromon.edge.config import RunOptions, load_config
from aeromon.edge.daemon.log_lines import BURST, LINE_EVERY_S, throttled_log
from aeromon.edge.store.addresses import find_daemon
from aeromon.stream.keys import load_client_key, make_keys
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.endpoints import free_endpoints
from aeromon.stream.transport.wire import encode_samples
from tests.edge.daemon.test_daemon import messages, send_all
from tests.edge.processes import PATIENCE_S, ROOT, aeromon, assert_refused, daemon_in, read_until, running


def test_the_example_config_loads_and_every_option_of_run_can_be_set_in_one():
    config = load_config(ROOT / "deploy" / "aeromon.toml")
    assert Catalog(config.run.model, "cpu", config).config.run.metrics == 9750
    options = {"model" if name == "models" else name for name in signature(run).parameters} - {"config"}
    assert options == {option.name for option in fields(RunOptions)}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    unit = (ROOT / "deploy" / "aeromon.service").read_text()
    (tmp_path / "aeromon.service").write_text(unit.replace("/opt/aeromon/bin/aeromon", sys.executable))
    result = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "aeromon.service"], capture_output=True, text=True
    )
    assert result.returncode == 0 and "aeromon.service" not in result.stderr, result.stderr


def scrape(port, host):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/metrics", headers={"Host": f"{host}:{port}"})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_as_a_service_it_tells_systemd_the_journal_and_prometheus_how_it_stands(tmp_path):
    name, port = 'a"}\n<0>\x1b', free_endpoints(1)[0].port
    (tmp_path / "a.toml").write_text(f"[run]\nmetrics = {port}\nstate = 'overridden'")
    (tmp_path / "state.log").touch()
    journal = (tmp_path / "state.log").stat()
    told = {"NOTIFY_SOCKET": str(tmp_path / "n"), "JOURNAL_STREAM": f"{journal.st_dev}:{journal.st_ino}"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(told["NOTIFY_SOCKET"]), systemd.settimeout(PATIENCE_S)
        with daemon_in(tmp_path / "state", "--config", tmp_path / "a.toml", env=os.environ | told) as daemon:
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            block = simulate("engine", 20, 1, [Fault("open", 12, channel="p3")]).block
            send_all(daemon, [[b"junk"], *messages(name, block, [])])
            daemon.until_health()
            samples = {
                (sample.name, *sorted(sample.labels.values())): sample.value
                for family in text_string_to_metric_families(scrape(port, "127.0.0.1")[1])
                for sample in family.samples
            }
            assert (
                samples["aeromon_messages_rejected_total",] == samples["aeromon_open_alarms", "raised"] == 1
            )
            assert (
                samples["aeromon_source_state", name, "alarm"] == 1
                and samples["aeromon_latency_seconds", "p99"] > 0
            )
            assert scrape(port, "another.example")[0] == 403
            found = find_daemon(daemon.state)
            assert (str(found.publish), found.metrics, found.needs_key) == (daemon.publish, port, False)
            daemon.process.terminate()
            assert daemon.process.wait(PATIENCE_S) == 0
    lines = daemon.log.splitlines()
    assert {line[:3] for line in lines} == {"<3>", "<4>", "<6>"} and all(map(str.isprintable, lines))
    assert any(line.startswith("<3>ALARM 1") and "p3: open" in line for line in lines)
    assert not (tmp_path / "overridden").exists()


def test_a_flood_of_one_kind_of_line_is_thinned_and_counted_and_hides_no_other(monkeypatch):
    logger, kept = logging.getLogger("aeromon"), BufferingHandler(10_000)
    monkeypatch.setattr(logger, "handlers", [kept])

    def say(line, at):
        logger.handle(
            logging.makeLogRecord(
                {"levelno": logging.WARNING, "lineno": line, "msg": str(line), "created": at}
            )
        )

    with throttled_log():
        for at in [0] * 1000 + [LINE_EVERY_S]:
            say(1, at)
        say(2, LINE_EVERY_S)
    assert [record.msg for record in kept.buffer[BURST:]] == [f"1 (and {1000 - BURST} more like it)", "2"]


def test_with_an_unwritable_install_and_home_compiled_code_goes_under_the_state_folder(tmp_path):
    """A file in each folder's place stops even root. The whole compilation would take too long to await."""
    for folder in ("edge", "kernels", "stream"):
        shutil.copytree(
            ROOT / folder, tmp_path / "aeromon" / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for package in list(tmp_path.glob("aeromon/**/__init__.py")):
        package.with_name("__pycache__").touch()
    (tmp_path / "aeromon" / "__init__.py").touch()
    options = {"cwd": tmp_path, "env": {"HOME": os.devnull}}
    listen, publish = free_endpoints(2)
    with running(
        "run", "--listen", listen, "--publish", publish, "--state", "state", "--backend", "cpu", **options
    ) as process:
        while not list(tmp_path.glob("state/cache/**/*.nbc")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
        process.terminate()
        assert process.wait(PATIENCE_S) == 0
    imports = [
        sys.executable,
        "-c",
        "from aeromon.stream.simulators import scenario; print(scenario.__file__)",
    ]
    assert str(tmp_path) in subprocess.check_output(imports, text=True, **options)


def test_keys_are_private_and_never_overwritten(tmp_path):
    folder = tmp_path / "keys"
    assert "clients/rig.key_secret" in aeromon("keys", folder, "--client", "rig", check=True).stdout
    before = {path: path.read_bytes() for path in folder.rglob("*.key*")}
    assert len(before) == 4 and not any(path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*")))
    assert_refused(aeromon("keys", folder, "--client", "new", "--client", "rig"), "rig.key_secret", "never")
    assert_refused(aeromon("keys", folder, "--client", "../x"), "a client's name")
    (new,) = make_keys(folder, ["new"])
    assert all(path.read_bytes() == content for path, content in before.items())
    key = load_client_key(new)
    assert (key.public, key.secret) == zmq.auth.load_certificate(new)
    assert key.server == zmq.auth.load_certificate(folder / "daemon.key")[0]
    new.chmod(0o644)
    assert_refused(aeromon("watch", "--key", new), "chmod 600")


def test_beyond_loopback_it_does_not_start_without_keys_and_allowed_clients(tmp_path):
    inner, outer = free_endpoints(2)
    make_keys(tmp_path / "keys", [])
    for exposed, other in (("--listen", "--publish"), ("--publish", "--listen")):
        command = ("run", exposed, f"tcp://*:{outer.port}", other, inner, "--state", tmp_path / "state")
        assert_refused(aeromon(*command), "only loopback", "--keys")
    assert_refused(aeromon(*command, "--keys", tmp_path / "keys"), "no client is allowed")
    assert not (tmp_path / "state").exists()


def curve(key):
    return {zmq.CURVE_PUBLICKEY: key.public, zmq.CURVE_SECRETKEY: key.secret, zmq.CURVE_SERVERKEY: key.server}


def test_with_keys_an_unlisted_or_keyless_client_gets_nothing_in_or_out(tmp_path):
    listed, unlisted = make_keys(tmp_path / "keys", ["listed", "unlisted"])
    (tmp_path / "keys" / "allowed" / "unlisted.key").unlink()
    frames = encode_samples(simulate("engine", 1, 1).block, 0)
    with daemon_in(
        tmp_path / "state", "--keys", tmp_path / "keys", client=curve(load_client_key(listed))
    ) as daemon:
        strangers = [
            (
                daemon.connect(zmq.XPUB, options),
                daemon.connect(zmq.SUB, options | {zmq.SUBSCRIBE: b""}, daemon.publish),
            )
            for options in ({}, curve(load_client_key(unlisted)))
        ]
        with running("watch", "--state", daemon.state, "--key", listed, stdout=subprocess.PIPE) as watch:
            plant = (
                "simulate",
                "engine",
                "--seconds",
                5,
                "--speed",
                0,
                "--source",
                "ours",
                "--to",
                daemon.listen,
            )
            aeromon(*plant, "--key", listed, check=True)
            read_until(watch.stdout, "ours: ")
        (tmp_path / "ours").write_text("time,a\n0,1\n1,2\n2,1\n")
        aeromon("replay", tmp_path / "ours", "--to", daemon.listen, "--speed", 0, "--key", listed, check=True)
        daemon.until_health(lambda health: len(health["sources"].get("ours", {}).get("channels", ())) == 10)
        daemon.catch_up()
        for _ in range(2):
            for out, _back in strangers:
                out.send_multipart(frames)
            health = daemon.until_health(lambda _: daemon.log.count("key is not allowed") >= 2)
        assert list(health["sources"]) == ["ours"] and not health["rejected"]
        assert not any(end.poll(0) for stranger in strangers for end in stranger)
