"""The fleet's page, in a real browser."""

from dataclasses import replace
from datetime import date

import pytest

from aeromon.edge.aircraft_file import Work
from aeromon.edge.flights.findings import TONES
from aeromon.edge.report.page import write_report
from tests.edge.made_fleet import flight_on
from tests.edge.made_flights import alarm

NOTE = "</script><img src=x onerror=alert(1)> {{7*7}}"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Cylinder 6 runs hot on the fourth and fifth flights, and oil pressure sinks from the fifth."""
    work, path = (Work(date(2025, 5, 11), NOTE),), tmp_path_factory.mktemp("fleet") / "fleet.html"
    flights = [
        flight_on(2 * n, oil=0.95 ** max(0, n - 4), EGT6=150 * (n in (4, 5)), work=work) for n in range(1, 10)
    ]
    flights[0] = replace(flights[0], alarms=(alarm("RPM", "spike"),))
    write_report(flights, path)
    return path.as_uri()


def test_a_finding_links_to_its_flights_and_each_opens_in_the_colour_of_its_row(page, report):
    page.goto(report)
    gap = page.locator(".story", has_text="EGT6")
    assert gap.locator("dt").all_inner_texts() == ["Began", "Last seen", "Work", "Gone by"]
    gap.locator("dd a").last.click()
    assert page.inner_text(":target h1") == "12.csv"
    rows, opened = [], []
    for row in page.locator(".fleet tbody tr").all():
        rows.append(row.locator(".result").inner_text().strip())
        verdict = page.locator(f"{row.locator('a').get_attribute('href')} .verdict").first
        opened += [tone for tone in TONES if tone in verdict.get_attribute("class").split()]
    assert rows == opened == ["caution", "clear", "clear", "advisory", *["caution"] * 5]


def test_on_a_phone_a_trend_is_drawn_and_read_by_keyboard_with_no_request(page, report):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report)
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(".story .chart-plot:focus").count():
            break
    page.keyboard.press("ArrowRight")
    key = page.locator(".story .chart-key").inner_text()
    assert "Oil Press, psi" in key and "2025-05-10 10:00" in key
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#fleet img").count() == 0 and NOTE in page.inner_text(".work")
    assert {url for url in requests if not url.startswith("data:")} == {report}


def test_without_scripts_the_findings_the_work_and_the_figures_still_read_and_print(page, report):
    with page.context.browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(report)
        plain.emulate_media(media="print")
        text = plain.inner_text("#fleet")
        assert "fell flight by flight" in text and "EGT6 gap went from" in text
        assert plain.locator(".trend:visible").count() == 0
        assert plain.locator(".figures").last.locator("tbody tr:visible").count() == 9


def test_a_downloads_page_names_the_file_and_claims_no_choice_when_only_brief_runs_are_left_out(tmp_path):
    flights = [
        replace(flight_on(n), file="N1/all.jpi", flight=n, flights_in_file=3, duration_s=length, started=None)
        for n, length in enumerate((60, 4000, 5000), 1)
    ]
    write_report(flights, tmp_path / "fleet.html")
    html = (tmp_path / "fleet.html").read_text()
    assert "3 flights in N1/all.jpi" in html
    assert "chosen for their alarms" not in html and "named by the date" not in html
