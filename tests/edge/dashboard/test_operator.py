"""What an operator does with the page, in a real browser and against a real daemon."""

import re
import signal
import sys
from dataclasses import replace
from datetime import datetime
from itertools import count
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from aeromon.edge.handling import acknowledge_all
from aeromon.edge.store import find_alarms
from aeromon.stream.block import Block
from aeromon.stream.keys import load_client_key, make_keys
from aeromon.stream.simulators.scenario import Fault, simulate
from aeromon.stream.transport.wire import encode_samples
from tests.edge.daemon.test_operating import curve
from tests.edge.dashboard.dashboards import dashboard, eventually, fits
from tests.edge.monitor.test_continuity import CHANNELS, biased, piston, rows
from tests.edge.processes import PATIENCE_S, ROOT, daemon_in

LIMITS = '[limits.channels]\ntank = { caution_above = "50 psi", max = "60 psi" }\nvat = { max = 1 }\n'
CALM, HIGH, TOO_HIGH = 40, 55, 70
PHONE = {"width": 360, "height": 700}
DRAWN = """async (module) => {
  const { group } = (await import(`./${module}.js`)).stack;
  const shown = ({ min, max }) => [min, max];
  return [...group.charts].map(({ spec, plot }) => ({ ...spec, shown: shown(plot.scales.x) }));
}"""
BLUE_PIXELS = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xffb85912).length;
}"""


class Feed:
    """One source. Each message but the first follows on from the last, until `restart`."""

    def __init__(self, daemon, name, block=None):
        self.daemon, self.name, self.block, self.row, self.seq = daemon, name, block, 0, count()

    def send(self, block, **more):
        self.daemon.send(encode_samples(replace(block, source=self.name, **more), next(self.seq)))
        self.row += block.rows

    def until_row(self, row, **more):
        self.send(rows(self.block, self.row, row), **more)

    def tank(self, psi, seconds=12, **more):
        """A limit is a rule, so these alarms depend on no model."""
        data = psi + np.random.default_rng(self.row).normal(0, 0.3, (seconds, 1)).astype(np.float32)
        self.send(Block("", float(self.row), 1.0, ("tank (psi)",), data, ("psi",)), **more)

    def restart(self):
        self.row, self.seq = 0, count()

    def alarms(self):
        return find_alarms(self.daemon.state, [self.name])


@pytest.fixture(scope="module")
def running_pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operator")
    (folder / "aircraft.toml").write_text(LIMITS)
    with (
        dashboard("--state", folder / "state") as board,
        daemon_in(folder / "state", "--config", folder / "aircraft.toml") as daemon,
    ):
        yield daemon, board


@pytest.fixture
def feed(running_pair, page):
    """Makes sources, on an open page. They finish with the test, and their alarms leave the list."""
    (daemon, board), made = running_pair, []
    page.goto(board.link)
    yield lambda *source: made.append(Feed(daemon, *source)) or made[-1]
    for each in made:
        each.tank(CALM, 0, is_last=True)
    eventually(lambda: all(r.ended_utc or r.cleared_utc for each in made for r in each.alarms()))
    acknowledge_all(daemon.state)


@pytest.fixture(scope="module")
def engine():
    """t45 is biased from 40 s, and shorted from 90 s. The source states no units."""
    block = simulate("engine", 140, 1, [Fault("bias", 40, 0.8, "t45")]).block
    broken = simulate("engine", 140, 1, [Fault("short", 90, 0.8, "t45")]).block
    return replace(block, units=None, data=np.vstack((block.data[:9000], broken.data[9000:])))


def card(page, words, among="#current"):
    return page.locator(f"{among} li", has_text=words)


def charts(page, module="live_chart"):
    return page.evaluate(DRAWN, module)


def while_sending(page, send, condition):
    """Wait for the condition with a source that does not fall silent."""
    eventually(lambda: send() or page.wait_for_timeout(100) or condition())


def watch(page, source, channel, send):
    """Open a channel, and `send` until the daemon has been asked for its trace and the page draws that."""
    page.evaluate("(hash) => (location.hash = hash)", urlencode({"source": source, "channel": channel}))
    chosen = page.locator(
        "#detail:has(.channel[aria-current=true]):has(#chart-note:empty) h2", has_text=source
    )
    while_sending(page, send, chosen.count)


def unix(utc):
    return datetime.fromisoformat(utc).timestamp()


def test_a_past_alarm_is_found_in_the_history_and_opens_at_its_onset(page, feed, engine):
    left, tank = feed("left", engine), feed("cellar")
    left.until_row(9000, is_last=True)
    tank.tank(TOO_HIGH, is_last=True)
    page.get_by_text("Acknowledge these 2").click()
    expect(page.locator("#current li")).to_have_count(0)

    page.get_by_role("button", name="History").click()
    found, words = page.locator("#history li a"), page.get_by_label("Words to find")
    expect(found.filter(has_text="cellar")).to_have_count(1)
    words.fill("T45 left")
    expect(found).to_have_text(["left · t45"])
    page.get_by_label("Level").select_option("warning")
    expect(page.locator("#history")).to_contain_text("No stored alarm matches.")
    page.get_by_label("Level").select_option("caution")
    found.click()

    (record,) = left.alarms()
    expect(page.locator("#onset .facts")).to_contain_text(f"{record.raised_utc[11:19]} UTC")
    (chart,) = eventually(lambda: charts(page, "onset"))
    (onset, raised), reading = (mark["at"] for mark in chart["marks"]), chart["series"][0]
    assert (chart["title"], chart["unit"], raised) == ("t45", "K", unix(record.raised_utc))
    assert chart["shown"] == pytest.approx([onset - 30, raised + 30], abs=0.01)
    times = np.array(reading["t"]) - raised + record.alarm.raised_s
    sent = engine.data[np.round(100 * times).astype(int), engine.channels.index("t45")]
    assert np.median(abs(reading["y"] - sent)) < 2 and record.alarm.onset_s == pytest.approx(40, abs=1)
    page.get_by_label("Also draw").select_option("n1")
    expect(page.locator("#recorded .chart-key > b")).to_have_text(["n1, %", "t45, K"])
    page.get_by_text("Show live").click()
    expect(page.locator(".channel[aria-current=true] .value")).to_contain_text(" K")
    assert "left: " in (log := left.daemon.log) and "has limits for tank and vat, but it sends no such" in log


def test_a_cylinder_has_its_siblings_and_an_actuator_its_command_on_a_phone_with_long_names(page, feed):
    names = tuple(f"{name} (deg F)" if "T" in name else name for name in CHANNELS)
    units = tuple("deg F" if "T" in name else "" for name in CHANNELS)
    plane = feed("plane", replace(biased(piston(), "EGT2", 600, by=-900), channels=names, units=units))
    page.set_viewport_size(PHONE)
    plane.until_row(590)
    watch(page, "plane", "EGT2 (deg F)", lambda: plane.until_row(plane.row + 8))
    key = page.locator("#charts .chart-key > :is(b, button)")
    while_sending(page, lambda: plane.until_row(plane.row + 8), lambda: key.count() == 6)
    expect(key).to_have_text(["EGT2, °F", "EGT2", "EGT1", "EGT3", "EGT4", "expected"])
    assert [series.get("cylinder") for series in charts(page)[0]["series"]] == [2, 1, 3, 4, None]
    row = page.locator(".channel[aria-current=true]").inner_text()
    assert row.count("F") == row.count("°F") == 1

    long = "hangar_three_iron_bird_left_outboard_aileron"
    command = np.sin(np.arange(30_000, dtype=np.float32) / 50)[:, None]
    names = (f"{long}_position_command (deg)", f"{long}_position_measured (deg)")
    servo = feed(f"{long}_endurance_run", Block("", 0.0, 0.02, names, command * np.float32([1, 0.9])))
    watch(page, servo.name, names[1], lambda: servo.until_row(servo.row + 10))
    expect(key.nth(2)).to_have_text(f"{long}_position_command")
    clipped = (
        "all => all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.textContent)"
    )
    assert not page.locator(".tile b, .lamp, .channel b, .chart-key > *, h2").evaluate_all(clipped)
    assert len(charts(page)) == 1 and fits(page)


def test_a_double_click_acknowledges_one_alarm_and_that_can_be_undone(page, feed):
    first, second, mild = feed("first"), feed("second"), feed("mild")
    for each, psi in ((second, TOO_HIGH), (first, TOO_HIGH), (mild, HIGH)):
        each.tank(psi)
        eventually(each.alarms)
    expect(page.locator("#current .level")).to_have_text(["warning", "warning", "advisory"])
    card(page, "first").get_by_role("button", name="Acknowledge").click()
    expect(page.locator("#current .state")).to_have_text(["new", "acknowledged", "new"])
    page.mouse.down(click_count=2)  # on the button that has moved under the pointer
    page.mouse.up(click_count=2)
    first.daemon.until("alarm/first", lambda alarm: alarm["acknowledged_utc"])
    page.get_by_role("button", name="Undo").click()
    first.daemon.until("alarm/first", lambda alarm: alarm["state"] == "raised")
    expect(page.locator("#current .state")).to_have_text(["new"] * 3)
    assert second.alarms()[0].is_unseen and first.alarms()[0].is_unseen


def test_a_new_diagnosis_keeps_its_row_and_its_acknowledgement_and_a_higher_level_asks_again(
    page, feed, engine
):
    right, tank = feed("right", engine), feed("boiler")
    right.until_row(8000)
    tank.tank(HIGH)
    page.get_by_text("Acknowledge these 2").click()
    expect(page.locator("#current .state")).to_have_text(["acknowledged"] * 2)
    row = card(page, "right · t45").element_handle()
    right.until_row(12_000)
    tank.tank(TOO_HIGH)
    expect(card(page, "right · t45")).to_contain_text("short circuit")
    expect(card(page, "boiler · tank").locator(".level, .state").first).to_have_text("warning")
    assert row.query_selector(".state").inner_text() == "acknowledged" and row.is_visible()
    assert card(page, "boiler · tank").first.locator(".state").inner_text() == "new"
    assert [r.alarm.fault for r in right.alarms() if not r.is_unseen] == ["bias", "short"]


def test_a_pause_holds_through_a_new_alarm_and_a_zoom_resets_to_the_live_chart(page, feed):
    quiet, loud = feed("quiet"), feed("loud")
    quiet.tank(HIGH)
    watch(page, "quiet", "tank (psi)", lambda: quiet.tank(HIGH, 2))
    page.evaluate("location.hash = ''")  # so that the page chooses, and would turn to the worse alarm
    page.get_by_role("button", name="Pause").click()
    held = charts(page)
    loud.tank(TOO_HIGH)
    expect(page.locator("#current a").first).to_have_text("loud · tank (psi)")
    latest = page.locator(".channel[aria-current=true] .value", has_text=re.compile(r"^5[7-9]"))
    while_sending(page, lambda: quiet.tank(58, 1), latest.count)
    assert (page.inner_text("#detail h2"), page.inner_text("#chart-note"), charts(page)) == (
        "quiet",
        "Paused",
        held,
    )

    page.get_by_role("button", name="Resume").click()
    while_sending(page, lambda: quiet.tank(58, 1), lambda: charts(page) != held)
    area = page.locator("#charts .u-over")
    area.drag_to(area, source_position={"x": 100, "y": 50}, target_position={"x": 200, "y": 50})
    expect(page.locator("#chart-note")).to_have_text("Paused")
    assert np.ptp(charts(page)[0]["shown"]) < np.ptp(charts(page)[0]["series"][0]["t"]) / 2
    page.locator("#closeup").get_by_text("Show all").click()
    quiet.tank(CALM)
    (chart,) = eventually(lambda: (now := charts(page))[0]["series"][0]["y"][-1] < CALM + 2 and now)
    times = chart["series"][0]["t"]
    assert chart["shown"][1] >= times[-1] and page.locator("#charts canvas").evaluate(BLUE_PIXELS) > 100


def test_a_restarted_source_has_only_the_bands_of_its_own_run(page, feed):
    rig = feed("restarting")
    watch(page, "restarting", "tank (psi)", lambda: rig.tank(CALM, 1))
    rig.tank(TOO_HIGH)
    eventually(lambda: [band["level"] for band in charts(page)[0]["bands"]][:1] == ["warning"])
    ran_s = rig.row
    rig.restart()
    rig.tank(CALM - 10, ran_s)
    (chart,) = eventually(lambda: max((now := charts(page))[0]["series"][0]["y"]) < CALM - 5 and now)
    assert chart["bands"] == []
    rig.tank(np.nan, 30)
    assert {band["level"] for band in eventually(lambda: charts(page)[0]["bands"])} == {"caution"}


def test_by_keyboard_alone_an_alarm_is_opened_zoomed_and_marked_false_with_a_note(page, feed):
    def tab_to(selector, key="Tab"):
        for _ in range(80):
            if page.locator(f"{selector}:focus").count():
                return
            page.keyboard.press(key)
        raise AssertionError(f"the keyboard cannot reach {selector}")

    rig, note = feed("keys"), "<b>A loose</b> plug & 'more'"
    rig.tank(CALM)
    rig.tank(TOO_HIGH, is_last=True)
    expect(card(page, "keys · tank")).to_be_visible()
    tab_to("#current a")
    page.keyboard.press("Enter")
    (whole,) = eventually(lambda: charts(page, "onset"))
    tab_to("#recorded .chart-plot")
    page.keyboard.press("+")
    assert np.ptp(charts(page, "onset")[0]["shown"]) == pytest.approx(np.ptp(whole["shown"]) / 2)
    tab_to("#current [name=note]", "Shift+Tab")
    for key in ("Enter", "Space", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type(note)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#onset .remark")).to_have_text(note)
    assert [(record.false_alarm, record.note) for record in rig.alarms()] == [(True, note)]
    tab_to("#show-history", "Shift+Tab")
    page.keyboard.press("Enter")
    tab_to("#history [name=status]")
    page.keyboard.press("f")
    expect(page.locator("#history .state")).to_have_text(["marked false"])
    tab_to("#history [name=unacknowledge]")
    page.keyboard.press("Enter")
    expect(card(page, "keys · tank")).to_have_count(1)
    assert not rig.alarms()[0].false_alarm and not page.locator(".remark b").count()


def test_with_keys_only_an_allowed_dashboard_sees_the_daemon_and_with_no_recording_it_says_so(page, tmp_path):
    state, (allowed, other) = tmp_path / "state", make_keys(tmp_path / "keys", ["allowed", "other"])
    (tmp_path / "keys" / "allowed" / "other.key").unlink()
    (tmp_path / "aircraft.toml").write_text(LIMITS)
    options = ("--keys", tmp_path / "keys", "--record-mib", 0, "--config", tmp_path / "aircraft.toml")
    with (
        dashboard("--state", state, "--key", allowed, "--read-only") as board,
        dashboard("--state", state, "--key", other) as refused,
        daemon_in(state, *options, client=curve(load_client_key(allowed))) as daemon,
    ):
        rig = Feed(daemon, "rig")
        page.goto(board.link)
        watch(page, "rig", "tank (psi)", lambda: rig.tank(TOO_HIGH, 4))
        expect(page.locator("footer")).to_contain_text("encrypted with CURVE keys")
        expect(page.locator("header")).to_contain_text("Read-only")
        expect(page.locator("#why-read-only")).to_contain_text("--read-only")
        card(page, "rig · tank").get_by_role("link").click()
        expect(page.locator("#onset-note")).to_contain_text("There is no recording of this alarm.")
        assert not page.locator("#current li button:visible").count()

        eventually(lambda: "key is not allowed" in daemon.log)
        page.goto(refused.link)
        expect(page.locator("#outage")).to_contain_text("it may not allow this dashboard's key")
        assert not page.locator(".tile").count()


def test_a_gpu_failover_shows_and_an_actuators_advice_and_onset_outlast_the_daemon(page, tmp_path):
    state, command = tmp_path / "state", (sys.executable, "-m", "tests.edge.failing_gpu")
    block = replace(simulate("eha", 60, 1, [Fault("cylinder_leak", 20, 0.8)]).block, units=None)
    with dashboard("--state", state) as board, dashboard("--state", state) as unopened:
        unopened.process.send_signal(signal.SIGSTOP)  # so that it never hears the daemon
        page.goto(board.link)
        with daemon_in(state, "--backend", "cuda", command=command, cwd=ROOT) as daemon:
            expect(page.locator("#backend")).to_have_text("cuda")
            Feed(daemon, "rudder", block).until_row(6000, is_last=True)
            expect(page.locator("#warnings")).to_contain_text(
                "The GPU has failed: eha moved from cuda to cpu."
            )
            expect(page.locator("#backend")).to_have_text("cpu")
            expect(card(page, "rudder")).to_contain_text("piston seals")
            daemon.process.terminate()
            daemon.process.wait(PATIENCE_S)
        unopened.process.send_signal(signal.SIGCONT)
        for link in (board.link, unopened.link):
            page.goto(link)
            expect(page.locator("#outage")).to_be_visible()
            expect(card(page, "rudder")).to_contain_text("piston seals")
        card(page, "rudder").get_by_role("link").click()
        expect(page.locator("#recorded .chart-key > b").first).to_have_text("displacement, m")
        assert len(charts(page, "onset")) == len(block.channels)


def test_a_source_that_finishes_with_an_alarm_open_says_so_and_has_nothing_green(page, feed, engine):
    feed("landed", engine).until_row(9000, is_last=True)
    tile = page.locator("#sources .tiles a", has_text="landed")
    expect(tile.locator(".words")).to_have_text("caution, finished")
    expect(card(page, "landed")).to_contain_text("source finished")
    lamps = tile.locator(".lamps > *")
    states = "all => all.map((lamp) => lamp.title.split(': ')[1]).sort()"
    eventually(lambda: lamps.evaluate_all(states) == ["bias", *["finished"] * 8])
