"""The dashboard in a real browser."""

import signal
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from playwright.sync_api import expect

from aeromon.edge.daemon.messages import Sight
from aeromon.edge.store import read_alarms
from tests.edge.dashboard.dashboards import dashboard, fits, health_of, record, source, stand_in
from tests.edge.dashboard.test_dashboard import stored, trace
from tests.edge.processes import daemon_in, running

GREEN = "[data-tone=normal]:visible"


def test_an_operator_sees_a_real_fault_handles_it_and_sees_the_daemon_die(page, tmp_path):
    state, asked = tmp_path / "state", []
    fault = ("--fault", "bias", "--channel", "t45", "--onset", 15, "--seconds", 600, "--speed", 8)
    page.on("request", lambda request: asked.append(request.url))
    with dashboard("--state", state) as board:
        page.goto(board.link)
        expect(page.locator("#outage")).to_contain_text("No daemon has answered")
        with (
            daemon_in(state) as daemon,
            running("simulate", "engine", "--seed", 1, *fault, "--to", daemon.listen),
        ):
            alarm = page.locator("#alarms li", has_text="engine · t45").first
            expect(alarm).to_contain_text("against a known good one")
            expect(page.locator("#charts .chart-key > b")).to_have_text("t45, K")
            expect(page.locator(".lamp[data-tone=caution]")).to_have_text("t45")
            expect(page.locator("#charts .chart-key > button")).to_have_text(["reading", "expected"])
            page.wait_for_selector("#seen.pgse_map img")
            assert (
                page.locator("#seen img").first.evaluate("async i => (await i.decode(), i.naturalWidth)") > 1
            )
            expect(page).to_have_title("1 alarm to acknowledge · aeromon")
            expect(page.locator("#latency")).to_contain_text(" ms")

            alarm.get_by_text("Shelve", exact=True).click()
            alarm.get_by_text("10 min").click()
            daemon.until("alarm/engine", lambda message: message["state"] == "shelved")
            expect(page.locator("#headline")).to_have_text("1 source with a caution")
            alarm.get_by_text("Unshelve").click()
            expect(alarm).to_have_attribute("data-state", "raised")

            daemon.process.kill()
            expect(page.locator("#outage")).to_contain_text("The daemon is not answering")
            assert not page.locator(GREEN).count() and page.title().startswith("NOT WATCHING")
            alarm.get_by_role("button", name="Acknowledge").click()
            expect(alarm).to_have_attribute("data-state", "acknowledged")
    assert read_alarms(state)[0].state == "acknowledged"
    assert all(url.startswith((board.address, "data:")) for url in asked)


def test_the_page_is_read_only_until_it_gets_the_link_whose_token_it_then_hides(page, tmp_path):
    asked = []
    page.on("request", lambda request: asked.append(request.url + request.headers.get("referer", "")))
    hint, button = page.locator("#why-read-only"), page.locator("#alarms li [name=acknowledge]")
    with dashboard("--state", stored(tmp_path, record(1))) as board:
        page.goto(f"{board.address}#token=wrong%0Aé")
        expect(hint).to_contain_text("open the whole link")
        expect(page.locator("#alarms li")).to_have_count(1)
        expect(button).to_be_hidden()
        page.goto(board.link)
        expect(hint).to_be_hidden()
        expect(page).to_have_url(board.address)
        page.reload()
        button.click()
        expect(page.locator("#alarms li")).to_have_attribute("data-state", "acknowledged")
    assert not any(board.token in line for line in asked)


def test_a_dashboard_that_hangs_or_dies_leaves_nothing_green(page, tmp_path):
    health = health_of({"rig": source(n1="normal")})
    with stand_in(stored(tmp_path), health), dashboard("--state", tmp_path) as board:
        page.goto(board.address)
        expect(page.locator("#figures dd")).to_have_text(["cpu", "1.5 / 2.5 ms", "1,234", "5", "6", "0"])
        for stop in (signal.SIGSTOP, signal.SIGKILL):
            expect(page.locator("#headline")).to_have_text("All normal")
            expect(page.locator(GREEN)).not_to_have_count(0)
            expect(page.locator("#outage")).to_be_hidden()
            board.process.send_signal(stop)
            expect(page.locator("#outage")).to_contain_text("The dashboard is not answering")
            assert not page.locator(GREEN).count() and page.inner_text("#backend") == "–"
            board.process.send_signal(signal.SIGCONT)


def test_names_from_the_wire_stay_text(page, tmp_path):
    name, channel, unit = "<img src=x>&source=#/\u202e", '<a href="/x">b</a>\x1b', "<i>$K$</i>"
    sight = Sight("gadf", np.zeros((1, 4, 4), np.float32), (channel,), name, channel)
    samples = replace(trace(1.8e9, [1, 2, 3, 4, 5], (channel,), name), units=(unit,))
    health = health_of({"a": source(n1="normal"), name: source("alarm", **{channel: unit})})
    stored(tmp_path, record(1, name, channel, unit))
    with stand_in(tmp_path, health, samples, sight), dashboard("--state", tmp_path) as board:
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(f"{board.address}#source=a")
        page.click("#alarms a")
        expect(page.locator("#onset h2")).to_contain_text("<img src=x>")
        page.click("#live")
        expect(page.locator("#detail h2")).to_have_text(name.replace("\u202e", r"\u{202e}"))
        shown = channel.replace("\x1b", r"\u{1b}")
        expect(page.locator("#charts .chart-key > b")).to_have_text(f"{shown}, {unit}")
        expect(page.locator("#seen span")).to_have_text(shown)
        expect(page.locator("#closeup")).to_contain_text("Time, UTC")
        assert not page.locator("img[src=x], i, a[href='/x'], #charts a").count() and fits(page)


def test_what_a_browser_sends_for_another_local_page_is_refused(browser, tmp_path):
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        dashboard("--state", stored(tmp_path, record(1))) as board,
        ThreadingHTTPServer(("127.0.0.1", 0), files) as other,
        browser.new_page() as page,
    ):
        (tmp_path / "index.html").write_text(
            f'<form method=post action="{board.address}acknowledge"><button name=ids value=1>form</button>'
            f'</form><a href="{board.address}view">link</a>'
        )
        threading.Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
        for control in ("button", "a"):
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            with page.expect_response(f"{board.address}*") as answer:
                page.click(control)
            assert answer.value.status == 403
        other.shutdown()
    assert read_alarms(tmp_path)[0].state == "raised"


def test_among_200_sources_trouble_comes_first_and_only_alarms_shown_are_acknowledged(page, tmp_path):
    sources = {f"rig{n}": source(n1="normal", t45="normal") for n in range(200)}
    sources |= {"rig150": source("silent", n1="no_data"), "rig199": source("alarm", t45="bias")}
    stored(tmp_path, *(record(n, "rig199") for n in range(1, 104)))
    with stand_in(tmp_path, health_of(sources)), dashboard("--state", tmp_path) as board:
        page.goto(board.link)
        expect(page.locator("#census .pill")).to_have_text(["1 with a caution", "1 silent", "198 normal"])
        first = page.locator(".tile:nth-child(-n+5) b")
        expect(first).to_have_text(["rig199", "rig150", "rig0", "rig1", "rig2"])
        assert page.locator(".lamp").count() == 398 and fits(page)
        page.fill("#filter", "G15")
        expect(page.locator(".tile")).to_have_count(11)
        page.click("#census >> text=1 silent")
        expect(page.locator(".tile b")).to_have_text(["rig150"])
        page.click(".tile")
        expect(page.locator("#chart-note")).to_have_text("No samples are coming")
        page.get_by_text("Acknowledge these 100").click()
        expect(page.locator("#headline")).to_have_text("3 alarms to acknowledge")
