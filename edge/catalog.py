"""The models on offer, and which of them a source gets."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from .backends.choose import open_backend
from .backends.protocol import Backend
from .bundle import SHIPPED, Bundle, load_bundle
from .conditioners.kinds import make_conditioner
from .evidence import Evidence
from .naming import plain_name

RATE_TOLERANCE = 0.02  # clocks drift, and rounded timestamps blur a rate


class Model:
    """A bundle, and its backend once that is needed."""

    def __init__(self, bundle: Bundle, backend: str) -> None:
        self.bundle, self.name, self._backend_name = bundle, bundle.manifest.name, backend

    @cached_property
    def backend(self) -> Backend:
        return open_backend(self.bundle, self._backend_name)

    def columns(self, channels: Sequence[str], dt: float) -> tuple[int, ...]:
        """Where the model's channels are among these; empty unless all are there, once, at its rate."""
        manifest = self.bundle.manifest
        if manifest.rate_hz is not None and abs(manifest.rate_hz * dt - 1) > RATE_TOLERANCE:
            return ()
        if not manifest.channels:
            return tuple(range(len(channels)))
        names, wanted = [plain_name(c) for c in channels], [plain_name(c) for c in manifest.channels]
        return tuple(map(names.index, wanted)) if all(names.count(name) == 1 for name in wanted) else ()

    def start(self) -> None:
        """Open the backend and compile the host's kernels, so that the first samples wait for nothing."""
        manifest = self.bundle.manifest
        channels = manifest.channels or ("any",)
        conditioner = make_conditioner(manifest, self.bundle.constants, channels)
        doubts = conditioner.process(np.zeros((manifest.hop, len(channels)), np.float32)).doubts
        probabilities = np.zeros((*doubts.shape, len(manifest.classes)), np.float32)
        Evidence(manifest, doubts.shape[1]).weigh(probabilities, doubts, np.zeros(1))
        _ = self.backend


class Catalog:
    """The models asked for, in order, and after them the shipped ones."""

    def __init__(self, models: Sequence[str | Path | Bundle] = (), backend: str = "auto") -> None:
        shipped = [name for name in SHIPPED if name not in models]
        self.models = [
            Model(model if isinstance(model, Bundle) else load_bundle(model), backend)
            for model in (*models, *shipped)
        ]
        self.chosen = self.models[: len(models)]

    def start(self) -> None:
        for model in self.models:
            model.start()

    @property
    def backend(self) -> str:
        """The name of the backend in use."""
        opened = (model for model in self.models if "backend" in vars(model))
        return next(opened, self.models[-1]).backend.name

    def route(self, channels: Sequence[str], dt: float) -> list[tuple[Model, tuple[int, ...]]]:
        """Each model in turn takes its channels, if it finds them; `generic`, last, takes the rest."""
        routes = []
        left = list(range(len(channels)))
        for model in self.models:
            if columns := tuple(left[i] for i in model.columns([channels[c] for c in left], dt)):
                routes.append((model, columns))
                left = [c for c in left if c not in columns]
        return routes
