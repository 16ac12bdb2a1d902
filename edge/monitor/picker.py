"""Brings a source to a model's rate by picking or repeating rows, with no filter and so no delay."""

import math
from typing import ClassVar

from ...kernels.jit import part
from ...kernels.structs import Struct


class Picker(Struct):
    """`ratio` is the source's rows to each of the model's, and `inputs` counts the rows since a break."""

    REMEMBERED: ClassVar = {"inputs": "inputs"}
    ratio: float
    inputs: int

    def __init__(self, ratio: float) -> None:
        self.ratio = ratio

    def is_sound(self) -> bool:
        return self.inputs >= 0


@part
def copies_due(picker: Picker) -> int:
    """How many of the model's rows the next input makes."""
    margin = 1e-6  # for rounding in the ratio
    return math.ceil((picker.inputs + 1) / picker.ratio - margin) - math.ceil(
        picker.inputs / picker.ratio - margin
    )


@part
def count_input(picker: Picker) -> None:
    picker.inputs += 1


@part
def restart(picker: Picker) -> None:
    picker.inputs = 0
