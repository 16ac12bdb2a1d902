"""The figures of a comparison so far, kept in its folder so that a kill loses at most one."""

import json
from dataclasses import asdict

import msgspec

from ...stream.errors import InputError
from ..search.journal import Journal
from .results import Figure

_FILE = "figures.json"


class Ledger:
    """`settings` is the command that the figures belong to; a folder made by another is refused."""

    def __init__(self, journal: Journal, settings: str) -> None:
        self._journal, self._settings = journal, settings
        self.figures: dict[str, Figure] = {}
        path = journal.folder / _FILE
        if path.exists():
            try:
                saved = json.loads(path.read_bytes())
                earlier = saved["settings"]
                self.figures = msgspec.convert(saved["figures"], dict[str, Figure])
            except (OSError, KeyError, TypeError, ValueError) as error:
                raise InputError(f"{path}: damaged, or not a comparison's figures ({error})") from None
            if earlier != settings:
                raise InputError(f"{journal.folder}: holds `compare {earlier}`; use that, or another folder")
        self._save()

    def add(self, key: str, figure: Figure) -> None:
        self.figures[key] = figure
        self._save()

    def _save(self) -> None:
        figures = {key: asdict(figure) for key, figure in self.figures.items()}
        self._journal.write(_FILE, {"settings": self._settings, "figures": figures})
