from typing import Annotated

import numpy as np
import pytest
from numpy.typing import NDArray

from aeromon.kernels.jit import kernel
from aeromon.kernels.structs import Doubles2, Record, Struct


class Reading(Record):
    count: int
    mean: float


class Gauge(Struct):
    gain: float
    is_used: bool
    samples: Doubles2
    reading: Reading


class Panel(Struct):
    gauges: Annotated[NDArray, Gauge, 1]
    total: float


@kernel
def _read(panel):
    for i in range(len(panel.gauges)):
        gauge = panel.gauges[i]
        gauge.is_used, gauge.reading.count = True, len(gauge.samples)
        gauge.reading.mean = gauge.gain * gauge.samples[-1, 1]
        panel.total += gauge.reading.mean


def test_python_and_compiled_code_see_each_others_changes_in_structs_of_any_size():
    panel, gauges = Panel(), [Gauge(), Gauge()]
    panel.gauges = np.array([gauge.address for gauge in gauges])
    for rows, gauge in enumerate(gauges, 1):
        gauge.gain, gauge.samples, gauge.reading = 0.5, np.ones((rows, 2)), Reading.zeros()
    _read(panel)
    gauges[1].samples, gauges[0].gain = np.full((7, 3), 4.0), 3
    _read(panel)
    assert [(gauge.is_used, gauge.reading.tolist()) for gauge in gauges] == [(True, (1, 3)), (True, (7, 2))]
    assert panel.total == 1 + 5


@pytest.mark.parametrize("samples", [np.ones((2, 2), np.float32), np.ones(2), np.ones((2, 4))[:, ::2]])
def test_an_array_that_compiled_code_would_misread_is_refused(samples):
    with pytest.raises(ValueError, match="samples must be"):
        Gauge().samples = samples
