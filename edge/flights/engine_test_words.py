"""Magneto checks and lean sweeps, as people read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..faults import CAUTION, cause_of
from ..words import figure, listed, unit_name
from .clock import LogClock
from .engine_tests import EngineTest, LeanSweep, MagnetoCheck
from .flight import Remark

_ORDINALS = ("first", "second")


@dataclass(frozen=True)
class Cell:
    text: str
    stands_out: bool = False


@dataclass(frozen=True)
class ToldTest:
    """A table whose columns after the first are the `cylinders`."""

    test: EngineTest
    title: str
    summary: str
    cylinders: tuple[int, ...]
    rows: tuple[tuple[str, tuple[Cell, ...]], ...]


def told_test(test: EngineTest, clock: LogClock) -> ToldTest:
    when = f"{'' if test.engine == 'engine' else f' ({test.engine})'} {clock.at(test.start_s)}"
    return _magneto_check(test, when) if isinstance(test, MagnetoCheck) else _lean_sweep(test, when)


def remarks_on(tests: Sequence[EngineTest]) -> Iterator[Remark]:
    """An exhaust that cools is a finding. On sound engines, some merely fail to warm."""
    for check in (test for test in tests if isinstance(test, MagnetoCheck)):
        for number in check.failed:
            fall = figure(-min(magneto.rises.get(number, 0) for magneto in check.magnetos), check.unit)
            whose = "" if check.engine == "engine" else f" ({check.engine})"
            summary = f"Cylinder {number}{whose} failed the magneto check: its exhaust fell by {fall}."
            yield Remark(
                CAUTION,
                summary,
                cause_of("spark_plug").advice(),
                check.channels,
                (check.start_s, check.end_s),
            )


def _magneto_check(check: MagnetoCheck, when: str) -> ToldTest:
    first, second = (f"{magneto.drop_rpm:.0f}" for magneto in check.magnetos)
    sentences = [
        f"From {figure(check.rpm, 'rpm')}, the speed dropped by {first} rpm on the first magneto "
        f"and by {second} rpm on the second."
    ]
    cylinders, rows = tuple(sorted({n for magneto in check.magnetos for n in magneto.rises})), []
    for ordinal, magneto in zip(_ORDINALS, check.magnetos, strict=True):
        if magneto.not_rising:
            sentences.append(
                f"On the {ordinal}, the exhaust of {_cylinders(magneto.not_rising)} did not rise, "
                "which can mean a weak or dead plug."
            )
        cells = (
            Cell(f"{round(magneto.rises[n]):+d}" if n in magneto.rises else "", n in magneto.not_rising)
            for n in cylinders
        )
        rows.append((_with_unit(f"EGT rise on the {ordinal}", check.unit), tuple(cells)))
    if not sentences[1:]:
        sentences.append("No cylinder's exhaust failed to rise with the others.")
    return ToldTest(check, f"Magneto check{when}", " ".join(sentences), cylinders, tuple(rows))


def _lean_sweep(sweep: LeanSweep, when: str) -> ToldTest:
    peaks = sorted(sweep.peaks, key=lambda peak: peak.cylinder)
    order = ", ".join(str(peak.cylinder) for peak in sweep.peaks)
    summary = (
        f"The cylinders peaked in the order {order}, from the leanest to the richest. The spread in fuel "
        f"flow between their peaks was {figure(round(sweep.spread, 2), sweep.flow_unit)}."
    )
    if sweep.unpeaked:
        summary += f" No peak was seen on {_cylinders(sweep.unpeaked)}, so the true spread may be wider."
    rows = (
        ("Order", tuple(Cell(str(1 + sweep.peaks.index(peak))) for peak in peaks)),
        (_with_unit("Peak EGT", sweep.unit), tuple(Cell(figure(peak.temperature)) for peak in peaks)),
        (_with_unit("Fuel flow", sweep.flow_unit), tuple(Cell(f"{peak.fuel_flow:.1f}") for peak in peaks)),
    )
    return ToldTest(sweep, f"Lean sweep{when}", summary, tuple(peak.cylinder for peak in peaks), rows)


def _cylinders(numbers: Sequence[int]) -> str:
    return f"cylinder{'s' * (len(numbers) > 1)} {listed(list(map(str, numbers)))}"


def _with_unit(words: str, unit: str) -> str:
    return f"{words}, {unit_name(unit)}" if unit else words
