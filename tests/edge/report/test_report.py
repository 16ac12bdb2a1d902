"""The report, in a real browser."""

import base64
import re
from dataclasses import replace

import numpy as np
import pytest

from aeromon.edge import diagnose
from aeromon.edge.catalog import Catalog
from aeromon.edge.events import Alarm, Picture, Update
from aeromon.edge.flights.flight import Failure
from aeromon.edge.flights.illustrator import Illustrator
from aeromon.edge.flights.images import images_of
from aeromon.edge.flights.replaying import flight_of
from aeromon.edge.flights.traces import thinned
from aeromon.edge.monitor import Monitor
from aeromon.edge.report import page as pages
from aeromon.stream.errors import InputError
from aeromon.stream.overwriting import require_writable
from aeromon.stream.readers.detect import read_table
from aeromon.stream.simulators.scenario import Fault, simulate
from tests.edge.made_flights import alarm, found, piston, without_oil_pressure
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


def test_a_sensor_fault_has_its_trace_expected_value_image_and_action(page, show):
    path = show(simulated("engine", Fault("open", 25, 0.5, "t45")))
    card = page.locator("article")
    assert card.locator("h3").inner_text() == "t45 open" and "wiring" in card.locator(".action").inner_text()
    reading, expected = (card.locator(f"path.{role}").bounding_box() for role in ("reading", "expected"))
    assert reading["y"] < expected["y"] - 50 and reading["width"] > 300
    assert card.locator("img").count() == 3 and "PGSE" in card.locator("figcaption").inner_text()
    assert path.stat().st_size < 100_000


def test_an_actuator_fault_shows_every_channel_and_its_gadf(page, show):
    show(simulated("eha", Fault("cylinder_leak", 15, 0.9)))
    card = page.locator("article")
    assert card.locator("h3").inner_text() == "Whole machine cylinder_leak"
    assert card.locator("path.reading").count() == card.locator("img").count() == 8
    assert "GADF" in card.locator("figcaption").inner_text() and page.locator("a.tag").count() == 1


def test_a_dead_cylinder_is_one_card_with_both_sensors_beside_their_siblings(page, show):
    egt, cht = "EGT6 (degF)", "CHT6 (degF)"
    alarms = (egt, "bias", 200, 210, 220), (egt, "plant", 200, 220, None), (cht, "plant", 215, 220, None)
    show(with_alarms(piston(), *alarms, episode=1))
    card = page.locator("article")
    assert (card.locator("path.reading").count(), card.locator("path.sibling").count()) == (2, 10)
    assert "cylinder 6 itself" in card.inner_text() and "machine itself did this" in card.inner_text()
    assert "row 201, timestamp 2025-05-01 10:03:20" in card.inner_text()
    assert "probe" not in page.inner_text("main") and "bias, then plant" in page.inner_text("table")


def test_an_alarm_on_a_context_channel_is_drawn(page, show):
    table = piston().assign(**{"IAS (kt)": 120.0, "Volts (V)": np.linspace(14, 11, 400)})
    flight = with_alarms(table, ("Volts (V)", "plant", 200, 220, None), cause="charging", part="bus")
    show(flight)
    assert "Volts (V)" not in flight.to_json()["channels"] and flight.alarms[0].row == 201
    card = page.locator("article")
    assert card.locator("h3").inner_text() == "bus charging" and "alternator" in card.inner_text()
    assert card.locator("path.reading").bounding_box()["height"] > 50
    assert page.locator("a.tag").inner_text() == "charging"


def test_repeats_share_a_card_that_has_each_of_them(page, show):
    show(with_alarms(piston(), *(("RPM", "spike", t, t + 5, t + 20) for t in (100, 200, 300))))
    assert "3 times, about every 1:40" in page.locator("article").inner_text()
    page.click("text=All 3 alarms")
    assert page.locator("article path.reading:visible").count() == 3
    assert "2025-05-01 10:05:00" in page.inner_text("article table")


def test_no_alarms_comes_with_what_was_not_checked_and_why(page, show):
    show(diagnose(piston(seconds=20), channels=["EGT*"]))
    text = page.inner_text("main")
    assert "Not checked: too few samples" in text and "No alarms" not in text
    assert re.search(r"EGT1 \(degF\)\s+not checked\s+too few samples", text)
    assert re.search(r"8 other channels: not among --channels\s+RPM, Oil Press", text)


def test_a_recorders_other_channels_are_listed_as_not_monitored(page, show, recordings):
    show(diagnose(recordings / "garmin-g3x/log_20230731_112125.csv"))
    assert re.search(r"not monitored by default.*\s+.*Pressure Altitude", page.inner_text("main"))


def test_names_stay_text(page, show):
    name = "\"'><img src=x onerror=alert(1)></title></style><script>alert(1)</script>{{7*7}}\u202e"
    flight = diagnose(without_oil_pressure(piston()).rename(columns={"Oil Press (psi)": name}))
    flight = replace(flight, file=f"{name}\udcff", left_out={name: name}, notes=(name,), units={name: name})
    show(flight, flight, failures=[Failure(name, name)])
    assert page.locator("script:not([type]), [onerror]").count() == 0 and "\u202e" not in page.content()
    card = page.locator("article", has_text="no_data").first
    assert (
        card.locator("h3").inner_text() == f"{name[:-1]}\\u202e no_data" and not card.locator("img").count()
    )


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
    monkeypatch.setattr(pages, "_MOST_CLOSEUPS", 2)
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
    assert page.locator(".fleet tbody tr").count() == 6 and page.locator(".closeup").count() == 2
    assert all(
        words in page.inner_text("#fleet") for words in ("bad.csv: the file", "RPM had alarms in 3 of 6")
    )


def test_a_long_trace_keeps_a_spike_of_one_sample_and_breaks_at_a_gap():
    times = np.arange(200_000) * 0.01
    values = np.zeros(len(times), np.float32)
    values[[12_345, 12_346, 170_001]] = 7, -3, np.inf
    values[100_000:120_000] = np.nan
    trace = thinned("a", times, values, 0, 2000)
    assert len(trace.values) < 1000 and (np.nanmin(trace.values), np.nanmax(trace.values)) == (-3, 7)
    assert trace.times[np.nanargmax(trace.values)] == pytest.approx(123.45, abs=5)
    assert trace.times[np.isnan(trace.values)] == pytest.approx([1200])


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
