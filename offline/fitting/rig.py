"""A model for a rig with no command: its healthy state, and how far a healthy rig strays from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from ...edge.bundle import Bundle
from ...edge.bundle.encoders import Gadf
from ...edge.bundle.fitted_part import FittedPart, stored_constants
from ...edge.bundle.manifest import AlarmSettings, Manifest
from ...edge.bundle.onnx_graph import to_onnx
from ...edge.conditioners.rig import CHANGE, ROUGHNESS, SETTLING_HOPS, STANDING, VIEWS, Habit, RigConditioner
from ...edge.events import NORMAL
from ...edge.faults import ABNORMAL, PLANT
from ...kernels.network import Branch, Dense, Network
from ...stream.block import Block
from ...stream.channels.naming import unit_of
from ...stream.channels.servo_words import servo_name_of
from ...stream.channels.servos import loads_in
from ...stream.errors import InputError

LEAST_ROWS, LEAST_RUN_ROWS = 300, 48
MOST_CHANNELS = 200

# These were chosen on the made-up loops of the tests, seeds 0 to 199.
_MARGIN = 3.5  # a view's limit is at least this many standard deviations beyond its usual distance
_HEADROOM = 1.3  # and at least this many times the farthest that held-out healthy rows went
_FOLDS = 4
_BASELINE_HOPS, _BASELINE_S = 50, 200.0
_LEAST_SHARES = {CHANGE: 0.0025, STANDING: 0.01}  # of a reading, as a standard deviation: gauges wander
_LEAST_DEGREES = {CHANGE: 0.5, STANDING: 15.0}  # a temperature follows the weather, and the hours run
_DEGREES_A_SECOND = 0.02
_LEAST_ROUGHNESS = 0.12  # in its logarithm
_STEEPNESS = 10.0  # nats for each limit of distance
_ALARMS = AlarmSettings(raise_at=(5.5,) * 3, clear_at=8, step=2, min_confidence=0.5, onset_lag_s=(6,) * 3)
_JOINT = 0.7  # of the limit: what must be left without any one channel, for `plant`


@dataclass(frozen=True)
class RigChannel:
    """`spread` is what the other channels leave unexplained of its averaged level, and `explained` the share
    of its variance that they do explain. `smallest_step` would raise an alarm, if no other channel moved.
    """

    channel: str
    unit: str
    role: str
    level: float
    spread: float
    explained: float
    smallest_step: float | None


@dataclass(frozen=True, eq=False)
class FittedRig:
    """`left_out` says why for each channel that was not learned."""

    bundle: Bundle
    runs: int
    seconds: float
    channels: tuple[RigChannel, ...]
    left_out: dict[str, str]


def fit_rig(runs: Sequence[Block], name: str = "fitted") -> FittedRig:
    """The runs have the same channels, units and rate."""
    runs, left_out = _usable(runs)
    first, rows = runs[0], sum(run.rows for run in runs)
    stated, dt = first.units or ("",) * len(first.channels), first.dt
    units = tuple(unit or unit_of(channel) for channel, unit in zip(first.channels, stated, strict=True))
    # Fast rows are averaged for up to half a second, where there are enough of them.
    hop = max(4, int(min(rows / 100, np.median([run.rows for run in runs]) / 16, 0.5 / dt, 4096)))
    is_context = _context(first)
    part = FittedPart(
        "rig", first.channels, units, tuple("context" if c else "sensor" for c in is_context), 1 / dt
    )
    encoder = Gadf(window=hop, lanes=2, size=4, low=(0, 0), high=(2, 2))
    manifest = Manifest(
        name, (), (), None, hop, hop, "rig", encoder, (NORMAL, PLANT, ABNORMAL), _ALARMS,
        command="aeromon fit", of_parts=True, parts=(part,),
    )  # fmt: skip
    is_hot = np.array(
        [servo_name_of(*c).quantity == "temperature" for c in zip(first.channels, units, strict=True)]
    )
    habits, drift = _habits(runs, hop, is_hot)
    views, records = _views(manifest, habits, runs), Habit.over(habits)
    precisions = np.array([
        _limited(views[:, view], _allowance(view, records, drift, is_hot, hop), is_context, view == ROUGHNESS)
        for view in VIEWS
    ])  # fmt: skip
    constants = stored_constants([{"habits": habits, "precisions": precisions}])
    channels = _graded(part, records, views[:, STANDING], precisions)
    return FittedRig(_bundle(manifest, constants), len(runs), rows * dt, channels, left_out)


def _usable(runs: Sequence[Block]) -> tuple[list[Block], dict[str, str]]:
    """The runs that are long enough, with the channels that tell something."""
    long = [run for run in runs if run.rows >= LEAST_RUN_ROWS]
    if (rows := sum(run.rows for run in long)) < LEAST_ROWS:
        raise InputError(
            f"the runs are too short: a rig needs {LEAST_ROWS} rows, in runs of at least {LEAST_RUN_ROWS}, "
            f"and these have {rows}"
        )
    left_out = {}
    for name, column in zip(long[0].channels, np.concatenate([run.data for run in long]).T, strict=True):
        known = column[np.isfinite(column)]
        if 2 * len(known) < len(column):
            left_out[name] = "most of its readings are missing"
        elif known.min() == known.max():
            left_out[name] = "it never changes"
        elif np.mean(np.diff(known) >= 0) > 0.999 and (known == known.round()).all():
            left_out[name] = "it only counts up"
    long = [run.only(set(run.channels) - set(left_out)) for run in long]
    count = len(long[0].channels)
    if count == np.count_nonzero(_context(long[0])):
        raise InputError("no sensor moves in these runs, so there is nothing to learn; was the rig running?")
    if count > MOST_CHANNELS:
        raise InputError(f"a rig may have {MOST_CHANNELS} channels, not {count}; choose some with --channels")
    return long, left_out


def _context(run: Block) -> NDArray[np.bool_]:
    loads = loads_in(run.channels, run.units)
    return np.array([c in loads or name in (run.context or ()) for c, name in enumerate(run.channels)], bool)


def _habits(runs: Sequence[Block], hop: int, is_hot: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
    """And how far each channel drifts in a run, by the least-squares line that the runs share."""
    data, dt = [np.where(np.isfinite(run.data), run.data, np.nan).astype(float) for run in runs], runs[0].dt
    every, steps = np.concatenate(data), np.abs(np.concatenate([np.diff(run, axis=0) for run in data]))
    values = np.zeros((every.shape[1], len(Habit.FIELDS)))
    habits, drift = Habit.over(values), np.zeros(len(values))
    rows = np.concatenate([np.arange(len(run)) - len(run) / 2 for run in data])
    for c, (column, own) in enumerate(zip(every.T, steps.T, strict=True)):
        known, own = np.isfinite(column), own[np.isfinite(own)]
        resolution = np.diff(np.unique(column[known])).min()
        slope, centre = np.polyfit(rows[known], column[known], 1)
        drift[c], step = slope * np.ptp(rows), own.mean() if len(own) else 0.0
        habits[c] = (
            centre, step, max(resolution / 3, 0.05 * step, 1e-6 * abs(centre)),
            hop * max(2 * abs(slope), is_hot[c] * _DEGREES_A_SECOND * dt),
            max(_BASELINE_HOPS, _BASELINE_S / (hop * dt)),
            is_hot[c] or np.corrcoef(rows[known], column[known])[0, 1] ** 2 > 0.8, 0,
        )  # fmt: skip
    habits["is_context"] = _context(runs[0])
    return values, drift


def _views(manifest: Manifest, habits: NDArray, runs: Sequence[Block]) -> NDArray[np.float64]:
    """Hops × views × channels, of the hops that have most of their channels. The rest count as usual."""
    count, found = len(habits), []
    constants = {"habits": habits, "precisions": np.zeros((len(VIEWS), count, count))}
    for run in runs:
        conditioner = RigConditioner(manifest, manifest.parts[0], constants, run.channels)
        conditioner.keep_views(run.rows // manifest.hop)
        conditioner.process(run.data)
        found.append(conditioner.views[SETTLING_HOPS - 1 :])
    views = np.concatenate(found)
    whole = views[np.isfinite(views).all(axis=(1, 2))]
    if len(whole) < 6 * _FOLDS:
        raise InputError("the runs are too short: too few of their rows have a reading of every channel")
    return whole


def _allowance(view: int, habits: NDArray, drift: NDArray, is_hot: NDArray, hop: int) -> NDArray[np.float64]:
    """Covariance for what a few minutes cannot show. Its noise also shrinks correlations that are chance."""
    if view == ROUGHNESS:
        return _LEAST_ROUGHNESS**2 * np.eye(len(habits))
    noise = (0.3 * habits["step"]) ** 2 / hop + habits["least_step"] ** 2
    share = _LEAST_SHARES[view] * np.abs(habits["centre"])
    if view == CHANGE:  # a quiet gauge far from its zero does not wander quickly
        share = np.minimum(share, habits["step"] + habits["least_step"])
    wander = np.where(is_hot, _LEAST_DEGREES[view], share) ** 2
    if view == CHANGE:
        return np.diag(noise + wander)
    return np.diag(noise + wander + (drift / 2) ** 2) + np.outer(drift, drift)


def _covariance(view: NDArray, allowance: NDArray, is_apart: bool) -> NDArray[np.float64]:
    moments = view.T @ view / len(view)
    return (np.diag(np.diag(moments)) if is_apart else moments) + allowance


def _precision(covariance: NDArray, is_context: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Of the sensors given the context: that of all the channels, less that of the context alone."""
    scales = np.outer(*[np.diag(covariance) ** -0.5] * 2)
    correlation, among = covariance * scales, np.ix_(is_context, is_context)
    precision = np.linalg.inv(correlation)
    precision[among] -= np.linalg.inv(correlation[among])
    return precision * scales


def _limited(view: NDArray, allowance: NDArray, is_context: NDArray, is_apart: bool) -> NDArray[np.float64]:
    """The view's precision, scaled so that a distance of 1 is its limit."""
    farthest = 0.0
    for fold in np.array_split(np.arange(len(view)), _FOLDS):
        precision = _precision(_covariance(np.delete(view, fold, axis=0), allowance, is_apart), is_context)
        squares = np.einsum("hi,ij,hj->h", view[fold], precision, view[fold])
        farthest = max(farthest, np.minimum(squares[2:], squares[:-2]).max())  # an alarm takes three hops
    limit = max(math.sqrt(np.count_nonzero(~is_context)) + _MARGIN, _HEADROOM * math.sqrt(farthest))
    return _precision(_covariance(view, allowance, is_apart), is_context) / limit**2


def _graded(
    part: FittedPart, habits: NDArray, levels: NDArray, precisions: NDArray
) -> tuple[RigChannel, ...]:
    """The share explained is adjusted for the number of channels, since each explains some by chance."""
    rows, count = levels.shape
    covariance = np.atleast_2d(np.cov(levels.T)) + np.diag(habits["least_step"] ** 2 / 100)
    unexplained = 1 / np.diag(_precision(covariance, np.zeros(count, bool)))
    independent = rows / 5  # hops; a level is an average over about five
    unexplained = np.minimum(unexplained * independent / max(independent - count + 1, 1), np.diag(covariance))
    return tuple(
        RigChannel(
            channel, unit, "context" if habit["is_context"] else "trend" if habit["has_trend"] else "level",
            float(habit["centre"]), math.sqrt(unexplained[c]), float(1 - unexplained[c] / covariance[c, c]),
            None if habit["is_context"] else 1.2 / math.sqrt(precisions[:ROUGHNESS, c, c].max()),
        )
        for c, (channel, unit, habit) in enumerate(zip(part.channels, part.units, habits, strict=True))
    )  # fmt: skip


def _bundle(manifest: Manifest, constants: dict[str, NDArray]) -> Bundle:
    """Healthy runs alone can train no classifier, so the network is set by hand.

    A fault has even odds at the limit. It is `abnormal` by as much as the second lane falls short of
    `_JOINT`, and `plant` by as much as that passes it.
    """
    hidden = Dense(*_float32([[1, 0], [0, -1], [0, 1]], [0, _JOINT, -_JOINT]), "relu")
    weight, bias = _STEEPNESS * np.array([[0, 0, 0], [1, -2, 0], [1, 0, -2]]), [0, -_STEEPNESS, -_STEEPNESS]
    output = Dense(*_float32(weight, bias), "none")
    network = Network((Branch("signal", (2, manifest.hop), (), average=True),), (hidden, output))
    lanes = np.array([[0.9, 0.65], [1.05, 0.75]], np.float32)
    logits = np.maximum(lanes @ hidden.weight.T + hidden.bias, 0) @ output.weight.T + output.bias
    probe = np.repeat(lanes[:, None], manifest.hop, axis=1)
    return Bundle(manifest, to_onnx(network), constants, probe, softmax(logits, axis=1))


def _float32(weight: ArrayLike, bias: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    return np.array(weight, np.float32), np.array(bias, np.float32)
