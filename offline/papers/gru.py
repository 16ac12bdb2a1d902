"""The actuator paper's recurrent rival."""

import torch
from torch import nn

_STEP = 8  # samples taken in at once; one at a time is eight times slower, and forgets sooner
_STATE = 64


class Gru(nn.Module):
    """One layer over the `signal` input. Its states are averaged, since a fault may show at any moment."""

    def __init__(self, lanes: int, classes: int) -> None:
        super().__init__()
        self.cell = nn.GRU(lanes * _STEP, _STATE, batch_first=True)
        self.head = nn.Linear(_STATE, classes)

    def forward(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        steps = inputs["signal"].unfold(2, _STEP, _STEP).transpose(1, 2).flatten(2)
        return self.head(self.cell(steps)[0].mean(1))
