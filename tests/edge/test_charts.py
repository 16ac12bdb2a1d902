"""The script that draws every page's charts, in a real browser."""

import pytest

from aeromon.edge import charts

TWO_CHARTS = """() => {
  const t = Array.from({ length: 1001 }, (_, n) => n);
  group = new Charts.Group(Charts.elapsed("Time since the log began"));
  document.body.append(group.controls);
  const add = (spec) => group.add(document.body.appendChild(document.createElement("div")), spec);
  first = add({
    title: "Exhaust", unit: "°F", limits: [{ value: 1900, label: "limit", level: "warning" }],
    bands: [{ from: 600, to: null, level: "warning" }], marks: [{ at: 300, label: "new plugs" }],
    series: [
      { name: "<b>EGT1</b>", cylinder: 1, t, y: t.map((n) => (n === 501 ? null : 1000 + n)) },
      { name: "EGT6", cylinder: 6, t: [0, 500, 1000], y: [1400, 1300, 1200] },
    ],
  });
  second = add({ title: "Heads", series: [{ name: "CHT6", cylinder: 6, t, y: t }] });
}"""
SHOWN = "[first, second].map(({ plot }) => [plot.scales.x.min, plot.scales.x.max])"


@pytest.fixture
def drawn(page):
    for style in charts.STYLES:
        page.add_style_tag(path=style)
    for script in charts.SCRIPTS:
        page.add_script_tag(path=script)
    page.evaluate(TWO_CHARTS)
    return page


def test_a_drag_zooms_every_chart_an_update_keeps_the_zoom_and_a_double_click_ends_it(drawn):
    box = drawn.locator(".u-over").first.bounding_box()
    drawn.mouse.move(box["x"] + box["width"] / 4, box["y"] + 50)
    drawn.mouse.down()
    drawn.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    drawn.mouse.up()
    drawn.evaluate("second.update({ ...second.spec, title: 'Cylinder heads' })")
    assert drawn.evaluate(SHOWN) == [pytest.approx([250, 500], abs=2)] * 2
    drawn.locator(".u-over").last.dblclick()
    assert drawn.evaluate(SHOWN) == [[0, 1000]] * 2


def test_the_keyboard_reads_single_samples_on_every_chart_and_names_stay_text(drawn):
    drawn.locator(".chart-plot").first.focus()
    for key in ["ArrowRight", *"++++++"]:
        drawn.keyboard.press(key)
    assert drawn.locator(".chart-key button").all_inner_texts() == [
        "<b>EGT1</b>1,500",
        "EGT61,300",
        "CHT6500",
    ]
    drawn.keyboard.press("ArrowRight")
    assert drawn.locator("data").all_inner_texts() == ["–", "1,300", "501"]
    assert drawn.locator("time").all_inner_texts() == ["8 min 21 s"] * 2
    drawn.keyboard.press("Escape")
    assert drawn.evaluate(SHOWN) == [[0, 1000]] * 2


def test_two_fingers_zoom_and_a_cylinder_keeps_its_colour_at_any_width(drawn):
    drawn.set_viewport_size({"width": 360, "height": 700})
    drawn.wait_for_function("first.plot.width < 360")
    box, touch = drawn.locator(".u-over").first.bounding_box(), drawn.context.new_cdp_session(drawn)
    for kind, shares in (("touchStart", (0.4, 0.6)), ("touchMove", (0.1, 0.9)), ("touchEnd", ())):
        points = [{"x": box["x"] + share * box["width"], "y": box["y"] + 50} for share in shares]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    drawn.wait_for_function("group.zoomed")
    assert drawn.evaluate(SHOWN) == [pytest.approx([375, 625], abs=5)] * 2
    one, six, head = drawn.evaluate(
        "[first, second].flatMap(c => c.plot.series.slice(1).map(s => s.stroke()))"
    )
    assert one != six == head
