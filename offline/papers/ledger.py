"""The figures of a comparison so far, kept in its folder so that a kill loses at most one."""

import json
from dataclasses import asdict
from pathlib import Path

import msgspec

from ...stream.errors import InputError
from ...stream.overwriting import Output, begins, claim
from ..result_files import MARKED, save_json
from .results import Figure

_UNMARKED = rb'\{\s*"settings": "(?:actuator|engine) --seed \d+ --budget '  # 0.2.0's
_FIGURES = Output("the figures", begins(MARKED + b"|" + _UNMARKED))


class Ledger:
    """`settings` is the command that the figures belong to; a folder made by another is refused."""

    def __init__(self, folder: Path, settings: str, force: bool = False) -> None:
        path = self._path = folder / "figures.json"
        self._settings = settings
        self.figures: dict[str, Figure] = {}
        claim(path, _FIGURES, force)
        if path.exists():
            try:
                saved = json.loads(path.read_bytes())
                earlier = saved["settings"]
                self.figures = msgspec.convert(saved["figures"], dict[str, Figure])
            except (OSError, KeyError, TypeError, ValueError) as error:
                raise InputError(f"{path}: damaged, or not a comparison's figures ({error})") from None
            if earlier != settings:
                raise InputError(f"{folder}: holds `compare {earlier}`; use that, or another folder")
        self._save()

    def add(self, key: str, figure: Figure) -> None:
        self.figures[key] = figure
        self._save()

    def _save(self) -> None:
        figures = {key: asdict(figure) for key, figure in self.figures.items()}
        save_json({"settings": self._settings, "figures": figures}, self._path, output=_FIGURES)
