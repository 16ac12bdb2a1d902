"""What one servo's healthy runs teach: its expected readings, and how far it may stray from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from ...edge.bundle.fitted_part import FittedPart
from ...edge.bundle.manifest import Manifest
from ...edge.conditioners.servo import departures as scores
from ...edge.conditioners.servo.conditioner import FittedServo
from ...edge.conditioners.servo.departures import Departures
from ...edge.conditioners.servo.expectation import (
    HOP,
    KEEPING_ROWS,
    LIMITED_FEATURES,
    OTHER_FEATURES,
    OWN_FEATURES,
    SPREAD_TERMS,
    STAGES,
    START_TERM,
    Expectation,
    Habits,
    feature_count,
    make_features,
)
from ...edge.conditioners.servo.lanes import ringing
from ...edge.conditioners.servo.patterns import PLACES, TALLIES, Patterns
from ...kernels.jit import kernel
from ...kernels.structs import Bools1, Doubles2, Floats2
from ...stream.simulators.signals import lag
from .reference import identify

FOLDS, _LEAST_FOLDS = 5, 3
_RIDGES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)  # for each row, on features of unit spread
_IDENTIFIED_ROWS = 5000
_SHORT_S, _LONG_S = 2.5, 25.0  # the two memories, which are at least this many rows
_SHORT_ROWS, _LONG_ROWS = 20, 160
_LEAST_SPREAD = 1e-3  # of the half range
_STEERED = 0.4  # the share of its variance that the reference servo must explain, for causes to be named
_STIFF = 0.99  # and that all must, for it to be jammed whenever it stands while its command moves
# The least spread of a pattern's score: for noise, and with one run also for a new day and for a healthy
# pattern that shifts. They were chosen on healthy simulated servos.
_LEAST_PATTERN, _NEW_PATTERN, _SHIFTED_PATTERN = 0.005, 0.07, 1.2
_RARE = 0.998  # the quantile of held-out running that is called three spreads


@dataclass(frozen=True, eq=False)
class Stretch:
    """Unbroken rows of a part's channels, from the run of this number."""

    run: int
    samples: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Learned:
    """The rest are for each response and effort, on held-out running: the share of its variance that is
    explained, its usual error, and the share of that error which is still there a short memory later."""

    constants: dict[str, NDArray]
    explained: NDArray
    errors: NDArray
    persistence: NDArray


def learn(
    manifest: Manifest, part: FittedPart, stretches: Sequence[Stretch], may_steer: bool = True
) -> Learned:
    """The response and the first command must both move."""
    pieces, folds = _folded(stretches)
    samples = np.concatenate(pieces)
    starts = np.isin(np.arange(len(samples)), np.cumsum([0, *map(len, pieces)]))
    constants = _outline(part, samples, starts, may_steer)
    runs = max(len({stretch.run for stretch in stretches}), len(stretches) / 4)
    Habits.over(constants["habits"])["tolerance"] = runs**-1.25
    fold_of = np.repeat(folds, [len(piece) for piece in pieces])
    by_fold, explained, residuals = _regress(constants, samples, starts, fold_of)
    habits, is_stiff = Habits.over(constants["habits"]), explained[0] > _STIFF and not constants["periods"][0]
    habits["heeds_rule"] = habits["is_steered"] and (is_stiff or "twin" in part.roles)
    manifest = replace(manifest, rate_hz=part.rate_hz)
    patterns = np.zeros((FOLDS + 1, *constants["patterns"].shape))
    for _ in range(2):  # the scores rest on the usual sums and patterns, which the first rehearsal finds
        found, sums, tallies = _rehearse(manifest, part, constants, pieces, folds, by_fold, patterns)
        patterns = _patterns(tallies)
        constants["patterns"] = patterns[FOLDS].copy()
        _calibrate(constants, found, sums)
    later = min(round(4 * HOP / constants["memories"][0]), len(residuals) // 2)
    variance = np.mean(residuals**2, axis=0) + 1e-30
    persistence = np.mean(residuals[later:] * residuals[:-later], axis=0) / variance
    return Learned(
        constants, explained, np.sqrt(variance) * np.abs(constants["scales"][: len(variance)]), persistence
    )


def _folded(stretches: Sequence[Stretch]) -> tuple[list[NDArray], list[int]]:
    """Whole runs are held out if there are enough, and otherwise pieces of them."""
    runs = {run: k for k, run in enumerate(dict.fromkeys(stretch.run for stretch in stretches))}
    if len(runs) >= _LEAST_FOLDS:
        return [stretch.samples for stretch in stretches], [
            runs[stretch.run] % FOLDS for stretch in stretches
        ]
    longest = sum(len(stretch.samples) for stretch in stretches) / FOLDS
    pieces = [
        p
        for s in stretches
        for p in np.array_split(s.samples, math.ceil(len(s.samples) / longest - 0.2) or 1)
    ]
    return pieces, [k % FOLDS for k in range(len(pieces))]


def _period(values: NDArray) -> float:
    """Of an angle that wraps, such as a heading; otherwise 0."""
    jump, span = np.nanmax(np.abs(np.diff(values)), initial=0), np.nanmax(values) - np.nanmin(values)
    return next((turn for turn in (360.0, 2 * math.pi) if 0.93 * turn < jump <= span <= 1.003 * turn), 0.0)


def _outline(part: FittedPart, samples: NDArray, starts: NDArray, may_steer: bool) -> dict[str, NDArray]:
    """The constants that the features need, and neutral ones for the rest."""
    own, roles = len(part.judged), part.roles
    commands = sum(role in ("command", "twin") for role in roles)
    low, high = np.nanquantile(samples[:: 1 + len(samples) // 20_000].astype(float), (0.001, 0.999), axis=0)
    centres, scales = (low + high) / 2, (high - low) / 2
    is_constant = scales <= 1e-6 * np.abs(centres)
    scales = np.where(is_constant, np.maximum(0.25 * np.abs(centres), 1e-3), scales)
    periods = np.array([_period(samples[:, c]) * (not 0 < c < own) for c in range(len(roles))])
    if may_steer:
        periods[own] = periods[0] = periods[0] * bool(periods[own])
    if is_tied := roles[0] == "error" or (may_steer and periods[0] > 0):
        centres[0], scales[0] = centres[own] * (roles[0] != "error"), scales[own]

    is_whole = np.isfinite(samples[:, [0, own]]).all(axis=1)
    rows = np.flatnonzero(is_whole)
    if len(rows) > _IDENTIFIED_ROWS:  # five spells, spread over it all
        rows = rows[np.arange(len(rows)) % (len(rows) // 5) < _IDENTIFIED_ROWS // 5]
    breaks = starts[rows] | (np.diff(rows, prepend=-2) != 1)
    response, command = ((samples[rows, c].astype(float) - centres[c]) / scales[c] for c in (0, own))
    if periods[own]:
        turn = periods[own] / scales[own]
        command = np.unwrap(command, period=turn)
        response = command + (response - command + turn / 2) % turn - turn / 2 if is_tied else response
    error_sign = 0.0
    if roles[0] == "error":  # a position is behind its command
        error_sign = -1.0 if np.sum((response[1:] * np.diff(command))[~breaks[1:]]) >= 0 else 1.0
        response = command + error_sign * response
    reference, positions = identify(command, response, breaks)
    gain, offset = np.polyfit(positions, response, 1) if np.ptp(positions) else (0.0, 0.0)
    is_steered = may_steer and (is_tied or np.var(gain * positions) > _STEERED * np.var(response))
    if is_steered and not is_tied:
        centres[0], scales[0] = centres[0] + offset * scales[0], gain * scales[0]

    speeds = np.abs(np.diff(positions))[~breaks[1:]]
    delay, rate, top_speed, agility, *_ = reference
    settling = min(delay + 1 / rate + 0.5 / agility - 1 + 0.3 / top_speed, 100)
    usual_speed = max(float(speeds.mean()), 1e-6)
    has_context = len(roles) > own + commands
    reach = 0.5 if has_context and is_constant[own + commands] else 8.0
    creep = 0.15 * max(float(np.quantile(speeds, 0.7)), usual_speed)
    contexts, c = np.zeros(0), own + commands
    if has_context:
        contexts = (
            np.nanquantile(samples[:, c], np.linspace(0, 1, 33), method="nearest") - centres[c]
        ) / scales[c]
    longest = max(0.6 * part.rate_hz, 1.5 * settling, 6)
    features = feature_count(commands, len(roles) - own - commands)
    habits = np.zeros(len(Habits.FIELDS))
    known = ["commands", "error_sign", "is_steered", "settling", "creep", "usual_speed", "context_reach"]
    Habits.over(habits)[known] = commands, error_sign, is_steered, settling, creep, usual_speed, reach
    return Departures.unscaled(own) | {
        "centres": centres, "scales": scales, "periods": periods, "reference": reference,
        "rates": 1 / np.geomspace(1.5, longest, STAGES),
        "habits": habits,
        "contexts": contexts.astype(float),
        "weights": np.zeros((own, features)), "spread_weights": np.ones((own, SPREAD_TERMS)),
        "limits": np.zeros((2, LIMITED_FEATURES)), "whitening": np.zeros((0, 0)),
        "memories": HOP / np.maximum(part.rate_hz * np.array((_SHORT_S, _LONG_S)), (_SHORT_ROWS, _LONG_ROWS)),
    }  # fmt: skip


@kernel
def _tabulate(it: Expectation, samples: Floats2, starts: Bools1, table: Doubles2, is_whole: Bools1) -> None:
    """For each row: the features, the spread's terms, and each target less the reference servo's share."""
    features, terms = len(it.features), len(it.terms)
    for t in range(len(samples)):
        it.state.rows *= not starts[t]
        is_whole[t] = make_features(it, samples[t])
        for j in range(features):
            table[t, j] = it.features[j]
        for j in range(terms):
            table[t, features + j] = it.terms[j]
        for k in range(len(it.weights)):
            table[t, features + terms + k] = it.inputs[k]
        table[t, features + terms] -= it.state.position * it.habits.is_steered


def _regress(
    constants: dict[str, NDArray], samples: NDArray, starts: NDArray, fold_of: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Ridge regression, which fills in `constants`. Gives the weights without each fold, the share of each
    target that those explain, and their residuals."""
    (targets, count), habits = constants["weights"].shape, Habits.over(constants["habits"])
    table, is_whole = np.empty((len(samples), count + SPREAD_TERMS + targets)), np.empty(len(samples), bool)
    _tabulate(Expectation(constants), samples, starts, table, is_whole)
    table, fold_of = table[is_whole], fold_of[is_whole]
    x, terms, y = np.split(table, (count, count + SPREAD_TERMS), axis=1)
    # A pace that never changed, or changed by a hair, is no evidence of what another would do.
    low, high = x[:, :LIMITED_FEATURES].min(axis=0), x[:, :LIMITED_FEATURES].max(axis=0)
    most = np.maximum(-low, high) * 1.6
    constants["limits"] = np.stack((-most, most))
    constants["limits"][:, 1] = (
        low[1] - 0.12 * (high[1] - low[1]) - 0.02,
        high[1] + 0.12 * (high[1] - low[1]) + 0.02,
    )
    habits["proven_speed"] = np.quantile(np.abs(x[:, 3]), _RARE)
    constants["limits"][:, 2] += (-0.05, 0.05)

    size = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    size = np.where(size > 1e-9, size, 1.0)
    x = x / size
    # The servo's own features are held back least, and the constant not at all.
    penalties = np.diag(np.r_[1e-6, 0.01, np.ones(OWN_FEATURES - 2), np.full(count - OWN_FEATURES, 5.0)])
    folds = [fold_of == k for k in range(FOLDS)]
    weights, residuals = np.zeros((FOLDS + 1, targets, count)), np.zeros(y.shape)
    for k in range(targets):
        weights[:, k], residuals[:, k] = _held_out(x, y[:, k], folds, penalties)
        constants["spread_weights"][k] = _spread_weights(terms, residuals[:, k])
    weights /= size
    constants["weights"] = weights[FOLDS].copy()

    contexts = len(constants["centres"]) - targets - int(habits["commands"])
    known = OWN_FEATURES + OTHER_FEATURES * (int(habits["commands"]) - 1 + contexts)
    each = np.r_[:OWN_FEATURES, OWN_FEATURES:known:OTHER_FEATURES]  # of the others, only the level
    whitening, leverages = _whitening(x[:, each], folds)
    habits["leverage"] = np.quantile(leverages, 0.999)
    habits["kept_leverage"] = 1.2 * np.quantile(lag(np.r_[len(each) / 2, leverages], 1 / KEEPING_ROWS), 0.99)
    constants["whitening"] = np.zeros((each[-1] + 1,) * 2)
    constants["whitening"][np.ix_(each, each)] = whitening / size[each, None]

    for k in range(1, targets):  # an effort is turned so that friction raises it as the servo moves forward
        way, moving = (x[:, j] - x[:, j].mean() for j in (5, 6))
        if max(way @ y[:, k], moving @ y[:, k], key=abs) < 0:
            constants["scales"][k] *= -1
            constants["weights"][k] *= -1
            weights[:, k] *= -1
    whole = y.copy()
    whole[:, 0] += x[:, 1] * size[1] * habits["is_steered"]
    is_settled = terms[:, START_TERM] < max(0.2, np.median(terms[:, START_TERM]))
    explained = 1 - np.mean(residuals[is_settled] ** 2, axis=0) / (np.var(whole[is_settled], axis=0) + 1e-30)
    if constants["periods"][0]:  # whole turns are no movement
        explained[0] = 1 - np.mean(residuals[is_settled, 0] ** 2) / np.nanvar(
            samples[:, 0] / constants["scales"][0]
        )
    return weights, explained, residuals


def _held_out(
    x: NDArray, y: NDArray, folds: Sequence[NDArray], penalties: NDArray
) -> tuple[NDArray, NDArray]:
    """The weights without each fold and then with all, by the best ridge, and the held-out residuals."""
    first = y - x @ np.linalg.solve(x.T @ x + 1e-3 * len(x) * penalties, x.T @ y)
    trust = 1 / np.maximum(
        np.abs(first) / (6 * np.median(np.abs(first)) + 1e-9), 1
    )  # glitches count for little
    parts = [(x[fold] * trust[fold, None], y[fold] * trust[fold]) for fold in folds]
    grams, moments = np.array([a.T @ a for a, _ in parts]), np.array([a.T @ b for a, b in parts])
    grams_left, moments_left = (np.concatenate((s.sum(0) - s, s.sum(0)[None])) for s in (grams, moments))
    ridges = np.multiply.outer(len(x) * np.array(_RIDGES), penalties)
    tried = np.linalg.solve(grams_left + ridges[:, None], moments_left[None, ..., None])[..., 0]
    held = tried[:, :FOLDS]
    costs = np.einsum("rfi,fij,rfj->r", held, grams, held) - 2 * np.einsum("rfi,fi->r", held, moments)
    costs += np.sum((y * trust) ** 2)
    # The stiffest that is nearly as good strays least on other commands.
    weights, residuals = tried[np.flatnonzero(costs <= 1.02 * costs.min() + 1e-9)[-1]], np.zeros(len(y))
    for fold, own in zip(folds, weights, strict=False):
        residuals[fold] = y[fold] - x[fold] @ own
    return weights, residuals


def _spread_weights(terms: NDArray, residuals: NDArray) -> NDArray:
    """A prediction is less sure while the servo hurries, and just after a break."""
    sizes = np.abs(residuals)
    sizes = np.minimum(sizes, np.quantile(sizes, 0.998))
    least = 0.4 * sizes.mean()
    weights = nnls(terms, 1.25 * sizes - least)[0]
    weights[0] += least + _LEAST_SPREAD
    return weights


def _whitening(x: NDArray, folds: Sequence[NDArray]) -> tuple[NDArray, NDArray]:
    """For the leverage of all the rows; and each row's leverage on the other folds."""

    def of(gram: NDArray, rows: int) -> NDArray:
        return np.linalg.inv(np.linalg.cholesky(gram / max(rows, 1) + 1e-3 * np.eye(len(gram)))).T

    gram = x.T @ x
    held = [np.sum((x[f] @ of(gram - x[f].T @ x[f], len(x) - f.sum())) ** 2, axis=1) for f in folds]
    return of(gram, len(x)), np.concatenate(held)


def _rehearse(
    manifest: Manifest,
    part: FittedPart,
    constants: dict[str, NDArray],
    pieces: Sequence[NDArray],
    folds: Sequence[int],
    weights: NDArray,
    patterns: NDArray,
) -> tuple[NDArray, NDArray, NDArray]:
    """Each hop's scores and sums, and each fold's tallies, by the weights and patterns that never saw it."""
    servo, found, rang = FittedServo(manifest, part, constants, part.channels), [], 0.0
    targets = len(constants["weights"])
    tallies = np.zeros((FOLDS, targets, PLACES, TALLIES))
    for k, (piece, fold) in enumerate(zip(pieces, folds, strict=True)):
        if fold != folds[k - 1]:
            servo.departures.patterns = Patterns(constants)
        along = servo.departures.patterns
        servo.expectation.weights, along.healthy, along.tallies = weights[fold], patterns[fold], tallies[fold]
        servo.record = np.zeros((len(piece) // HOP, targets, scores.SCORES + constants["usual"].shape[1]))
        rang = max(rang, ringing(servo.process(piece).lanes))
        found.append(servo.record)
    record = np.concatenate(found)
    record = record[np.isfinite(record[:, 0, 0])]
    Habits.over(constants["habits"])["ringing"] = rang
    return record[..., : scores.SCORES], record[..., scores.SCORES :], tallies


def _patterns(tallies: NDArray) -> NDArray:
    """Without each fold, and then with all. Each place is held back as far as the places differ by noise."""
    whole = tallies.sum(axis=0)
    n, c, cc, r, rc, rr = np.moveaxis(np.concatenate((whole - tallies, whole[None])), -1, 0)
    visits, places = n.sum(axis=-1, keepdims=True), np.count_nonzero(n, axis=-1, keepdims=True)
    between = np.sum(r**2 / np.maximum(n, 1), axis=-1, keepdims=True)
    noise = (rr.sum(axis=-1, keepdims=True) - between) / np.maximum(visits - places, 1)
    ridge = 1 + noise * visits / np.maximum(between - places * noise, 1e-9)
    n, cc = n + ridge, cc + 3 * ridge
    return np.stack((cc * r - c * rc, n * rc - c * r), axis=-1) / (n * cc - c**2)[..., None]


def _calibrate(constants: dict[str, NDArray], found: NDArray, sums: NDArray) -> None:
    """A spread is wider for few independent looks. With very few, the short memory bounds the long one's."""
    usual = np.minimum(sums, np.quantile(sums, 0.995, axis=0)).mean(axis=0)
    constants["usual"] = np.where(np.abs(usual) > 1e-12, usual, 1e-12)
    count, bands, (short, long) = scores.COUNT, scores.BANDS, constants["memories"]
    energies = np.r_[scores.ENERGIES : scores.AVERAGES, scores.PATTERN]
    centres = np.zeros(found.shape[1:])
    centres[:, energies] = np.median(found[..., energies], axis=0)
    strays = found - centres
    rms = np.sqrt(np.mean(strays**2, axis=0))
    rare = np.abs(strays)
    rare[..., energies] = strays[..., energies]  # only more energy is a sign of trouble
    spreads = np.maximum(rms, np.quantile(rare, _RARE, axis=0) / 3)
    looks = Habits.over(constants["habits"])["looks"] = len(found) * long / 2
    ratio = math.sqrt(long / short) / (1 + looks / 8)
    spreads[:, count : 2 * count] = np.maximum(spreads[:, count : 2 * count], ratio * spreads[:, :count])
    last = slice(scores.AVERAGES - bands, scores.AVERAGES)
    spreads[:, last] = np.maximum(spreads[:, last], ratio * spreads[:, last.start - bands : last.start])
    unproven = _NEW_PATTERN + _SHIFTED_PATTERN * np.mean(constants["patterns"][..., 0] ** 2, axis=1)
    least = _LEAST_PATTERN + Habits.over(constants["habits"])["tolerance"] * unproven
    spreads[:, scores.PATTERN] = np.maximum(spreads[:, scores.PATTERN], least)
    rates = np.repeat((short, long, 0.5, short, long, 0.5, long), (count, count, bands, bands, bands, 2, 1))
    constants["score_centres"] = centres
    constants["score_spreads"] = np.maximum(spreads * (1 + 1 / np.sqrt(len(found) * rates / 2)), 0.005)
    if not Habits.over(constants["habits"])["is_steered"]:  # only its level and its energy mean anything
        constants["score_spreads"][:, np.r_[1:count, count + 1 : 2 * count]] = 1e6

    lasting = (strays / constants["score_spreads"])[..., scores.LASTING].swapaxes(0, 1)
    lasting[..., count:] = lasting[..., count:].clip(0)
    covariance = lasting.swapaxes(1, 2) @ lasting / len(found) + (0.1 + 3 / looks) * np.eye(
        len(scores.LASTING)
    )
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    distances = np.linalg.norm(lasting @ whitening.swapaxes(1, 2), axis=2)
    farthest = np.maximum(np.quantile(distances, _RARE, axis=1), 4 / math.sqrt(1.1 + 3 / looks))
    constants["score_whitening"] = whitening * 3 / farthest[:, None, None]
