"""The one number that scales a comparison: its runs, its training and its searches."""

from ...stream.errors import InputError

_LEAST, _MOST = 0.01, 5  # below, a class has no windows; above, they need too much memory


def check_budget(budget: float) -> None:
    if not _LEAST <= budget <= _MOST:
        raise InputError(f"the budget runs from {_LEAST} to {_MOST}, and is {budget:g}")


def scaled(count: int, budget: float, least: int = 1) -> int:
    return max(least, round(count * budget))
