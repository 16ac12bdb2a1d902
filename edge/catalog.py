"""The models on offer, and which of them a source gets."""

import copy
import json
import math
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..stream.block import RATE_TOLERANCE, Block
from ..stream.channels.corrections import Correction, Role
from ..stream.channels.engines import part_columns
from ..stream.channels.naming import plain_name, unit_of
from ..stream.channels.roles import is_known, roles_of
from ..stream.channels.units import is_unit
from ..stream.errors import InputError
from .backends.choose import open_backend
from .backends.protocol import Backend
from .bundle import SHIPPED, Bundle, load_bundle
from .bundle.fitted_part import FittedPart
from .conditioners.servo.conditioner import unfitted_servos
from .config import Config, Mapping
from .faults import SERVO

SLOWEST_PARTS_S = 10.0  # between rows; a total loss of power is to be found within three


def mapped_unit(mapping: Mapping, stated: str) -> str:
    """A channel's unit after the config's scale and offset, or "" if it is not known."""
    return mapping.unit or ("" if mapping.rescales else stated)


class Model:
    """A bundle, and its backend once that is needed."""

    def __init__(self, bundle: Bundle, backend: str) -> None:
        self.bundle, self.name, self._backend_name = bundle, bundle.manifest.name, backend
        self.plain_channels = frozenset(map(plain_name, bundle.manifest.channels))
        self._needed = self.plain_channels - set(map(plain_name, bundle.manifest.optional))
        self.of_parts = bundle.manifest.of_parts
        self.finds_parts = self.of_parts and not bundle.manifest.parts
        self.names_its_channels = bool(bundle.manifest.channels or bundle.manifest.aircraft)

    @cached_property
    def backend(self) -> Backend:
        return open_backend(self.bundle, self._backend_name)

    @cached_property
    def fingerprint(self) -> int:
        """Differs between models that would learn different things from the same samples.

        Stored memories carry it, so what goes into it must stay as it is in every later release.
        """
        m = self.bundle.manifest
        groups = [(g.channels, g.units, g.dt) for g in m.aircraft.groups] if m.aircraft else []
        groups += [(part.channels, part.units, part.rate_hz) for part in m.parts]
        signals = (m.channels, m.units, m.rate_hz, groups)
        windows = (m.hop, m.warmup, m.encoder.kind, m.encoder.window)
        described = json.dumps((*signals, *windows, m.conditioner, m.classes, m.pooled)).encode()
        constants = (values.tobytes() for _, values in sorted(self.bundle.constants.items()))
        return zlib.crc32(b"".join((described, self.bundle.onnx, *constants)))

    @property
    def lineage(self) -> tuple[int, ...]:
        """The fingerprints of the models whose saved memory is right for this one."""
        return self.fingerprint, *self.bundle.manifest.succeeds

    def ratio(self, dt: float) -> float:
        """A source's samples to each of the model's; exactly 1 where their rates agree.

        A model of parts repeats a slow row, and a whole number of times if that is nearly right.
        """
        rate_hz = self.bundle.manifest.rate_hz
        repeats = round(min(rate_hz * dt, 1e9)) if rate_hz and self.of_parts else 0
        if rate_hz and repeats and abs(rate_hz * dt / repeats - 1) <= RATE_TOLERANCE:
            return 1 / repeats
        return 1 if rate_hz is None or abs(rate_hz * dt - 1) <= RATE_TOLERANCE else 1 / rate_hz / dt

    def columns(self, channels: Sequence[str], dt: float) -> tuple[int, ...]:
        """Where the model's channels are among these; empty if it does not fit them."""
        if self.misfit(channels, dt):
            return ()
        if aircraft := self.bundle.manifest.aircraft:
            return tuple(aircraft.match(channels, dt)[1])
        names, wanted = [plain_name(c) for c in channels], self.bundle.manifest.channels
        found = (names.index(name) for name in map(plain_name, wanted) if name in names)
        return tuple(found if wanted else range(len(channels)))

    def named_among(self, channels: Sequence[str]) -> set[str]:
        """The plain names of its own channels, if these have enough of them for it to fit at some rate."""
        names, aircraft = set(map(plain_name, channels)), self.bundle.manifest.aircraft
        groups = [set(map(plain_name, group.channels)) for group in aircraft.groups] if aircraft else []
        found = [group for group in groups if 2 * len(group & names) >= min(len(group), len(names))]
        parts = (set(map(plain_name, part.channels)) for part in self.bundle.manifest.parts)
        found += [part for part in parts if part <= names]
        return set().union(*found, self.plain_channels & names if self._needed <= names else ())

    def misfit(self, channels: Sequence[str], dt: float) -> str | None:
        """Why not, unless the channels that the model needs are there, once, and fast enough."""
        manifest, names = self.bundle.manifest, Counter(map(plain_name, channels))
        causes = [cause] if manifest.aircraft and (cause := manifest.aircraft.misfit(channels, dt)) else []
        if manifest.parts and all(each := [part.misfit(channels, dt) for part in manifest.parts]):
            causes.append(str(each[0]))
        if missing := [c for c in manifest.channels if plain_name(c) in self._needed - names.keys()]:
            causes.append(f"no channel is named {', '.join(missing)} (a --config can map names)")
        if twice := [c for c in manifest.channels if names[plain_name(c)] > 1]:
            causes.append(f"more than one channel is named {', '.join(twice)}")
        least_hz = manifest.least_rate_hz or manifest.rate_hz
        if least_hz and not (least_hz * dt <= 1 + RATE_TOLERANCE and self.ratio(dt) < math.inf):
            causes.append(f"it needs {least_hz:.4g} Hz or more, not {1 / dt:.4g} Hz")
        return f"model {self.name} does not fit: {'; '.join(causes)}" if causes else None


class Catalog:
    """The models asked for, in order, and after them the shipped ones."""

    def __init__(
        self, models: Sequence[str | Path | Bundle] = (), backend: str = "auto", config: Config | None = None
    ) -> None:
        shipped = [name for name in SHIPPED if name not in models]
        self.models = [
            Model(model if isinstance(model, Bundle) else load_bundle(model), backend)
            for model in (*models, *shipped)
        ]
        self.chosen = self.models[: len(models)]
        self.config = config or Config()
        self._check_config()

    def offering(self, models: list[Model], config: Config | None = None) -> "Catalog":
        """These models in place of its own, and that config if one is given."""
        other = copy.copy(self)
        other.models, other.chosen, other.config = models, [], config or self.config
        return other

    def _check_config(self) -> None:
        """Each mapping must suit every model that has its channel, so that none fails in flight."""
        manifests = [model.bundle.manifest for model in self.models]
        units = [
            (m.name, plain_name(c), u)
            for m in manifests
            for part in (m.aircraft.groups if m.aircraft else m.parts or (m,))
            for c, u in zip(part.channels, part.units, strict=True)
        ]
        for mapping in self.config.every_mapping:
            where = f"{self.config.path}: {mapping.channel}"
            targets = [(model, unit) for model, name, unit in units if name == plain_name(mapping.name)]
            if not targets and (mapping.rescales or not (mapping.role or is_known(mapping.name))):
                names = ", ".join(dict.fromkeys(name for _, name, _ in units))
                raise InputError(f"{where}: no model has a channel {mapping.name!r}; they have {names}")
            if mapping.unit and not targets and not is_unit(mapping.unit):
                raise InputError(f"{where}: {mapping.unit!r} is not a known unit")
            for model, unit in targets:
                try:
                    mapping.conversion_to(unit)
                except ValueError as error:
                    raise InputError(
                        f"{where}: cannot convert for {model}, since {error}; give scale and offset instead"
                    ) from None

    def corrections(self, source: str, channels: Sequence[str]) -> dict[str, Correction]:
        """The config's, for `read_log`. A column that a model needs is monitored unless those give a role."""
        given = self.config.corrections(source, channels)
        names = [given[channel].stands_for or channel for channel in channels]
        needed = set[str]().union(*(model.named_among(names) for model in self.models))
        return given | {
            channel: replace(given[channel], role=given[channel].role or Role.MONITORED)
            for channel, name in zip(channels, names, strict=True)
            if plain_name(name) in needed
        }

    @property
    def backend(self) -> str:
        """The name of the backend in use."""
        opened = (model for model in self.models if "backend" in vars(model))
        return next(opened, self.models[-1]).backend.name

    def route(
        self, channels: Sequence[str], dt: float, source: str = "", context: Collection[str] = ()
    ) -> list[tuple[Model, tuple[int, ...]]]:
        """Each sensor model in turn takes its channels, if it finds them; `generic`, last, takes the rest.

        `context` goes only to a model that names it.
        """
        names = [mapping.name for mapping in self.config.mappings(source, channels)]
        routes = []
        left = list(range(len(channels)))
        for model in (model for model in self.models if not model.of_parts):
            offered = [c for c in left if model.names_its_channels or channels[c] not in context]
            if columns := tuple(offered[i] for i in model.columns([names[c] for c in offered], dt)):
                routes.append((model, columns))
                left = [c for c in left if c not in columns]
        return routes

    def route_parts(self, block: Block) -> list[tuple[Model, tuple[int, ...]]]:
        """Each fitted part that the block has, then the first model of each kind of part, with their columns.

        Those look among the context, and the channels that no model of fixed channels takes.
        """
        fitted = [(model, columns) for model, _, columns in self._fitted_parts(block)]
        models = {m.bundle.manifest.conditioner: m for m in reversed(self.models) if m.finds_parts}
        if not models or block.dt > SLOWEST_PARTS_S * (1 + RATE_TOLERANCE):
            return fitted
        routes = self.route(block.channels, block.dt, block.source, block.context or ())
        watched = {c: model for model, columns in routes for c in columns}
        offered = [
            c
            for c, role in enumerate(self._roles(block))
            if (not watched[c].plain_channels if c in watched else role != Role.IGNORED)
        ]
        names, units = self._names_and_units(block)

        def wanted(kind: str, among: Sequence[int]) -> tuple[int, ...]:
            return tuple(
                among[c] for c in part_columns(kind, [names[c] for c in among], [units[c] for c in among])
            )

        # A name is read beside the others, and the conditioner will see only those that it was given.
        of_servos, responses = models.pop(SERVO, None), {columns[0] for _, columns in fitted}
        found = ((model, kind, wanted(kind, offered)) for kind, model in sorted(models.items()))
        pairs = [pair for pair, _ in self._servos(block, offered) if pair[0] not in responses]
        return [
            *fitted,
            *((model, columns) for model, kind, columns in found if columns and wanted(kind, columns)),
            *((of_servos, pair) for pair in pairs if of_servos),
        ]

    def _fitted_parts(self, block: Block) -> list[tuple[Model, FittedPart, tuple[int, ...]]]:
        """Of two with one name, the first."""
        names, found = self._names_and_units(block)[0], dict[str, tuple[Model, FittedPart, tuple[int, ...]]]()
        for model in self.models:
            for part in (part for part in model.bundle.manifest.parts if not part.misfit(names, block.dt)):
                found.setdefault(part.name, (model, part, tuple(part.find(names).values())))
        return list(found.values())

    def _servos(self, block: Block, among: Sequence[int]) -> Iterator[tuple[tuple[int, int], bool]]:
        """The columns of each response that names show and of its leader, and whether it has a twin."""
        names, units = self._names_and_units(block)
        for servo in unfitted_servos([names[c] for c in among], [units[c] for c in among]):
            pair = among[servo.response], among[servo.leader]
            if any(s.response == 0 for s in unfitted_servos(*([x[c] for c in pair] for x in (names, units)))):
                yield pair, servo.twin is not None

    def efforts_in(self, block: Block) -> set[str]:
        """The currents and pressures with which, as the names show, servos follow their commands."""
        servos = unfitted_servos(*self._names_and_units(block))
        return {block.channels[c] for servo in servos if servo.commands for c in servo.efforts}

    def context_of(self, block: Block) -> tuple[str, ...]:
        """The channels that a model of any sensors is not to judge.

        They include those of a fitted servo, and twin surfaces, of which it might blame the wrong one.
        """
        fitted = self._fitted_parts(block)
        taken = {
            c for _, part, own in fitted for c, role in zip(own, part.roles, strict=True) if role != "sensor"
        }
        finds_twins = any(m.finds_parts and m.bundle.manifest.conditioner == SERVO for m in self.models)
        if finds_twins and block.dt <= SLOWEST_PARTS_S:
            offered = [c for c, role in enumerate(self._roles(block)) if role != Role.IGNORED]
            mappings = self.config.mappings(block.source, block.channels)
            twins = (pair[0] for pair, has_twin in self._servos(block, offered) if has_twin)
            taken.update(c for c in twins if mappings[c].role != Role.MONITORED)
        stated = self._stated_context(block)
        return tuple(name for c, name in enumerate(block.channels) if c in taken or name in stated)

    def _stated_context(self, block: Block) -> tuple[str, ...]:
        """By the sender's word, or else by their names."""
        if block.context is None:
            roles = zip(block.channels, self._roles(block), strict=True)
            return tuple(channel for channel, role in roles if role != Role.MONITORED)
        mappings = zip(block.channels, self.config.mappings(block.source, block.channels), strict=True)
        return tuple(
            name for name, given in mappings if name in block.context and given.role != Role.MONITORED
        )

    def _roles(self, block: Block) -> list[Role]:
        given = self.corrections(block.source, block.channels)
        known = zip(block.channels, roles_of(*self._names_and_units(block)), strict=True)
        return [given[channel].role or entry.role for channel, entry in known]

    def _names_and_units(self, block: Block) -> tuple[list[str], list[str]]:
        """As the config has them."""
        mappings = self.config.mappings(block.source, block.channels)
        stated = [(block.units[c] if block.units else "") or unit_of(n) for c, n in enumerate(block.channels)]
        return [mapping.name for mapping in mappings], list(map(mapped_unit, mappings, stated))

    def near_misses(self, block: Block) -> list[str]:
        """Why not the shipped models that have most of the block's channels and yet do not take it."""
        names = [mapping.name for mapping in self.config.mappings(block.source, block.channels)]
        known = set(map(plain_name, names))
        shipped = self.models[len(self.chosen) :]
        close = (m for m in shipped if 2 * len(m.plain_channels & known) > len(m.plain_channels))
        missed = [
            f"model {model.name} does not fit wholly: {cause}"
            for model in self.chosen
            for part in model.bundle.manifest.parts
            if part.channels[0] in part.find(names) and (cause := part.misfit(names, block.dt))
        ]
        return [*missed, *(cause for model in close if (cause := model.misfit(names, block.dt)))]

    def misfits(self, blocks: Sequence[Block]) -> list[str]:
        """Why the models that were meant for these rate groups of one source take none of them.

        Those are the models asked for or, without any, those that the config maps a channel onto.
        """
        mappings = [self.config.mappings(block.source, block.channels) for block in blocks]
        given = [m for m in self.config.every_mapping if m.role in (None, Role.MONITORED)]
        mapped = {plain_name(m.name) for group in mappings for m in group if m in given}
        meant = [model for model in self.chosen if not model.finds_parts]
        if any(self._fitted_parts(block) for block in blocks):
            return []
        meant = meant or [model for model in self.models if mapped & model.plain_channels]
        if any(model in meant for b in blocks for model, _ in self.route(b.channels, b.dt, b.source)):
            return []
        groups = [([m.name for m in group], block.dt) for group, block in zip(mappings, blocks, strict=True)]

        def nearest(model: Model) -> tuple[list[str], float]:
            return max(groups, key=lambda group: len(model.plain_channels & set(map(plain_name, group[0]))))

        return [cause for model in meant if (cause := model.misfit(*nearest(model)))]
