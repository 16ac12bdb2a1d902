"""Says what is wrong with a source whose blocks, time after time, do not follow each other."""

import math
from dataclasses import dataclass

import numpy as np

_REPEATS = 4  # of one symptom, before it is a problem
_FORGOTTEN_AFTER = 100  # blocks without it
_SAME_PACE = 0.1  # between two ratios of the times that `t0` and `dt` give
_FLOAT32_FROM_S = 1e6  # from here on, a float32 cannot tell tenths of a second
_UNITS = {3: "milliseconds", 6: "microseconds", 9: "nanoseconds"}
TWO_SENDERS = "its samples keep starting over, as when two senders use one name; give each a name of its own"


@dataclass
class _Symptom:
    first_pace: float
    count: int
    block: int  # the number of the last that showed it


class ClockCheck:
    """Blocks are numbered over the whole source. Only those that did not follow the last are noted."""

    def __init__(self) -> None:
        self._symptoms: dict[str, _Symptom] = {}
        self._problem, self._until = "", 0

    def problem(self, block: int) -> str | None:
        return self._problem if block < self._until else None

    def note_restart(self, block: int) -> str | None:
        """This and `note_step` give the problem, if it has just begun."""
        return self._note("restart", block, TWO_SENDERS)

    def note_step(self, block: int, t0: float, pace: float) -> str | None:
        """With `seq` unbroken, `t0` has advanced `pace` times as far as the last block's rows did."""
        if pace == 0 and abs(t0) > _FLOAT32_FROM_S and t0 == float(np.float32(t0)):
            words = (
                "its t0 stands still and then jumps, as epoch time in a float32 does; send it as a float64"
            )
        elif pace == 0:
            words = "its t0 never changes; give each message the time of its first row"
        elif pace > 0 and (unit := _UNITS.get(round(math.log10(pace)))):
            words = (
                f"its t0 advances about {pace:,.0f} times too fast, as a time in {unit} does; send seconds"
            )
        else:
            words = f"its t0 advances {pace:.3g} times as fast as its dt says; give both in seconds"
        return self._note("step" if pace else "standstill", block, words, pace)

    def _note(self, kind: str, block: int, words: str, pace: float = 0.0) -> str | None:
        symptom = self._symptoms.get(kind)
        if not symptom or (
            block - symptom.block > _FORGOTTEN_AFTER
            or not math.isclose(pace, symptom.first_pace, rel_tol=_SAME_PACE)
        ):
            symptom = self._symptoms[kind] = _Symptom(pace, 0, block)
        symptom.count, symptom.block = symptom.count + 1, block
        if symptom.count < _REPEATS:
            return None
        is_new, self._until = self.problem(block) is None, block + _FORGOTTEN_AFTER
        self._problem = words if is_new else self._problem
        return words if is_new else None
