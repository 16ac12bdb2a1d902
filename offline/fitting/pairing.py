"""Which response belongs to each command: by their names or, where those do not say, by the data."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from ...stream.block import Block
from ...stream.channels.servo_words import EFFORTS, servo_name_of
from ...stream.channels.servos import Servo, commands_in, servos_of
from ...stream.simulators.signals import lag

_LAGS = (0, 1, 3, 9, 27, 81, 243)  # rows, of the command's exponential averages
_LEAST_EXPLAINED = 0.5  # of a response's variance, on rows that were not fitted
_MOST_ROWS = 50_000


def paired(runs: Sequence[Block], named: Collection[str] = ()) -> tuple[tuple[Servo, ...], dict[str, str]]:
    """The servos of one rate group's runs, and a sentence on each command whose response no name shows.

    `named` are commands whatever their names.
    """
    channels, units, context = runs[0].channels, runs[0].units, runs[0].context or ()
    given = [c for c, name in enumerate(channels) if name in named]
    commands, servos = sorted({*given, *commands_in(channels, units)}), servos_of(channels, units, given)
    answered = {c for servo in servos for c in servo.commands}
    taken = {*commands, *(servo.response for servo in servos if servo.commands)}
    free = [c for c, name in enumerate(channels) if c not in taken and name not in context]
    pairs, notes = dict[int, list[int]](), {}
    for c in (c for c in commands if c not in answered):
        explained, likeness = _following(runs, c, free)
        is_motion = [
            servo_name_of(channels[r], units[r] if units else "").quantity not in EFFORTS for r in free
        ]
        merits = [(is_motion[k], likeness[k], k) for k in np.flatnonzero(explained >= _LEAST_EXPLAINED)]
        if merits:
            k = max(merits)[-1]
            pairs.setdefault(free[k], []).append(c)
            notes[channels[c]] = (
                f"{channels[free[k]]} was taken for the response to {channels[c]}, which explains "
                f"{explained[k]:.0%} of its movement."
            )
        elif not _standard(np.concatenate([run.data[:, [c]] for run in runs], dtype=float)).any():
            notes[channels[c]] = (
                f"The command {channels[c]} never moves, so no response to it can be learned."
            )
        else:
            notes[channels[c]] = (
                f"The runs show no relation to the command {channels[c]}: no channel follows it, and it "
                f"explains at most {explained.max(initial=0):.0%} of any channel's movement."
            )
    return servos_of(channels, units, given, pairs), notes


def _following(runs: Sequence[Block], command: int, others: Sequence[int]) -> tuple[NDArray, NDArray]:
    """For each of the others: the share of its variance that the command's averages predict, with each half
    of the rows tried on a fit to the other; and its highest correlation with any one of them.
    """
    banks, read = [], []
    for run in runs:
        own = run.data[np.isfinite(run.data[:, command])].astype(float)
        if len(own):
            banks.append(np.column_stack([lag(own[:, command].copy(), 1 / (1 + rows)) for rows in _LAGS]))
            read.append(own[:, list(others)])
    if sum(map(len, banks)) < 4 * len(_LAGS):
        return np.zeros(len(others)), np.zeros(len(others))
    stride = 1 + sum(map(len, banks)) // _MOST_ROWS
    bank, readings = (_standard(np.concatenate(parts)[::stride]) for parts in (banks, read))
    bank, errors = np.c_[bank, np.ones(len(bank))], np.zeros(len(others))
    for half in np.array_split(np.arange(len(bank)), 2):
        x, y = np.delete(bank, half, axis=0), np.delete(readings, half, axis=0)
        weights = np.linalg.solve(x.T @ x + 1e-4 * len(x) * np.eye(x.shape[1]), x.T @ y)
        errors += ((readings[half] - bank[half] @ weights) ** 2).sum(axis=0)
    variances = (readings**2).sum(axis=0)
    explained = np.where(variances > 0, 1 - errors / np.maximum(variances, 1), 0)
    return explained, np.abs(bank[:, :-2].T @ readings / len(bank)).max(axis=0)


def _standard(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each column with mean 0 and variance 1. What is missing or constant is 0."""
    known = np.ma.masked_invalid(values)
    return ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
