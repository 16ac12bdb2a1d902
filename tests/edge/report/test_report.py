"""The report, in a real browser."""

import base64
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from aeromon.edge import diagnose
from aeromon.edge.catalog import Catalog
from aeromon.edge.demo import made_up_flight
from aeromon.edge.events import Alarm, Picture, Update
from aeromon.edge.flights.flight import Failure
from aeromon.edge.flights.illustrator import Illustrator
from aeromon.edge.flights.images import images_of
from aeromon.edge.flights.replaying import flight_of
from aeromon.edge.monitor import Monitor
from aeromon.edge.report import page as pages
from aeromon.stream.errors import InputError
from aeromon.stream.overwriting import require_writable
from aeromon.stream.readers.detect import read_table
from aeromon.stream.simulators.scenario import Fault, simulate
from tests.edge.flights.test_replay import told
from tests.edge.made_flights import alarm, found, overheated, piston, without_oil_pressure
from tests.edge.processes import aeromon, assert_refused


@pytest.fixture
def show(page, tmp_path):
    """Opens the report of some flights. It may ask for nothing but itself."""
    requests, path = [], tmp_path / "report.html"
    page.on("request", lambda request: requests.append(request.url))

    def opened(*flights, failures=()):
        pages.write_report(flights, path, failures)
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
        expect(page.locator(".panel:not(:has(canvas))")).to_have_count(0)
        return path

    yield opened
    assert {url for url in requests if not url.startswith("data:")} == {path.as_uri()}


def simulated(plant, *faults):
    block = simulate(plant, 40, 1, faults).block
    return diagnose(block.data, rate_hz=100, names=block.channels)


def with_alarms(table, *alarms, **shared):
    """The real monitor's expected values and siblings, with alarms that depend on no model."""
    log, catalog = read_table(table), Catalog(backend="cpu")
    monitor = Monitor(catalog)
    events = [event for event in monitor.feed(*log.with_context()) if not isinstance(event, Alarm | Update)]
    given = [Alarm(id, "table", *fields, 0.9, **shared) for id, fields in enumerate(alarms, 1)]
    return flight_of(log, events + given, monitor, catalog, Illustrator())


def titles(page):
    return page.locator(".panel .chart-key > b").all_inner_texts()


def readings(page, place=0):
    """A chart's lines, and their values at the cursor."""
    return (
        page.locator(".panel")
        .nth(place)
        .evaluate(
            """panel => Object.fromEntries([...panel.querySelectorAll(".chart-key button")].map(
            b => [b.ariaLabel ?? b.firstChild.data, +b.lastChild.textContent.replace(",", "")]))"""
        )
    )


def choose(page, button, time):
    button.press("Enter")
    expect(page.locator(".panel time").first).to_have_text(time)


def test_the_first_screen_says_which_cylinder_failed_when_and_how_cold_it_got(page, show, recordings):
    flight = diagnose(recordings / "garmin-g3x/log_20240314_123311.csv.xz")
    page.set_viewport_size({"width": 360, "height": 700})
    assert show(flight).stat().st_size < 2e6
    said = page.locator("article.finding > :is(h3, p)")
    what, when, action = said.all_inner_texts()
    assert re.search(r"Cylinder 6 stopped firing: its exhaust fell.* to 13\d °F", what)
    assert re.match(r"It began at 12:42:\d\d local time", when) and "injector" in action
    assert all(words in told(flight) for words in (what.removeprefix("warning "), when, action))
    expect(said.last).to_be_in_viewport(ratio=1)
    assert titles(page)[:3] == ["Exhaust gas, °F", "Cylinder heads, °F", "RPM"]
    assert re.search(r"not monitored by default.*\s*.*Pressure Altitude", page.text_content(".not-checked"))

    choose(page, page.locator("[data-show]").first, re.search(r"[\d:]{8}", when)[0])
    expect(page.locator(".panel").first).to_be_in_viewport()
    page.select_option("select", label="Pressure Altitude")
    page.click("text=Add chart")
    expect(page.locator(".panel b").first).to_have_text("Pressure Altitude, ft")
    assert 2000 < readings(page)["Pressure Altitude"] < 2400
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_finding_zooms_every_chart_and_the_keyboard_goes_on_to_single_samples(page, show):
    table = piston()
    egt, cht = "EGT6 (degF)", "CHT6 (degF)"
    alarms = (egt, "bias", 200, 210, 220), (egt, "plant", 200, 220, None), (cht, "plant", 215, 220, None)
    show(with_alarms(table, *alarms, episode=1))
    card = page.locator("article")
    assert "cylinder 6 itself" in card.inner_text() and "probe" not in page.inner_text("main")
    page.click("text=Details")
    assert re.search(
        r"machine itself did this(?s:.*)bias, then plant.*201\s+2025-05-01 10:03:20", card.inner_text()
    )
    choose(page, page.locator("[data-show]"), "10:03:20")
    expect(page.get_by_role("button", name="Show all")).to_be_enabled()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".panel time").last).to_have_text("10:03:22")
    for key in (*"+++++", "ArrowRight"):
        page.keyboard.press(key)
    for place, kind in enumerate(("EGT", "CHT")):
        logged = {f"{kind}{n}": table.loc[203, f"{kind}{n} (degF)"] for n in range(1, 7)}
        assert readings(page, place).items() >= logged.items()
    colours = page.locator(".chart-key button").evaluate_all(
        "all => all.map(b => [b.firstChild.data, b.style.cssText])"
    )
    assert dict(colours)["EGT6"] == dict(colours)["CHT6"] != dict(colours)["CHT5"]


def test_limits_and_alarms_go_on_the_charts_of_their_channels(page, show):
    show(diagnose(overheated(piston())))
    heads, exhausts, *_ = json.loads(page.text_content(".charts script"))["panels"]
    assert [(line["value"], line["level"]) for line in heads["limits"]] == [
        (460, "caution"),
        (480, "warning"),
    ]
    assert "warning" in {band["level"] for band in heads["bands"]} and not exhausts["bands"]
    assert "Past a limit: CHT2." in page.inner_text(".limits")


def test_a_sensor_fault_has_its_expected_value_and_its_image_one_click_away(page, show):
    show(simulated("engine", Fault("open", 25, 0.5, "t45")))
    card = page.locator("article")
    assert "t45 reads" in card.inner_text() and "wiring" in card.locator(".action").inner_text()
    assert re.search(r"It began 2[45][.\d]* s into the log", card.inner_text())
    assert card.locator("img:visible").count() == 0
    page.click("text=What the network saw")
    assert card.locator("img:visible").count() == 3 and "PGSE" in card.locator("figcaption").inner_text()
    choose(page, page.locator("[data-show]"), re.compile(r"2[45][.\d]* s"))
    for _ in range(10):
        page.keyboard.press("ArrowRight")
    assert readings(page)["t45"] > 1.2 * readings(page)["t45 expected"] > 0


def test_an_actuator_fault_shows_every_channel_and_its_gadf(page, show):
    show(simulated("eha", Fault("cylinder_leak", 15, 0.9)))
    card = page.locator("article")
    assert "Oil leaks past the actuator's piston" in card.locator("h3").inner_text()
    assert page.locator(".chart-key button").count() == card.locator("img").count() == 8
    assert "GADF" in card.locator("figcaption").text_content() and "Magneto" not in page.inner_text("main")


def test_a_servos_command_and_response_share_a_chart(page, show):
    command = 20 * np.sin(np.arange(500) / 20)
    table = {
        "aileron_cmd (deg)": command,
        "aileron_pos (deg)": np.roll(command, 2),
        "current (A)": command**2,
    }
    show(diagnose(pd.DataFrame(table), rate_hz=50))
    assert list(readings(page)) == ["aileron_cmd", "aileron_pos"] and titles(page)[1:] == ["current, A"]


def test_an_alarm_on_a_context_channel_is_drawn(page, show):
    table = piston().assign(**{"IAS (kt)": 120.0, "Volts (V)": np.linspace(14, 11, 400)})
    flight = with_alarms(table, ("Volts (V)", "plant", 200, 220, None), cause="charging", part="bus")
    show(flight)
    assert "Volts (V)" not in flight.to_json()["channels"] and flight.alarms[0].row == 201
    assert "alternator" in page.inner_text("article") and titles(page)[0] == "Volts, V"
    page.locator(".close").first.click()
    choose(page, page.locator("[data-show]"), "10:03:20")
    assert readings(page) == {"Volts": pytest.approx(12.5, abs=0.01)}


def test_repeats_share_a_card_that_has_each_of_them(page, show):
    show(with_alarms(piston(), *(("RPM", "spike", t, t + 5, t + 20) for t in (100, 200, 300))))
    assert "3 times, about every 1 min 40 s" in page.locator("article").inner_text()
    page.click("text=All 3 alarms")
    assert "2025-05-01 10:05:00" in page.inner_text("article table")


def test_the_findings_and_tables_read_and_print_without_scripts(browser, tmp_path):
    pages.write_report([made_up_flight(Catalog(backend="cpu"))], tmp_path / "flight.html")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((tmp_path / "flight.html").as_uri())
        for media in ("screen", "print"):
            page.emulate_media(media=media)
            text = page.inner_text("main")
            assert re.search(r"Cylinder 3 stopped firing.*\s+It began at 10:2[45]", text)
            assert "peaked in the order 3, 1, 4, 2" in text and re.search(
                r"on the first, °F(\s+\+\d\d){4}", text
            )
            assert page.locator("button:visible, .charts:visible").count() == 0


def test_no_alarms_comes_with_what_was_not_checked_and_why(page, show):
    show(diagnose(piston(seconds=20), channels=["EGT*"]))
    text = page.inner_text("main")
    assert "Not checked: too few samples" in text and "No alarms" not in text
    assert re.search(r"EGT1, .* and EGT6 were not checked \(too few samples", text)
    assert re.search(r"8 other channels: not among --channels\s+RPM, Oil Press", page.text_content("main"))


def test_names_stay_text(page, show):
    name = "\"'><img src=x onerror=alert(1)></title></style><script>alert(1)</script>{{7*7}}\u202e"
    flight = diagnose(without_oil_pressure(piston()).rename(columns={"Oil Press (psi)": name}))
    flight = replace(flight, file=f"{name}\udcff", left_out={name: name}, notes=(name,), units={name: name})
    show(flight, flight, failures=[Failure(name, name)])
    assert page.locator("[onerror]").count() == 0 and "alert(1)</script>" not in page.content()
    card = page.locator("article", has_text="no_data").first
    assert f"{name[:-1]}\\u202e" in card.locator("h3").inner_text() and not card.locator("img").count()
    choose(page, card.locator("[data-show]"), "10:03:20")
    assert titles(page)[0].startswith(name[:40]) and "\u202e" not in page.content()
    assert page.locator("[onerror]").count() == 0


def test_it_fits_a_phone_follows_a_dark_screen_and_prints_light(page, show):
    page.set_viewport_size({"width": 360, "height": 700})
    show(diagnose(without_oil_pressure(piston())), found(alarm("RPM", "spike"), file="x" * 200))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    papers = []
    for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        papers.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert papers[0] == papers[2] == "rgb(255, 255, 255)" != papers[1]


def test_a_fleets_page_has_every_row_and_a_bounded_number_of_flights(page, show, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_FLIGHTS", 3)
    monkeypatch.setattr(pages, "_TRACE_BYTES", 12_000)
    faulty = with_alarms(piston(), ("RPM", "spike", 100, 105, 120))
    flights = [replace(faulty, file=f"{n}.csv", alarms=faulty.alarms * (n < 3)) for n in range(6)]
    pages.make_room(flights)
    assert [bool(flight.illustrations) for flight in flights] == [True] * 3 + [False] * 3
    show(*flights, failures=[Failure("bad.csv", "bad.csv: the file is empty")])
    assert page.locator("h1").all_inner_texts() == [
        "6 flights, 3 with warnings or cautions",
        "0.csv",
        "1.csv",
        "2.csv",
    ]
    assert page.locator(".fleet tbody tr").count() == 6
    assert all(len(data) < 12_000 for data in page.locator(".charts script").all_text_contents())
    assert not titles(page) and "Replay this flight alone" in page.text_content(".charts")
    page.locator(".fleet a").nth(1).click()
    expect(page.locator("#flight-1 .panel canvas")).to_have_count(4)
    assert all(
        words in page.inner_text("#fleet") for words in ("bad.csv: the file", "RPM had alarms in 3 of 6")
    )


def test_an_image_has_a_pixel_for_each_value(page):
    (image,) = images_of(Picture("pgse_map", np.float32([[[0, 0, 4], [0, np.nan, 0]]]), ("a",)))
    assert base64.b64decode(image.data_uri.partition(",")[2]) == image.png
    reds = page.evaluate(
        """async uri => {
            const image = Object.assign(new Image(), {src: uri});
            await image.decode();
            const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
            canvas.drawImage(image, 0, 0);
            const {data} = canvas.getImageData(0, 0, image.width, image.height);
            return [...data].filter((_, i) => i % 4 == 0);
        }""",
        image.data_uri,
    )
    assert [red > 200 for red in reds] == [False, False, True, False, False, False]


def test_a_report_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    assert_refused(
        aeromon("replay", "missing.csv", "--report", tmp_path / "no/r.html"), "no/r.html", "no folder"
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [("log.html", "an input"), ("link.html", "an input"), ("other.csv", "--force"), ("", "a folder")],
)
def test_a_report_never_replaces_a_log(name, cause, tmp_path):
    for log in ("log.html", "other.csv"):
        (tmp_path / log).write_text("time,a\n0,1\n")
    (tmp_path / "link.html").symlink_to("log.html")
    with pytest.raises(InputError, match=cause):
        require_writable(tmp_path / name, pages.REPORT, found=[str(tmp_path / "log.html")])
    with pytest.raises(InputError, match=cause):
        found(file=str(tmp_path / "log.html")).write_report(tmp_path / name)
    assert (tmp_path / "log.html").read_text() == (tmp_path / "other.csv").read_text() == "time,a\n0,1\n"
