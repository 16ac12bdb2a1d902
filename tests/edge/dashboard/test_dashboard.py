"""The dashboard's process, and what it keeps. test_dashboard_page.py has the browser."""

import json
import os
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from aeromon.edge.bundle import save_bundle
from aeromon.edge.catalog import Catalog
from aeromon.edge.config import Config, Mapping
from aeromon.edge.daemon.channel_lister import ChannelLister
from aeromon.edge.daemon.health import SourceHealth
from aeromon.edge.daemon.messages import Trace
from aeromon.edge.daemon.store_writer import StoreWriter
from aeromon.edge.dashboard.access import dashboard_token
from aeromon.edge.dashboard.history import KEPT, History
from aeromon.edge.dashboard.lookout import MAX_FOLLOWED, Lookout
from aeromon.edge.dashboard.onset import onset_of
from aeromon.edge.dashboard.past_alarms import past_alarms
from aeromon.edge.dashboard.view import MAX_ENTRIES, view_of
from aeromon.edge.events import ChannelStatus, Verdict
from aeromon.edge.follow import Parting, await_daemon, follow
from aeromon.edge.handling import acknowledge
from aeromon.edge.monitor import Monitor
from aeromon.edge.monitor.calls import Feed
from aeromon.edge.store import read_alarms
from aeromon.edge.store.addresses import Addresses, leave_addresses
from aeromon.edge.store.alarm_list import AlarmList
from aeromon.edge.store.database import open_store
from aeromon.offline.servos.fit import fit_servos
from aeromon.stream.block import Block
from aeromon.stream.channels.servos import servos_of
from aeromon.stream.errors import InputError
from aeromon.stream.transport.endpoints import free_endpoints
from tests.edge.dashboard.dashboards import dashboard, eventually, health_of, record, source, stand_in
from tests.edge.monitor.test_servos import made
from tests.edge.processes import PATIENCE_S, aeromon, assert_refused

RIG = health_of({"rig": source("alarm", t45="bias", n1="normal")})


def stored(state, *records):
    with open_store(state) as store:
        store.write(records, {})
    return state


def trace(t0, values, channels=("t45",), name="rig"):
    values = np.tile(np.float32(values)[:, None], len(channels))
    return Trace(name, channels, None, 0.1, tuple(t0 + 0.1 * np.arange(len(values))), values, values)


def seen(state, *messages, **chosen):
    lookout = Lookout(state=state)
    for message in messages:
        lookout.take(message)
    view = view_of(lookout, chosen.get("source"), chosen.get("channel"), False)
    return json.loads(json.dumps(view, allow_nan=False))


def lines(view):
    return {series["name"]: series["y"] for series in view["detail"]["charts"][0]["series"]}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    state = stored(tmp_path_factory.mktemp("state"), record(1))
    with stand_in(state, RIG), dashboard("--state", state) as board:
        board.state = state
        yield board


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:80", "Origin": "http://localhost.rebound.example:80"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "0.0.0.0"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_no_other_page_can_read_or_acknowledge(served, headers):
    headers = served.own | headers
    answers = [served.ask(path, headers) for path in ("/", "/view", "/history", "/onset?alarm=1", "/page.js")]
    answers.append(served.ask("/acknowledge", headers, ids=1))
    assert [answer.status for answer in answers] == [403] * 6
    assert read_alarms(served.state)[0].state == "raised"


def test_a_change_needs_a_post_that_names_its_origin(served):
    assert served.ask("/acknowledge", {"Authorization": served.own["Authorization"]}, ids=1).status == 403
    assert served.ask("/acknowledge?ids=1", served.own).status == 405
    assert read_alarms(served.state)[0].state == "raised"


@pytest.mark.parametrize("given", [None, "", "Bearer ", "Bearer {cut}", "Bearer {token}x", "Bearer é"])
def test_without_the_token_alarms_can_be_read_and_not_changed(served, given):
    headers = {"Origin": served.origin}
    if given is not None:
        headers["Authorization"] = given.format(token=served.token, cut=served.token[:-1])
    for action in ("acknowledge", "unacknowledge", "shelve", "unshelve"):
        answer = served.ask(f"/{action}", headers, ids=1, **{"for": "1h"})
        assert answer.status == 403 and "aeromon dashboard" in answer.text
    assert read_alarms(served.state)[0].state == "raised"
    text = served.ask("/view", headers).text
    (alarm,) = (view := json.loads(text))["alarms"]
    assert view["read_only"] and not (alarm["may_acknowledge"] or alarm["may_shelve"])
    assert served.token not in text + served.ask("/").text


def test_the_links_token_is_kept_for_the_folders_owner_alone_and_outlasts_a_restart(served, tmp_path):
    path = served.state / "dashboard.token"
    assert path.read_text().strip() == served.token and path.stat().st_mode & 0o777 == 0o600
    assert dashboard_token(served.state) == served.token != dashboard_token(tmp_path / "no daemon yet")


@pytest.mark.parametrize("spoil", [lambda path: path.chmod(0o640), lambda path: path.write_text("")])
def test_a_token_that_others_could_read_or_that_is_damaged_is_replaced(tmp_path, spoil):
    old = dashboard_token(tmp_path)
    spoil(path := tmp_path / "dashboard.token")
    assert dashboard_token(tmp_path) == path.read_text().strip() not in (old, "")
    assert path.stat().st_mode & 0o777 == 0o600 and list(tmp_path.iterdir()) == [path]


def test_a_token_that_cannot_be_kept_is_still_made_and_is_not_logged(tmp_path, caplog):
    (tmp_path / "dashboard.token").mkdir()
    token = dashboard_token(tmp_path)
    assert len(token) == 43 and "only for this run" in caplog.text and token not in caplog.text


def test_a_tunnel_and_a_link_reach_the_page_and_it_cannot_be_framed(served):
    for host in ("localhost:8000", "[::1]:8000"):
        assert served.ask("/view", {"Host": host, "Origin": f"http://{host}"}).status == 200
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    page = served.ask("/", link)
    policy = page.headers["Content-Security-Policy"]
    assert page.status == 200 and served.ask("/view", link).status == 403
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert served.ask("/server.py").status == 404


@pytest.mark.parametrize(
    ("action", "form", "cause"),
    [
        ("acknowledge", {"ids": "1,9"}, "no alarm 9"),
        ("acknowledge", {"ids": "all"}, "not an alarm's id"),
        ("shelve", {"ids": 1, "for": "99d"}, "at most 30 days"),
        ("shelve", {"ids": 1}, "not a length of time"),
        ("acknowledge", {"ids": 1, "note": "x" * 2001}, "may have 2,000"),
        ("onset?alarm=9999999999999999999", {}, "no alarm 9999"),
        ("onset?alarm=first", {}, "not an alarm's id"),
        ("history?status=lost", {}, "not a status"),
        ("history?since=then", {}, "not a time"),
    ],
)
def test_a_bad_request_is_told_why_and_changes_nothing(served, action, form, cause):
    answer = served.ask(f"/{action}", served.own, **form)
    assert answer.status == 400 and cause in answer.text and read_alarms(served.state)[0].state == "raised"


@pytest.mark.parametrize("version", [1, 2])
def test_the_history_of_an_older_store_is_read_as_it_is(tmp_path, version):
    old = Path(__file__).parents[1] / "stored" / f"store-format-{version}.sqlite"
    path, lookout = shutil.copy(old, tmp_path / "alarms.sqlite"), Lookout(state=tmp_path)
    cards = past_alarms(lookout, {}, False)["alarms"]
    assert [card["ids"] for card in cards] == [str(r.alarm.id) for r in reversed(read_alarms(tmp_path))] != []
    assert not past_alarms(lookout, {"since": "2999-01-01"}, False)["alarms"]
    assert "no recording" in onset_of(lookout, 1)["note"] and path.read_bytes() == old.read_bytes()


def test_a_browser_that_stops_reading_holds_up_nobody(served):
    with socket.create_connection(("127.0.0.1", served.port)) as stalled:
        stalled.sendall(b"GET /uPlot.iife.min.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 400)
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert served.until(lambda view: view["daemon"])["daemon"]["received"] == 1234


def test_other_addresses_and_a_taken_port_are_refused(served):
    options = ("dashboard", "--state", served.state)
    assert_refused(aeromon(*options, "--host", "0.0.0.0"), "only on loopback", "ssh -N -L")
    assert_refused(aeromon(*options, "--port", served.port), served.port, "in use")


def test_a_daemon_with_keys_needs_one(tmp_path):
    leave_addresses(tmp_path, Addresses(*free_endpoints(2), None, True))
    with pytest.raises(InputError, match="give --key"):
        Lookout(state=tmp_path)


def test_read_only_it_waits_for_a_daemon_follows_it_elsewhere_and_ends_on_sigterm(tmp_path):
    with dashboard("--state", tmp_path, "--read-only") as board:
        assert board.until(bool)["daemon"] is None
        stored(tmp_path, record(1))
        for received in (1, 2):
            with stand_in(tmp_path, replace(RIG, received=received)):
                view = board.until(
                    lambda v, n=received: v["alarms"] and (v["daemon"] or {}).get("received") == n
                )
        assert not view["alarms"][0]["may_acknowledge"] and not view["warnings"]
        assert board.ask("/acknowledge", board.own, ids=1).status == 403
        assert "--read-only" in view["read_only"]
        assert not (board.token or (tmp_path / "dashboard.token").exists())
        board.process.terminate()
        assert board.process.wait(PATIENCE_S) == 0 and read_alarms(tmp_path)[0].state == "raised"


def test_without_the_folder_it_lists_what_it_hears_and_owns_up_to_the_rest(tmp_path):
    health = replace(RIG, alarms={"raised": 2})
    env = os.environ | {"XDG_STATE_HOME": str(tmp_path / "home")}
    with stand_in(tmp_path, health, record(2)) as daemon, dashboard(daemon.endpoint, env=env) as board:
        view = board.until(lambda view: view["warnings"])
        assert "2 open alarms, and this list has 1" in view["warnings"][0]
        assert [(alarm["ids"], alarm["may_acknowledge"]) for alarm in view["alarms"]] == [("2", False)]
        assert "--state" in board.ask("/acknowledge", board.own, ids=2).text


def test_of_200_sources_the_daemon_is_asked_for_a_few_and_for_the_one_shown(tmp_path):
    sources = {f"rig{n}": source(n1="normal") for n in range(200)} | {"sick": source("alarm", n1="bias")}
    with stand_in(stored(tmp_path), health_of(sources)) as daemon, dashboard("--state", tmp_path) as board:
        eventually(lambda: len(daemon.publisher.asked) == MAX_FOLLOWED)
        assert b"trace/sick" in daemon.publisher.asked and b"trace/rig1" not in daemon.publisher.asked
        board.until(lambda _: b"picture/rig150/n1" in daemon.publisher.asked, source="rig150")
        eventually(
            lambda: (
                b"trace/rig150" in daemon.publisher.asked and len(daemon.publisher.asked) == MAX_FOLLOWED + 1
            )
        )


def test_only_what_is_fresh_and_checked_looks_normal(tmp_path):
    sources = {
        "good": source(a="normal"),
        "partly": source(a="normal", b="unknown"),
        "overdue": source("unknown", a="normal"),
        "silent": source("silent", a="normal"),
        "doubtful": source("suspect", a="drift"),
        "rig": source("alarm", t45="bias", b="no_data", c="spike"),
    }
    view = seen(stored(tmp_path, record(1), record(2, "before the restart")), health_of(sources))
    assert {s["name"]: (s["tone"], *(channel[1] for channel in s["channels"])) for s in view["sources"]} == {
        "good": ("normal", "normal"),
        "partly": ("partly", "normal", "unchecked"),
        "overdue": ("unchecked", "unchecked"),
        "silent": ("silent", "silent"),
        "doubtful": ("suspect", "suspect"),
        "rig": ("caution", "caution", "silent", "suspect"),
        "before the restart": ("silent",),
    }
    assert (view["detail"]["source"], view["detail"]["channel"]) == ("rig", "t45")


def test_nothing_is_normal_from_the_moment_that_the_daemons_connection_ends(tmp_path):
    health = health_of({"rig": source(a="normal")})
    with stand_in(stored(tmp_path), health) as daemon:
        messages = follow(daemon.endpoint, ["health"], partings=True)
        heard = await_daemon(messages, daemon.endpoint, PATIENCE_S)
    parting = eventually(lambda: isinstance(message := next(messages), Parting) and message)
    assert seen(tmp_path, heard)["sources"] and not seen(tmp_path, heard, parting)["sources"]


def test_a_wrong_clock_and_rejected_messages_are_warnings(tmp_path):
    before = health_of({"rig": replace(source(a="normal"), problem="its t0 never changes")})
    after = replace(before, rejected=7, last_rejection="t0 must be in seconds")
    assert seen(stored(tmp_path), before, after)["warnings"] == [
        "Messages are being rejected: t0 must be in seconds.",
        "rig: its t0 never changes.",
    ]


def test_trouble_in_the_daemon_is_a_warning(tmp_path):
    health = replace(RIG, store_error="disk full", failover="eha moved to cpu", lag_s=12.0)
    warnings = " ".join(seen(stored(tmp_path), health)["warnings"])
    assert all(words in warnings for words in ("not being stored: disk full", "eha moved", "12 s old"))
    (warning,) = seen(stored(tmp_path), replace(RIG, recorder_error="the disk is full"))["warnings"]
    assert "not being recorded: the disk is full" in warning


def test_advice_sees_a_whole_cylinder_and_leaves_a_users_class_alone(tmp_path):
    piston = source("alarm", **{f"{kind}{n}": "normal" for kind in ("EGT", "CHT") for n in (1, 2)})
    records = [
        record(1, "rig", "EGT2", "plant"),
        record(2, "rig", "CHT2", "plant", episode=1),
        record(3, "rig", None, "air"),
    ]
    own, plant = seen(stored(tmp_path, *records), health_of({"rig": piston}))["alarms"]
    assert own["advice"] == "" and "cylinder 2 itself" in plant["advice"]


def test_a_whole_machines_fault_is_explained_if_a_shipped_model_of_the_source_names_it(tmp_path):
    actuator = SourceHealth("alarm", 1.0, (ChannelStatus("velocity", "eha", "air", 1.0, None),))
    (alarm,) = seen(stored(tmp_path, record(1, "rig", None, "air")), health_of({"rig": actuator}))["alarms"]
    assert alarm["advice"].startswith("Bleed the actuator")


def test_a_flood_of_alarms_is_counted_and_the_unseen_come_first(tmp_path):
    stored(tmp_path, *(record(n) for n in range(1, 301)))
    acknowledge(tmp_path, range(2, 301))
    view = seen(tmp_path, RIG)
    assert (len(view["alarms"]), view["listed"], view["unseen"]) == (MAX_ENTRIES, 300, 1)
    assert view["alarms"][0]["ids"] == "1"


def test_what_a_full_disk_kept_from_the_store_is_listed_until_the_store_catches_up(tmp_path):
    alarms = AlarmList()

    def listed():
        alarms.read(tmp_path)
        return [(e.ids, e.records[0].state, alarms.is_stored(e)) for e in alarms.entries]

    stored(tmp_path, record(1))
    alarms.hear(record(1, cleared=True))
    alarms.hear(record(2))
    assert listed() == [("2", "raised", False), ("1", "cleared", True)]
    stored(tmp_path, record(1, cleared=True), record(2, cleared=True))
    acknowledge(tmp_path, [1, 2])
    assert listed() == []


def test_history_is_bounded_and_keeps_a_spike_and_a_gap():
    history = History()
    for n in (n for n in range(1000) if not 900 <= n < 920):
        history.add(trace(n, [0] * 9 + [99 * (n == 950)]))
    (group,) = history.groups.values()
    drawn = group.envelope(80)
    assert len(group.pieces) == KEPT and len(drawn.t) <= 82 and np.nanmax(drawn.high) == 99
    assert drawn.t[np.isnan(drawn.low[:, 0])].tolist() == [920]
    for n in range(100):
        history.add(trace(0, [1], (f"c{n}",)))
    assert len(history.groups) == 16


def test_a_burst_that_catches_up_is_drawn_as_a_line():
    history, burst = History(), trace(0, range(16))
    history.add(replace(burst, t=tuple(range(0, 80, 5))))
    for t in range(80, 120):
        history.add(trace(t, [1] * 10))
    (group,) = history.groups.values()
    times, values = group.envelope(600).as_line()
    assert times[0] == 0 and (np.diff(times) >= 0).all() and np.isfinite(values).all()


@pytest.mark.parametrize("t0", [0, 1e9])
def test_a_clock_that_restarts_or_leaps_starts_the_trace_afresh(tmp_path, t0):
    messages = [trace(t, [1] * 10) for t in (100, 101, 102)]
    assert lines(seen(stored(tmp_path), RIG, *messages, trace(t0, [2])))["reading"] == [2]


def test_a_clock_that_creeps_backwards_is_still_drawn(tmp_path):
    view = seen(stored(tmp_path), RIG, *(trace(-0.1 * n, [n]) for n in range(3)))
    assert lines(view)["reading"] == [0, 2]


def test_the_chart_has_the_expected_value_and_no_number_that_json_lacks(tmp_path):
    def verdict(t, value):
        return Verdict("rig", t, 0, "engine", "cpu", ("t45",), ("bias",), (1.0,), (value,))

    messages = [trace(0, [1, np.inf]), verdict(0.1, 5.0), trace(0.2, [np.nan, 3e38]), verdict(0.3, None)]
    drawn = lines(seen(stored(tmp_path), RIG, *messages, trace(0.4, [-3e38, 2])))
    assert drawn["expected"] == [5, None] and drawn["reading"][:3] == [1, None, None]


@pytest.mark.parametrize(
    ("times", "is_drawn"),
    [((1, 2, None), True), ((1, 2, 3), False), ((14, 15, None), False), ((14, 15, 1), False)],
    ids=["it still stands", "it has cleared", "it is ahead of the clock", "it cleared on another clock"],
)
def test_an_alarm_from_before_the_trace_began_has_a_band_only_if_it_can_be_of_this_run(
    tmp_path, times, is_drawn
):
    (onset_s, raised_s, cleared_s), old = times, record(1)
    alarm = replace(old.alarm, onset_s=onset_s, raised_s=raised_s, cleared_s=cleared_s)
    stored(tmp_path, replace(old, alarm=alarm, cleared_utc=cleared_s and old.raised_utc))
    (chart,) = seen(tmp_path, RIG, *(trace(t, [1] * 10) for t in range(10, 20)))["detail"]["charts"]
    assert len(chart["bands"]) == is_drawn


def charts_as_listed(state, catalog, names, dt, channel):
    """Of a source that states no units, once the daemon has stored what it knows of the channels."""
    monitor, call = (
        Monitor(catalog),
        Feed((Block("rig", 0.0, dt, names, np.ones((2, len(names)), np.float32)),)),
    )
    with open_store(state) as store, StoreWriter(store) as writer:
        ChannelLister(monitor, catalog.config, writer).witness(call, call.apply(monitor))
    view = seen(state, health_of({"rig": source(**{channel: "normal"})}), trace(0, [1], names))
    return [(c["unit"], [(s["name"], s["cylinder"]) for s in c["series"]]) for c in view["detail"]["charts"]]


def test_a_config_says_which_channels_are_siblings_and_gives_their_units(tmp_path):
    mappings = tuple(Mapping(name, f"EGT{n}", "degC") for n, name in enumerate(("fore", "aft"), 1))
    charts = charts_as_listed(
        tmp_path, Catalog((), "cpu", Config(channels=mappings)), ("fore", "aft", "RPM"), 1.0, "aft"
    )
    assert charts == [("°C", [("aft", 2), ("fore", 1)])]


def test_a_fitted_model_says_which_channel_is_the_command_whatever_its_name(tmp_path):
    runs = [made(seed) for seed in range(2)]
    names = tuple(f"column {letter}" for letter in "abcdef"[: len(runs[0].channels)])
    fit = fit_servos(
        [[replace(run, channels=names)] for run in runs], servos_of(runs[0].channels, runs[0].units)
    )
    save_bundle(fit.bundle, path := tmp_path / "rig.aeromon")
    charts = charts_as_listed(tmp_path, Catalog([path], "cpu"), names, runs[0].dt, "column b")
    assert charts == [("mm", [("reading", None), ("column a", None)])]


def test_a_command_in_another_unit_is_drawn_on_a_chart_of_its_own(tmp_path):
    names = ("motor_current (A)", "position_command (%)", "position_measured (mm)")
    health = health_of({"rig": source(**{names[0]: "normal"})})
    charts = seen(stored(tmp_path), health, trace(0, [1, 2], names))["detail"]["charts"]
    assert [(chart["title"], chart["unit"]) for chart in charts] == [
        ("motor_current", "A"),
        ("position_command", "%"),
        ("position_measured", "mm"),
    ]


@pytest.mark.parametrize(("why", "tone"), [("finished", "finished"), ("overdue", "unchecked")])
def test_no_channel_is_green_once_the_samples_of_a_source_in_alarm_are_stale(why, tone, tmp_path):
    stale = health_of({"rig": replace(RIG.sources["rig"], **{why: True})})
    view = seen(stored(tmp_path, record(1)), stale)
    assert [channel[:2] for channel in view["sources"][0]["channels"]] == [["t45", "caution"], ["n1", tone]]
    assert view["detail"]["finished"] == (why == "finished")


def test_an_alarm_that_was_heard_before_its_source_finished_follows_the_store(tmp_path):
    raised = record(1)
    lookout = Lookout(state=stored(tmp_path))
    lookout.take(raised)
    stored(tmp_path, replace(raised, ended_utc="2026-03-14T12:00:01.000Z"))
    lookout.alarms.read(tmp_path)
    assert "source finished" in lookout.alarms.entries[0].standing
    acknowledge(tmp_path, [1])
    lookout.alarms.read(tmp_path)
    assert not lookout.alarms.entries


def test_a_size_in_the_channels_own_unit_is_shown_with_it_once(tmp_path):
    sized = {"channel": "Supply (bar)", "size": -7.0, "size_unit": ""}
    records = record(1, summary="Supply is off.", **sized), record(2, summary="It is 7 bar low.", **sized)
    assert [card["size"] for card in seen(stored(tmp_path, *records))["alarms"]] == ["", "-7 bar"]
