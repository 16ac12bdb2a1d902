"""A benchmark's results as JSON and as a table."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .contenders import NumpyOnnxRuntime
from .race import Missing, Result


@dataclass(frozen=True)
class Report:
    machine: dict[str, Any]
    results: Sequence[Result]
    missing: Sequence[Missing]

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def to_text(self) -> str:
        machine, peer = self.machine, NumpyOnnxRuntime.name
        lines = [
            f"{machine['processor']} ({machine['vectors']}), one thread; GPU: {machine['gpu'] or 'none'}",
            ", ".join(f"{name} {version}" for name, version in machine["versions"].items()),
            "",
            "case        batch  contender             p50 µs    p99 µs  calls  speed-up",
        ]
        baselines = {(r.case, r.batch): r.p50_us for r in self.results if r.contender == peer}
        for r in self.results:
            baseline = baselines.get((r.case, r.batch))
            ratio = f"{baseline / r.p50_us:9.2f}×" if baseline and r.contender != peer else ""
            times = f"{r.p50_us:9.0f} {r.p99_us:9.0f} {r.calls:6}"
            lines.append(f"{r.case:<11} {r.batch:5}  {r.contender:<18} {times}{ratio}")
        if baselines:
            lines += ["", f"A batch is that many sources. Speed-up is over {peer}, in p50."]

        cases: dict[tuple[str, str], list[str]] = {}
        for missing in self.missing:
            cases.setdefault((missing.contender, missing.reason), []).append(missing.case)
        lines += [f"not run: {name} on {', '.join(where)}: {why}" for (name, why), where in cases.items()]
        return "\n".join(lines)
