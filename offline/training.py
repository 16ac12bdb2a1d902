"""Trains a recipe's network, round by round, resuming after the last round that finished."""

import logging
import math
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from .design import Recipe
from .networks import Classifier
from .windows import Windows, sample_windows

log = logging.getLogger("aeromon")
_SMOOTHING = 0.002  # of labels, so that no window alone is overwhelming evidence


def train(recipe: Recipe, checkpoint: Path | None = None) -> Classifier:
    """Every round has its own seed, so a resumed training ends as an unbroken one does."""
    manifest, schedule = recipe.manifest, recipe.schedule
    torch.manual_seed(manifest.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = Classifier(recipe.architecture, manifest.encoder.shapes, len(manifest.classes)).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.02, fused=True)
    identity, done = repr((manifest, recipe.architecture, schedule)), 0
    if (
        checkpoint
        and checkpoint.exists()
        and (saved := torch.load(checkpoint, device))["identity"] == identity
    ):
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["rounds"]
        log.info("resuming after round %d", done)
    for number in range(done, schedule.rounds):
        rng = np.random.default_rng((manifest.seed, number))
        torch.manual_seed(int(rng.integers(1 << 62)))
        windows = _draw_round(recipe, model if number else None, rng)
        if number == 0:
            model.level_inputs(_tensors(model, windows.select(rng.permutation(len(windows))[:4096])))
        for epoch in range(schedule.epochs):
            loss, right = _train_epoch(
                recipe, model, optimiser, windows, number * schedule.epochs + epoch, rng
            )
        log.info(
            "round %d of %d: %d windows, loss %.3f, %.1f%% right in training",
            number + 1, schedule.rounds, len(windows), loss, 100 * right,
        )  # fmt: skip
        del windows
        if checkpoint:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(
                state | {"identity": identity, "rounds": number + 1}, checkpoint.with_suffix(".partial")
            )
            checkpoint.with_suffix(".partial").replace(checkpoint)
    return model.eval()


def predict(model: Classifier, windows: Windows) -> NDArray[np.float32]:
    with torch.inference_mode():
        return torch.softmax(model.eval()(_tensors(model, windows)), 1).cpu().numpy()


def _tensors(model: Classifier, windows: Windows) -> dict[str, torch.Tensor]:
    device = next(model.parameters()).device
    return {name: torch.from_numpy(values).to(device).float() for name, values in windows.inputs.items()}


def _draw_round(recipe: Recipe, model: Classifier | None, rng: np.random.Generator) -> Windows:
    """New runs' windows, in half precision to save memory."""
    schedule = recipe.schedule
    kept = []
    for _ in range(schedule.runs):
        windows = sample_windows(recipe, recipe.draw(rng), schedule.ends, rng)
        chance = np.where(windows.labels == 0, schedule.healthy_share, 1.0)
        if model is not None and schedule.healthy_share < 1 and len(windows):
            chance += 5 * (1 - predict(model, windows)[:, 0])
        windows = windows.select(rng.random(len(windows)) < chance)
        halved = {name: torch.from_numpy(values).half().numpy() for name, values in windows.inputs.items()}
        kept.append(Windows(halved, windows.labels))
    inputs = {name: np.concatenate([w.inputs.pop(name) for w in kept]) for name in list(kept[0].inputs)}
    return Windows(inputs, np.concatenate([windows.labels for windows in kept]))


def _train_epoch(
    recipe: Recipe,
    model: Classifier,
    optimiser: torch.optim.Optimizer,
    windows: Windows,
    epoch: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """The mean loss and the share classed right. The rate warms up, then falls as a cosine."""
    schedule = recipe.schedule
    batches = np.array_split(rng.permutation(len(windows)), max(1, len(windows) // schedule.batch))
    losses, right = 0.0, 0
    model.train()
    for index, rows in enumerate(batches):
        progress = (epoch + (index + 0.5) / len(batches)) / (schedule.rounds * schedule.epochs)
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * min(progress / 0.03, math.cos(math.pi / 2 * progress) ** 2)
        batch = windows.select(rows)
        logits = model(_tensors(model, batch))
        labels = torch.from_numpy(batch.labels).to(logits.device).long()
        loss = torch.nn.functional.cross_entropy(logits, labels, label_smoothing=_SMOOTHING)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses += loss.item()
        right += int((logits.argmax(1) == labels).sum())
    return losses / len(batches), right / len(windows)
