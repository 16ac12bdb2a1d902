"""Trains a network: a recipe's, round by round and resumably, or any on fixed windows."""

import logging
import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from ..edge.backends.cpu import CpuBackend
from ..stream.overwriting import Output, begins, writing
from .design import Optimiser, Recipe, Schedule
from .networks import Classifier
from .windows import Windows, sample_windows

log = logging.getLogger("aeromon")
_SMOOTHING = 0.002  # of labels, so that no window alone is overwhelming evidence
_LEVELLING_ROWS = 4096
_PREDICTED_ROWS = 512  # at a time, to bound the memory

# The mark is the identity that `train` saves, in a zip that PyTorch does not compress.
CHECKPOINT = Output("the checkpoint", begins(rb"PK.{0,200}data\.pkl.*?identity.{1,12}\(Manifest\("))


def train(recipe: Recipe, checkpoint: Path | None = None) -> Classifier:
    """Every round has its own seed, so a resumed training ends as an unbroken one does."""
    manifest, schedule = recipe.manifest, recipe.schedule
    torch.manual_seed(manifest.seed)
    device = _device()
    model = Classifier(recipe.architecture, manifest.encoder.shapes, len(manifest.classes)).to(device)
    optimiser = _optimiser(model, schedule.optimiser)
    identity, done = repr((manifest, recipe.architecture, schedule)), 0
    saved = torch.load(checkpoint, device) if checkpoint and checkpoint.exists() else None
    if saved and saved["identity"] == identity:
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["rounds"]
        log.info("resuming after round %d", done)
    for number in range(done, schedule.rounds):
        rng = np.random.default_rng((manifest.seed, number))
        torch.manual_seed(int(rng.integers(1 << 62)))
        windows = _draw_round(recipe, model if number else None, rng)
        if number == 0:
            model.level_inputs(
                _tensors(model, windows.select(rng.permutation(len(windows))[:_LEVELLING_ROWS]))
            )
        for epoch in range(schedule.epochs):
            batches = _batches(len(windows), len(windows), schedule.batch, rng)
            stage = (number * schedule.epochs + epoch, schedule.rounds * schedule.epochs)
            loss, right = _train_epoch(model, optimiser, windows, batches, schedule.learning_rate, *stage)
        log.info(
            "round %d of %d: %d windows, loss %.3f, %.1f%% right in training",
            number + 1, schedule.rounds, len(windows), loss, 100 * right,
        )  # fmt: skip
        del windows
        if checkpoint:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            with writing(checkpoint, CHECKPOINT) as partial:
                torch.save({"identity": identity, "rounds": number + 1} | state, partial)
    return model.eval()


def fit(
    model: nn.Module,
    windows: Windows,
    schedule: Schedule,
    samples: int,
    seed: int = 0,
    stop: Callable[[int], bool] | None = None,
) -> None:
    """Train, in place, any module that takes the inputs by name and gives logits.

    Each of the schedule's epochs shows it `samples` windows. After each, `stop` is given the
    number done, and ends the training by returning True. `seed` orders the windows and draws the dropout;
    the first weights are the caller's to seed.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    model.to(_device())
    if isinstance(model, Classifier):
        model.level_inputs(_tensors(model, windows.select(rng.permutation(len(windows))[:_PREDICTED_ROWS])))
    optimiser = _optimiser(model, schedule.optimiser)
    for epoch in range(schedule.epochs):
        batches = _batches(len(windows), samples, schedule.batch, rng)
        _train_epoch(model, optimiser, windows, batches, schedule.learning_rate, epoch, schedule.epochs)
        if stop and stop(epoch + 1):
            break
    model.eval()


def predict(model: nn.Module, windows: Windows) -> NDArray[np.float32]:
    """Each window's class probabilities."""
    model.eval()
    with torch.inference_mode():
        logits = [
            model(_tensors(model, windows.select(slice(first, first + _PREDICTED_ROWS))))
            for first in range(0, max(1, len(windows)), _PREDICTED_ROWS)
        ]
        return torch.softmax(torch.cat(logits), 1).cpu().numpy()


def _device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.backends.cudnn.deterministic = True  # so that a seed repeats
    torch.backends.cudnn.allow_tf32 = False  # so that the bundle's self-test holds on every backend
    return torch.device("cuda")


def _optimiser(model: nn.Module, name: Optimiser) -> torch.optim.Optimizer:
    """Each step sets its own rate."""
    if name == "adam":
        return torch.optim.AdamW(model.parameters(), weight_decay=0.02, fused=True)
    if name == "adagrad":
        return torch.optim.Adagrad(model.parameters())
    return torch.optim.SGD(model.parameters(), momentum=0.9)


def _tensors(model: nn.Module, windows: Windows) -> dict[str, torch.Tensor]:
    device = next(model.parameters()).device
    return {name: torch.from_numpy(values).to(device).float() for name, values in windows.inputs.items()}


def _draw_round(recipe: Recipe, model: Classifier | None, rng: np.random.Generator) -> Windows:
    schedule, share = recipe.schedule, recipe.schedule.healthy_share
    judge = CpuBackend(recipe.manifest.encoder, model.fold()) if model and share < 1 else None
    runs = (recipe.draw(rng) for _ in range(schedule.runs))
    return collected(sample_windows(recipe, run, schedule.ends, rng, share, judge) for run in runs)


def collected(parts: Iterable[Windows]) -> Windows:
    """All the windows, in half precision to save memory. Only one part is held in full at a time."""
    kept = [
        Windows({name: torch.from_numpy(x).half().numpy() for name, x in part.inputs.items()}, part.labels)
        for part in parts
    ]
    inputs = {name: np.concatenate([part.inputs.pop(name) for part in kept]) for name in list(kept[0].inputs)}
    return Windows(inputs, np.concatenate([part.labels for part in kept]))


def _batches(rows: int, samples: int, batch: int, rng: np.random.Generator) -> list[NDArray[np.int64]]:
    """`samples` row numbers in batches; no row comes again before all have come."""
    order = np.concatenate([rng.permutation(rows) for _ in range(-(-samples // rows))])[:samples]
    return np.array_split(order, max(1, samples // batch))


def _train_epoch(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    windows: Windows,
    batches: list[NDArray[np.int64]],
    learning_rate: float,
    epoch: int,
    epochs: int,
) -> tuple[float, float]:
    """The mean loss and the share classed right. The rate warms up, then falls as a cosine."""
    losses, right = 0.0, 0
    model.train()
    for index, rows in enumerate(batches):
        progress = (epoch + (index + 0.5) / len(batches)) / epochs
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * min(progress / 0.03, math.cos(math.pi / 2 * progress) ** 2)
        batch = windows.select(rows)
        logits = model(_tensors(model, batch))
        labels = torch.from_numpy(batch.labels).to(logits.device).long()
        loss = torch.nn.functional.cross_entropy(logits, labels, label_smoothing=_SMOOTHING)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses += loss.item()
        right += int((logits.argmax(1) == labels).sum())
    return losses / len(batches), right / sum(map(len, batches))
