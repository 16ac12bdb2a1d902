"""NASA DASHlink sample flight data: a MAT file with one struct (`data`, `Rate`, `Units`) a parameter."""

import io
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...channels.quantities import is_engine_sensor
from .. import limits
from ..recording import BLANK, Channel, Group, Recording, Unreadable
from ..source import Source
from .mat_check import check_mat


def is_mat(source: Source) -> bool:
    return source.start.startswith(b"MATLAB ") and b"MAT-file" in source.start[:24]


def read_dashlink(source: Source) -> Recording:
    by_rate: dict[float, list[tuple[Channel, NDArray]]] = defaultdict(list)
    without = []
    for name, parameter in _variables(source.content).items():
        if not (isinstance(parameter, dict) and {"data", "Rate"} <= parameter.keys()):
            continue
        samples, rate = np.atleast_1d(parameter["data"]), np.asarray(parameter["Rate"])
        if rate.size != 1 or rate.dtype.kind not in "fiu" or not 1e-6 < rate.item() < 1e6:
            raise Unreadable(f"the Rate of {name!r} is not a positive number of samples a second")
        if samples.ndim != 1 or samples.dtype.kind not in "fiub" or np.isnan(samples).all():
            without.append(name)
            continue
        unit = parameter.get("Units")
        unit = unit.strip() if isinstance(unit, str) and unit != "<units>" else ""
        by_rate[float(rate.item())].append((Channel(name, unit, is_engine_sensor(name)), samples))
    if not by_rate:
        raise Unreadable("a MAT file, but not DASHlink's: no variable is a struct with `data` and `Rate`")
    notes = (f"Parameters without a series of numbers: {', '.join(without)}.",) if without else ()
    groups = tuple(_group(rate, by_rate[rate]) for rate in sorted(by_rate, reverse=True))
    return Recording(groups, notes, unread={Channel(n, "", is_engine_sensor(n)): BLANK for n in without})


def _group(rate_hz: float, parameters: list[tuple[Channel, NDArray]]) -> Group:
    parameters = sorted(parameters, key=lambda parameter: parameter[0].name)
    rows = max(len(samples) for _, samples in parameters)
    limits.check_size(rows, len(parameters))
    data = np.full((rows, len(parameters)), np.nan, np.float32)
    with np.errstate(over="ignore"):
        for column, (_, samples) in enumerate(parameters):
            data[: len(samples), column] = samples
    channels, count = tuple(channel for channel, _ in parameters), np.arange(rows)
    return Group.on_rows(1 / rate_hz, count / rate_hz, channels, data, count + 1)


def _variables(content: bytes) -> dict[str, Any]:
    from scipy.io import loadmat

    if content.startswith(b"MATLAB 7.3"):
        raise Unreadable("a version 7.3 MAT file; save it with MATLAB's -v7 option")
    try:
        check_mat(content)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return loadmat(io.BytesIO(content), simplify_cells=True)
    except Unreadable:
        raise
    except Exception as error:  # SciPy reports damage with a dozen kinds of exception
        raise Unreadable(f"the MAT file is damaged or cut short ({error})") from None
