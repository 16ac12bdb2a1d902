"""Scores on public recordings: Cranfield's rig, ALFA's drone and DASHlink's surfaces. None is trained on."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...stream.block import Block
from ...stream.errors import InputError
from ...stream.readers.detect import read_log
from ..progress import counting
from .scoring import Examiner, ServoScores, ServoTrial, episodes, score_simulated

_CRANFIELD_CHANNELS, _CRANFIELD_DT = ("set_point", "position_error", "current", "load"), 0.04
_CRANFIELD_CAUSES = {"backlash": "backlash", "lackLubrication": "friction", "spalling": "spalling"}
_DEAD_SURFACES = {"655200207210903": "ELEV_1"}

_Test = tuple[str, int, int]  # a Cranfield test's condition, load and number


def score_servos(
    examiner: Examiner, folder: Path | None, runs: int, hours: float, seed: int
) -> list[ServoScores]:
    """On the recordings in the folder, or without one on `runs` simulated servos."""
    if folder is None:
        return [score_simulated(examiner, runs, hours, seed)]
    if not (scores := list(score_recorded(examiner, folder))):
        raise InputError(f"{folder}: has no cranfield-ema, alfa or dashlink/surfaces to score servos on")
    return scores


def score_recorded(
    examiner: Examiner, folder: Path, is_chosen: Callable[[str], bool] = bool
) -> Iterator[ServoScores]:
    """Of those data sets that the folder has. Only the files whose names are chosen are scored."""
    if flights := [path for path in sorted(folder.glob("dashlink/surfaces/*.csv*")) if is_chosen(path.name)]:
        yield _score_surfaces(examiner, flights)
    if files := sorted(folder.glob("cranfield-ema/*.csv*")):
        tests = _cranfield_tests([path for path in files if is_chosen(path.name) or "normal" in path.name])
        yield _score_cranfield(examiner, "Cranfield, healthy tests held out", tests, lambda test: test[2] % 5)
        for load in sorted({load for _, load, _ in tests}):
            title = f"Cranfield, with the load of {load} kgf left out"
            yield _score_cranfield(examiner, title, tests, lambda test: test[1], [load])
    if (folder / "alfa/labels.csv").is_file():
        yield _score_alfa(examiner, folder / "alfa", is_chosen)


def _hours(blocks: Sequence[Block]) -> float:
    return sum(block.rows * block.dt for block in blocks) / 3600


def _score_surfaces(examiner: Examiner, paths: Sequence[Path]) -> ServoScores:
    trials, hours, false_alarms = [], 0.0, 0
    for path in paths:
        log = read_log(path)
        alarms, dead = examiner.alarms(log.with_context()), _DEAD_SURFACES.get(path.name.partition(".")[0])
        trials += [ServoTrial("jam", tuple(a for a in alarms if a.channel == dead))] if dead else []
        hours += _hours(log.blocks)
        false_alarms += episodes([alarm for alarm in alarms if alarm.channel != dead])
    scores = ServoScores.of(
        "DASHlink's surfaces, with nothing fitted", trials, len(paths), hours, false_alarms
    )
    return replace(scores, by_cause={cause: replace(s, in_time=None) for cause, s in scores.by_cause.items()})


def _cranfield_tests(paths: Sequence[Path]) -> dict[_Test, list[Block]]:
    """A test is five cycles, one after another."""
    tests = dict[_Test, list[Block]]()
    for path in paths:
        for (load, number, _), rows in pd.read_csv(path).groupby(["load", "run", "group"]):
            cycles = tests.setdefault((path.name.partition(".")[0], int(str(load)), int(str(number))), [])
            samples = rows[list(_CRANFIELD_CHANNELS)].to_numpy(np.float32)
            t0 = cycles[-1].end_s if cycles else 0.0
            cycles.append(
                Block("rig", t0, _CRANFIELD_DT, _CRANFIELD_CHANNELS, samples, after_gap=bool(cycles))
            )
    return tests


def _score_cranfield(
    examiner: Examiner,
    title: str,
    tests: dict[_Test, list[Block]],
    fold_of: Callable[[_Test], int],
    folds: Sequence[int] = (),
) -> ServoScores:
    """Each test is scored by a model of the healthy tests of the other folds."""
    trials, healthy, false_alarms = [], list[_Test](), 0
    for fold in folds or sorted(set(map(fold_of, tests))):
        examiner.fit(
            [cycles for test, cycles in tests.items() if test[0] == "normal" and fold_of(test) != fold]
        )
        for test in counting([test for test in tests if fold_of(test) == fold], "tests scored"):
            alarms = examiner.alarms(tests[test])
            if test[0] == "normal":
                healthy, false_alarms = [*healthy, test], false_alarms + bool(alarms)
            else:
                trials.append(ServoTrial(_CRANFIELD_CAUSES[re.sub(r"\d", "", test[0])], tuple(alarms)))
    return ServoScores.of(
        title, trials, len(healthy), sum(_hours(tests[test]) for test in healthy), false_alarms
    )


def _score_alfa(examiner: Examiner, folder: Path, is_chosen: Callable[[str], bool]) -> ServoScores:
    """Each day's flights are scored by a model of the other days' flights, up to their failures."""
    labels = pd.read_csv(folder / "labels.csv").fillna({"onset": np.inf})
    flights = [
        (name, label, onset_s, read_log(folder / name).with_context()[0])
        for name, label, onset_s in zip(labels["file"], labels["label"], labels["onset"], strict=True)
    ]
    healthy = {
        name: replace(b, data=b.data[: int(min(onset_s / b.dt, b.rows))]) for name, _, onset_s, b in flights
    }
    trials, scored, false_alarms = [], list[Block](), 0
    for day in sorted({name[:10] for name in healthy}):
        examiner.fit(
            [[block] for name, block in healthy.items() if not name.startswith(day)], watches_all=True
        )
        for name, label, onset_s, block in (f for f in flights if f[0].startswith(day) and is_chosen(f[0])):
            alarms = examiner.alarms([block])
            scored, false_alarms = (
                [*scored, healthy[name]],
                false_alarms + any(a.raised_s < onset_s for a in alarms),
            )
            if np.isfinite(onset_s):
                after = tuple(alarm for alarm in alarms if alarm.raised_s >= onset_s)
                trials.append(
                    ServoTrial(label, after, delay=after[0].raised_s - onset_s if after else np.inf)
                )
    return ServoScores.of("ALFA, a day left out", trials, len(scored), _hours(scored), false_alarms)
