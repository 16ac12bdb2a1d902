"""The charts of the reports and the dashboard: `charts.js`, which draws with uPlot.

`uplot/` holds uPlot 1.6.32 as its makers release it (`npm pack uplot`), with its MIT licence.
"""

from pathlib import Path

_HERE = Path(__file__).parent

# A page includes or serves these, in this order.
STYLES = (_HERE / "palette.css", _HERE / "uplot" / "uPlot.min.css", _HERE / "charts.css")
SCRIPTS = (_HERE / "uplot" / "uPlot.iife.min.js", _HERE / "charts.js")
LICENCE = _HERE / "uplot" / "LICENSE"
