"""An `Architecture` as a PyTorch module, and the trained module as the plain arrays that run on board."""

import copy
from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from ..kernels.network import Branch, Conv, Dense, Network
from .design import Architecture, BranchDesign

_ACTIVATIONS = {"none": nn.Identity, "relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}


class _Branch(nn.Module):
    """Trained with a gain on each input lane and with batch norm; both fold into the weights."""

    gain: torch.Tensor

    def __init__(self, design: BranchDesign, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.design, self.shape = design, shape
        self.register_buffer("gain", torch.ones(shape[0], *[1] * (len(shape) - 1)))
        self.flat = len(shape) == 2
        self.stages = nn.ModuleList()
        channels = shape[0]
        for conv in design.convs:
            kernel, stride, pool = (self._square(n) for n in (conv.kernel, conv.stride, conv.pool))
            stage = nn.Sequential(
                nn.Conv2d(channels, conv.filters, kernel, stride, self._square(conv.padding, 0), bias=False),
                nn.BatchNorm2d(conv.filters),
            )
            if conv.pool > 1:  # every activation rises, so pooling first gives the same for less work
                stage.append(nn.MaxPool2d(pool, ceil_mode=True))
            self.stages.append(stage.append(_ACTIVATIONS[conv.activation]()))
            channels = conv.filters
        self.channels = channels
        self.last = _ACTIVATIONS[design.activation if design.activates else "none"]()

    def _square(self, size: int, height_if_flat: int = 1) -> tuple[int, int]:
        """A signal is trained as an image one row high: on a CPU, channels-last images are much faster."""
        return (height_if_flat if self.flat else size, size)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.stages:
            x = x * self.gain
        x = (x.unsqueeze(2) if self.flat else x).contiguous(memory_format=torch.channels_last)
        for stage in self.stages:
            x = stage(x)
        x = self.last(x)
        return x.flatten(2).mean(2) if self.design.average else x.flatten(1)

    def fold(self) -> Branch:
        convs: list[Conv] = []
        for design, stage in zip(self.design.convs, self.stages, strict=True):
            conv, norm, *_ = cast(Any, stage)
            weight, bias = nn.utils.fuse_conv_bn_weights(
                conv.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            )
            kernels = weight.squeeze(2) if self.flat else weight
            scaled = kernels if convs else kernels * self.gain
            settings = (design.activation, design.stride, design.padding, design.pool)
            convs.append(Conv(_array(scaled), _array(bias), *settings))
        if self.design.activates:  # on board an activation follows a layer, so give it one that does nothing
            identity = torch.eye(self.channels).view(self.channels, -1, *[1] * (len(self.shape) - 1))
            nothing = np.zeros(self.channels, np.float32)
            convs.append(Conv(_array(identity), nothing, self.design.activation, pool=1))
        return Branch(self.design.name, self.shape, tuple(convs), self.design.average)


class Classifier(nn.Module):
    """Named inputs in, logits out."""

    def __init__(self, architecture: Architecture, shapes: dict[str, tuple[int, ...]], classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.branches = [_Branch(design, shapes[design.name]) for design in architecture.branches]
        self.registered = nn.ModuleList(self.branches).eval()
        features = sum(branch(torch.zeros(1, *branch.shape)).shape[1] for branch in self.branches)
        sizes = (features, *architecture.hidden, classes)
        self.dense = [nn.Linear(sizes[i], sizes[i + 1]) for i in range(len(sizes) - 1)]
        self.head = nn.Sequential(nn.Dropout(architecture.dropout))
        for layer in self.dense[:-1]:
            self.head.extend((layer, _ACTIVATIONS[architecture.activation]()))
        self.head.append(self.dense[-1])

    def forward(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.head(torch.cat([branch(inputs[branch.design.name]) for branch in self.branches], 1))

    def level_inputs(self, inputs: dict[str, torch.Tensor]) -> None:
        """Set each lane's gain so that its spread over these inputs is about 1."""
        for branch in self.branches:
            lanes = inputs[branch.design.name].transpose(0, 1).flatten(1)
            branch.gain.copy_((1 / (lanes.std(1) + 0.01)).view_as(branch.gain))
            branch.gain[list(branch.design.unread)] = 0

    def with_prior(self, rarity: Sequence[float]) -> Self:
        """A copy in which each class is less likely by so many nats."""
        other = copy.deepcopy(self)
        other.dense[-1].bias.data -= torch.tensor(rarity).to(other.dense[-1].bias)
        return other

    def fold(self) -> Network:
        head = tuple(
            Dense(
                _array(layer.weight),
                _array(layer.bias),
                "none" if layer is self.dense[-1] else self.architecture.activation,
            )
            for layer in self.dense
        )
        return Network(tuple(branch.fold() for branch in self.branches), head)


def _array(tensor: torch.Tensor) -> NDArray[np.float32]:
    return np.ascontiguousarray(tensor.detach().cpu().numpy(), np.float32)
