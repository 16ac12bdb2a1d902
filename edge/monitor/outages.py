"""The rules for `no_data` and `unchecked`. They run compiled, for every hop of a sensor track."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...kernels.structs import Bools1, Doubles1, Record, Struct
from ..bundle.manifest import Manifest
from ..conditioners.protocol import REASONS, Doubt, Standing
from .changes import LAPSED, LOST, REGAINED, RESUMED, Changes, note
from .rules import Evidence

_NO_DATA_S, _NO_DATA_ROWS = 2.0, 8  # a channel is lost when it has been missing for both
_ESTABLISHED = 8  # verdicts, after which a row counts as being checked
_LAPSE_S, _LAPSE_HOPS = 10.0, 8  # of foreign or frozen readings, for `unchecked`
_BROKEN_S, _BROKEN_WARMUPS = 30.0, 3  # and of broken runs, beyond the window that one gap can spoil
_RECOVERY = 4  # a verdict undoes this many that were unknown
_ABRUPT = 8  # least steps in a reading's last move, if it has frozen and not come to rest
_LIVELY_CHANNELS, _LIVELY_HOPS = 3, 16  # that move in each; so many never come to rest in the same hop
_LIVELY, _LIVELINESS_KEPT = 0.75, 0.9  # the second is for each hop
_TURNED_OFF = Standing.STOPPED.value | Standing.SHUT_DOWN.value

LAPSE_REASONS: dict[int, str] = {
    Doubt.TOO_SHORT: "its samples keep breaking off, so that too few are in a row to judge",
    Doubt.MISSING: "too many samples are missing",
    Doubt.FOREIGN: f"its readings have become {REASONS[Doubt.FOREIGN]}",
    Doubt.FROZEN: "a reading that always moves has frozen; check the sensors' power and wiring",
}


class Absences(Struct):
    """A channel that had samples and has only NaN gets `no_data`, until they return."""

    REMEMBERED: ClassVar = {"_missing": "missing"}
    dt: float
    limit: float  # samples
    missing: Doubles1  # samples in a row; a channel that was never heard has −∞, and is not lost
    is_lost: Bools1

    def __init__(self, is_lost: Sequence[bool], dt: float) -> None:
        self.dt, self.limit = dt, max(_NO_DATA_ROWS, _NO_DATA_S / dt)
        self.missing, self.is_lost = np.full(len(is_lost), -math.inf), np.array(is_lost)


@part
def watch_absences(
    absences: Absences, samples: NDArray[np.float32], when: tuple[int, float], changes: Changes
) -> None:
    """Take the samples of one hop."""
    missing, is_lost, rows = absences.missing, absences.is_lost, len(samples)
    for c in range(len(missing)):
        run = 0
        while run < rows and not math.isfinite(samples[rows - 1 - run, c]):
            run += 1
        missing[c] = run if run < rows else missing[c] + rows
        if missing[c] >= absences.limit and not is_lost[c]:
            is_lost[c] = True
            note(changes, when[0], c, LOST, when[1] - (missing[c] - 1) * absences.dt, 1.0)
    for c in range(len(missing)):
        if is_lost[c] and 0 <= missing[c] < rows:
            is_lost[c] = False
            note(changes, when[0], c, REGAINED, when[1], 1.0)


class _Lapse(Record):
    checked: float  # verdicts, up to _ESTABLISHED
    share: float  # of what raises the alarm
    since_s: float
    is_up: float


class _Stir(Record):
    last: float  # reading
    level: float  # the last that was close to the reading a hop before
    least_step: float
    is_abrupt: float  # its last step was, and the machine was running
    liveliness: float  # the share of hops in which it moved, up to the last of those
    still_hops: float
    is_frozen: float
    was_running: float  # at the last hop


class Lapses(Struct):
    """A row that was being checked gets `unchecked` when its verdicts stay `unknown` for no normal reason.

    A reading has frozen if it stands still after an abrupt step, or if lively ones stop all at once.
    """

    REMEMBERED: ClassVar = {"lapses": "lapses", "stirs": "stirs", "lively_hops": "lively_hops"}
    lapses: Annotated[NDArray, _Lapse, 1]
    stirs: Annotated[NDArray, _Stir, 1]  # of each channel
    abrupt_shares: Doubles1
    lively_hops: int  # in a row, up to the last in which any channel moved
    shares: Doubles1  # that one hop adds, by its doubt

    def __init__(self, manifest: Manifest, is_up: Sequence[bool], abrupt_shares: NDArray, dt: float) -> None:
        self.lapses, self.abrupt_shares = _Lapse.zeros(len(is_up)), abrupt_shares
        self.lapses["is_up"] = self.lapses["share"] = is_up
        self.stirs, self.shares = _Stir.zeros(len(abrupt_shares)), np.zeros(len(Doubt))
        self.stirs["last"], self.stirs["level"], self.stirs["least_step"] = np.nan, np.nan, np.inf
        broken_rows = manifest.encoder.window + max(_BROKEN_S / dt, _BROKEN_WARMUPS * manifest.warmup)
        self.shares[[Doubt.TOO_SHORT, Doubt.MISSING]] = manifest.hop / broken_rows
        self.shares[[Doubt.FOREIGN, Doubt.FROZEN]] = min(manifest.hop * dt / _LAPSE_S, 1 / _LAPSE_HOPS)

    @property
    def is_checked(self) -> list[bool]:
        return (self.lapses["checked"] >= _ESTABLISHED).tolist()

    def inherit(self, saved: dict[str, Any], here: NDArray, there: NDArray) -> None:
        """How some channels were moving, from another's memory, in which they had the places `there`."""
        self.stirs[here] = np.frombuffer(saved["stirs"], _Stir.DTYPE).take(there, mode="clip")
        self.lively_hops = saved["lively_hops"]

    def assume_checked(self, rows: Sequence[bool]) -> None:
        self.lapses["checked"][np.array(rows, bool)] = _ESTABLISHED


@part
def watch_stirs(lapses: Lapses, samples: NDArray[np.float32], standings: NDArray[np.int8]) -> None:
    """Take the samples of one hop, and the standings of its rows."""
    moving, is_running = 0, True
    for c in range(len(lapses.stirs)):
        stir, last, least, last_step = lapses.stirs[c], lapses.stirs[c].last, math.inf, 0.0
        for row in range(len(samples)):
            step = abs(samples[row, c] - last)
            if step > 0:
                least, last_step = min(least, step), step
            last = samples[row, c]
        if last_step:
            far = lapses.abrupt_shares[c] * abs(stir.level)  # the return from a dropout is not far
            is_abrupt = last_step >= max(_ABRUPT * stir.least_step, far) and abs(last - stir.level) >= far
            stir.is_abrupt, stir.least_step = is_abrupt and stir.was_running > 0, min(stir.least_step, least)
        if abs(last - stir.last) < lapses.abrupt_shares[c] * abs(last) or not math.isfinite(stir.level):
            stir.level = last
        stir.last, stir.is_frozen, moving = last, stir.is_abrupt * (not last_step), moving + (last_step > 0)
        if last_step:
            kept = _LIVELINESS_KEPT ** (stir.still_hops + 1)
            stir.liveliness = (kept * stir.liveliness + 1 - _LIVELINESS_KEPT) * (stir.was_running > 0)
        stir.still_hops = 0 if last_step else stir.still_hops + 1
        stir.was_running = not standings[min(c, len(standings) - 1)] & _TURNED_OFF
        is_running &= stir.was_running > 0
    _freeze_together(lapses)
    if moving:
        lapses.lively_hops = lapses.lively_hops + 1 if moving >= _LIVELY_CHANNELS and is_running else 0
    elif lapses.lively_hops >= _LIVELY_HOPS:
        for c in range(len(lapses.stirs)):
            lapses.stirs[c].is_frozen = 1
    else:
        lapses.lively_hops = 0


@part
def _freeze_together(lapses: Lapses) -> None:
    """Lively channels that no rest stops, and that have all stood still since one hop."""
    for c in range(len(lapses.stirs)):
        if _has_halted(lapses, c):
            company = 0
            for other in range(len(lapses.stirs)):
                company += (
                    _has_halted(lapses, other)
                    and lapses.stirs[other].still_hops == lapses.stirs[c].still_hops
                )
            lapses.stirs[c].is_frozen = lapses.stirs[c].is_frozen > 0 or company >= _LIVELY_CHANNELS


@part
def _has_halted(lapses: Lapses, c: int) -> bool:
    stir = lapses.stirs[c]
    return stir.still_hops >= _LAPSE_HOPS and stir.liveliness > _LIVELY and lapses.abrupt_shares[c] < math.inf


@part
def is_frozen(lapses: Lapses, row: int) -> bool:
    first, last = _channels_of(lapses, row)
    found = False
    for c in range(first, last):
        found |= lapses.stirs[c].is_frozen > 0 and math.isfinite(lapses.stirs[c].last)
    return found


@part
def _channels_of(lapses: Lapses, row: int) -> tuple[int, int]:
    return (0, len(lapses.stirs)) if len(lapses.lapses) < len(lapses.stirs) else (row, row + 1)


@part
def is_normal_doubt(lapses: Lapses, absences: Absences, row: int, doubt: int, standing: int) -> bool:
    """Whether a shutdown explains it, or `no_data` has said it. Rest and UNSURE count for nothing anyway."""
    first, last = _channels_of(lapses, row)
    for c in range(first, last):
        if absences.is_lost[c]:
            return True
    return doubt != Doubt.FROZEN.value and standing & Standing.SHUT_DOWN.value != 0


@part
def weigh_lapse(lapses: Lapses, row: int, doubt: int, when: tuple[int, float], changes: Changes) -> None:
    lapse = lapses.lapses[row]
    if doubt == Doubt.NONE.value:
        lapse.checked = min(lapse.checked + 1, _ESTABLISHED)
        lapse.share = max(lapse.share - _RECOVERY * lapses.shares[Doubt.FROZEN.value], 0.0)
        if lapse.is_up and not lapse.share:
            lapse.is_up = 0
            note(changes, when[0], row, RESUMED, when[1], 1.0)
    elif lapse.checked >= _ESTABLISHED:
        lapse.since_s = lapse.since_s if lapse.share else when[1]
        lapse.share = min(lapse.share + lapses.shares[doubt], 1.0)
        if lapse.share > 1 - 1e-9 and not lapse.is_up:
            lapse.is_up = 1
            note(changes, when[0], row, LAPSED - doubt, lapse.since_s, 1.0)


@part
def shift_times(evidence: Evidence, lapses: Lapses, by_s: float) -> None:
    """The source's clock has jumped, and onsets are to be given by the new one."""
    for row in range(len(lapses.lapses)):
        evidence.tallies[row].since_s += by_s
        lapses.lapses[row].since_s += by_s
