"""Tells an actuator that the model was not made for from one that has been faulty since its first sample.

No fault changes the piston's area, the pump's displacement or the motor's constant. So, as a run begins, the
balances are solved by recursive least squares with those left free, and each is put to a sequential test.
"""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import part
from ...kernels.simd import DOUBLES
from ...kernels.structs import Doubles1, Doubles2, Struct
from .kalman import Filters, restart, update

# The order of a bundle's `tolerances`. Each is a share of the nominal value, but for `oil`, in L/min/MPa,
# and `drag`, in kN s/m.
TESTED = ("area", "pump", "constant", "inertia", "oil", "precharge", "resistance", "drag", "sag")
OF_THE_MOTOR = ("constant", "inertia", "resistance")
_OIL = TESTED.index("oil")
_ROUGH = TESTED.index("drag")  # the tests from this one on fail only if they matter
_RAISED, _RAISED_FRICTION = 0.12, 0.3  # of a mild fault; the network takes no lower estimate for one
_FAILED, _OPEN, _PRESUMED, _PASSED = range(-1, 3)  # a test that was passed before a break is presumed
_FAILING_SIGMAS, _PASSING_SIGMAS, _PASSING_TOLERANCES = 3.0, 2.0, 1.3
_SHORTEST_S, _LONGEST_S = 2.0, 15.0  # of travel; after the second, an estimate within its tolerance passes
_LOAD_MEMORY_S = 90.0  # only the load wanders
_MOST_MISFIT = 2.0  # in noise variances; smoothed signals have a fifteenth of one
# A controller's ripple biases a sampled current: the simulated actuator seems up to a third lighter.
_INERTIA_BIAS = -0.17
_LIKE_LEAKS = 5.0  # thin oil leaks past pump and piston alike, within this factor
_THINNEST_OIL = 0.7  # L/min/MPa; a lone leak below this, from the start, could be thin oil too

# The filters, in the order of their observations.
_WINDING, _PUMP, _PISTON, _TORQUE, _DRAG, _SAG = range(6)
WIDE = 30.0  # a fault's regressor is multiplied by this, so that no prior holds it back


class Survey(Struct):
    """An infinite tolerance is passed at once."""

    REMEMBERED: ClassVar = {
        **{
            name: name
            for name in ("results", "travelled_s", "misfit", "is_over", "has_failed", "is_confirmed")
        },
        "mean": "filters.mean",
        "covariance": "filters.covariance",
    }
    tolerances: Doubles1
    results: Doubles1
    departures: Doubles2  # each constant's estimate and its standard error
    travelled_s: float
    misfit: float
    is_over: bool
    has_failed: bool
    is_confirmed: bool  # every constant has passed that could be taken for a fault
    filters: Filters

    def __init__(self, tolerances: NDArray[np.float64], dt: float) -> None:
        self.tolerances, self.results = tolerances, np.zeros(len(tolerances))
        self.departures, keep = np.zeros((len(TESTED), 2)), np.ones((DOUBLES, 4))
        keep[_DRAG, -1] = math.exp(-dt / _LOAD_MEMORY_S)
        self.filters = Filters(keep)

    def presume(self) -> None:
        """For a memory from before there was a survey, when the actuator was being judged without one."""
        self.filters.covariance[:], self.results[:], self.is_confirmed = np.eye(4)[..., None], _PRESUMED, True


@part
def begin(survey: Survey) -> None:
    restart(survey.filters)
    survey.travelled_s = survey.misfit = 0
    for k in range(len(survey.results)):
        survey.results[k] = min(survey.results[k], _PRESUMED)
    survey.is_over = False


@part
def observe(survey: Survey, observations: tuple[tuple[float, ...], ...]) -> None:
    """A fault that begins meanwhile fits no constants, so the estimates then start afresh."""
    filters, worst = survey.filters, 0.0
    update(filters, observations)
    for k in range(_SAG):
        residual = filters.given[0, k]
        for term in range(4):
            residual -= filters.given[2 + term, k] * filters.mean[term, k]
        worst = max(worst, (residual / filters.given[1, k]) ** 2)
    survey.misfit += 0.1 * (worst - survey.misfit)
    if survey.misfit > _MOST_MISFIT:
        restart(filters)
        survey.travelled_s = survey.misfit = 0


@part
def conclude(
    survey: Survey, precharge: float, travelled_s: float, faults: tuple[float, float, float]
) -> None:
    """After each hop. `precharge` is its departure, which is read directly.

    `faults` are the estimates of winding, friction and air. Some constants matter only while one is raised.
    """
    results, found = survey.results, survey.departures
    _read(survey, precharge)
    survey.travelled_s += travelled_s
    is_late, is_early = survey.travelled_s >= _LONGEST_S, survey.travelled_s < _SHORTEST_S
    motor, friction, air = faults[0] > _RAISED, faults[1] > _RAISED_FRICTION, faults[2] > _RAISED
    matters = (True, True, motor, motor, True, True, False, friction, air)
    survey.is_over, survey.is_confirmed, survey.has_failed = True, True, False
    for k in range(len(results)):
        size, error = found[k, 0] / survey.tolerances[k], found[k, 1] / survey.tolerances[k]
        can_fail = results[k] != _PASSED and not is_early and (matters[k] or k < _ROUGH)
        is_within = size + _PASSING_SIGMAS * error < (1 if results[k] == _FAILED else _PASSING_TOLERANCES)
        if is_within or (is_late and results[k] != _FAILED and size < 1):
            results[k] = _PASSED
        elif can_fail and size - _FAILING_SIGMAS * error > 1:
            results[k] = _FAILED
        survey.is_over &= results[k] == _PASSED
        survey.is_confirmed &= results[k] >= _PRESUMED or not matters[k]
        survey.has_failed |= results[k] == _FAILED
    if is_late and survey.has_failed:  # so that a failed test can be passed yet
        restart(survey.filters)
        survey.travelled_s = 0


@part
def _read(survey: Survey, precharge: float) -> None:
    """A departure that a fault could give counts as none."""
    mean, covariance = survey.filters.mean, survey.filters.covariance

    def term(k: int, i: int) -> tuple[float, float]:
        return mean[i, k], math.sqrt(max(covariance[i, i, k], 0.0))

    def either_way(k: int, leeway: float = 1.0) -> tuple[float, float]:
        return abs(mean[1, k]) / leeway, term(k, 1)[1] / leeway

    pump, piston, resistance, sag = term(_PUMP, 0), term(_PISTON, 0), term(_WINDING, 0), term(_SAG, 1)
    inertia, air = term(_TORQUE, 1), term(_SAG, 0)
    lesser, greater = WIDE * min(pump[0], piston[0]), WIDE * max(pump[0], piston[0])
    oil = min(greater, survey.tolerances[_OIL] + max(_THINNEST_OIL - greater, lesser - greater / _LIKE_LEAKS))
    # The balances of flow hold only roughly beside a large leak, which no small departure could explain.
    leeway = 1 + WIDE * max(0.0, pump[0] - _FAILING_SIGMAS * pump[1], piston[0] - _FAILING_SIGMAS * piston[1])
    departures = (
        either_way(_PISTON, leeway),
        either_way(_PUMP, leeway),
        either_way(_WINDING),
        (abs(inertia[0] - _INERTIA_BIAS), inertia[1]),
        (oil, WIDE * max(pump[1], piston[1])),
        (abs(precharge), 0.0),
        (-WIDE * resistance[0], WIDE * resistance[1]),
        either_way(_DRAG),
        (sag[0] - 5 * max(air[0] - _PASSING_SIGMAS * air[1] - _RAISED, 0.0), sag[1]),  # air sags it too
    )
    for k in range(len(departures)):
        survey.departures[k, 0], survey.departures[k, 1] = departures[k]
