"""A recorded flight through the monitor."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from ...stream.block import Block
from ...stream.channels.corrections import Role
from ...stream.channels.engines import engines_of
from ...stream.errors import InputError
from ...stream.fingerprint import Fingerprint
from ...stream.log import Log
from ...stream.readers.detect import LogFile, listed, narrowed
from ...stream.recorder.tape import Tape
from ..bundle.manifest import Manifest
from ..catalog import SLOWEST_PARTS_S, Catalog
from ..config import Config
from ..events import UNKNOWN, Alarm, ChannelStatus, Event, Notice, PartStatus, Refusal, Update
from ..monitor import Monitor
from ..monitor.peaks import peaks_in
from ..monitor.source_memory import UNUSABLE
from .clock import clock_of
from .engine_test_words import remarks_on
from .engine_tests import engine_tests
from .flight import Flight, LoggedAlarm
from .illustrator import Illustrator
from .operating_points import operating_points
from .playback import Playback

_DISAGREES = "The daemon raised other alarms than these; give the --model and --config that it had."
_PLAIN_TABLES = ("csv", "workbook", "parquet", "table")
_MOST_EXACT = 200  # onsets whose time of day is read from their own rows
_PIECES_AT_ONCE = 256  # of 1,024 values each: some 20 MB of verdicts at most


def replay_path(
    path: str | Path, catalog: Catalog, channels: Sequence[str] | None, illustrated: bool, flight: int | None
) -> list[Flight]:
    """Each flight of the file, or only `flight`."""
    file = LogFile.open(path, catalog.corrections)
    flights = file.each(lambda place: replay_place(file, place, catalog, channels, illustrated), flight)
    return [replace(each, file=str(path)) for each in flights]


def replay_place(
    file: LogFile, place: int, catalog: Catalog, channels: Sequence[str] | None, illustrated: bool
) -> Flight:
    """With the `aircraft.toml` beside the file, but a daemon's recording replays as it was judged."""
    if file.format != "mcap":
        catalog = configured(catalog, catalog.config.beside(file.path))
    return replay_log(partial(file.read, place), catalog, channels, illustrated)


def configured(catalog: Catalog, config: Config) -> Catalog:
    """The same loaded models, under a config that differs only in its aircraft's files."""
    other = copy(catalog)
    other.config = config
    return other


def replay_recorded(
    log: Log, catalog: Catalog, channels: Sequence[str] | None = None, illustrated: bool = False
) -> Flight:
    """One of the logs of `read_recordings`. With only some `channels` it is replayed as any log is."""
    assert log.tape
    if not log.blocks:
        return _played_back(log, log.tape, catalog, illustrated)
    flight = replay_log(partial(narrowed, log), catalog, channels, illustrated)
    return replace(flight, source=log.tape.source, origin_s=log.tape.origin_s)


def _played_back(log: Log, tape: Tape, catalog: Catalog, illustrated: bool) -> Flight:
    illustrator = Illustrator() if illustrated and log.blocks else None
    try:
        playback = Playback(tape, catalog, illustrator is not None)
        flight = flight_of(log, playback.events(), playback, catalog, illustrator, tape.source)
        notes = flight.notes if playback.agrees else (_DISAGREES, *flight.notes)
    except UNUSABLE as error:
        raise InputError(f"{log.path}: the recording is damaged ({error})") from None
    alarms = tuple(replace(alarm, carried=alarm.id in playback.carried) for alarm in flight.alarms)
    flight = replace(flight, alarms=alarms, notes=notes, has_samples=bool(log.blocks))
    return replace(flight, source=tape.source, origin_s=tape.origin_s)


def replay_log(
    read: Callable[..., Log], catalog: Catalog, channels: Sequence[str] | None, illustrated: bool
) -> Flight:
    whole = read(channels=["*"]) if illustrated else None
    log = narrowed(whole, channels) if whole else read(channels=channels)
    if log.tape:
        return _played_back(log, log.tape, catalog, illustrated)
    groups, left_out = _groups(log), _left_out(whole or log, log, bool(channels))
    if causes := catalog.misfits(groups):  # what is only context is not missing
        causes = catalog.misfits(_groups(replace(log, blocks=log.with_context()))) or causes
        raise InputError(f"{log.title}: {'. And '.join(causes)}")
    log = replace(log, notes=(*log.notes, *_notes_on_columns(log, catalog.config, bool(channels))))
    if not channels and (unused := _not_signals(groups, catalog)):
        note = f"Not checked, since they were not signals in training: {', '.join(unused)}."
        log = replace(log.without(unused), notes=(*log.notes, note))
        left_out |= dict.fromkeys(unused, "not signals in the model's training")
    monitor = Monitor(catalog, verdicts=illustrated, exhibits=illustrated, long_steps=True)
    illustrator, fed = Illustrator(whole.blocks) if whole else None, log.with_context()
    flight = flight_of(log, _events(monitor, fed, illustrated), monitor, catalog, illustrator, fed=fed)
    return replace(flight, left_out=left_out)


def _notes_on_columns(log: Log, config: Config, were_chosen: bool) -> Iterator[str]:
    """A plain table's roles rest on its names alone, so its owner is told what they leave out."""
    passed_over = [name for name, column in log.columns.items() if column.role != Role.MONITORED]
    if passed_over and log.format in _PLAIN_TABLES and not were_chosen:
        yield (
            f"Not checked as sensors, since they were taken for context or ignored: {listed(passed_over)}. "
            "--channels or the config can choose them."
        )
    if absent := config.unmatched(log.path.name, list(log.columns) or log.channels):
        yield f"These entries of {config.path} match no column: {listed(absent)}."


def _events(monitor: Monitor, blocks: Sequence[Block], in_pieces: bool) -> Iterator[Event]:
    """Verdicts take some fifty times the memory of their samples, so they are made a few at a time."""
    pieces: Iterable[Block] = blocks
    if in_pieces:
        from ...stream.sender import interleave

        pieces = interleave(blocks, math.inf)
    # Numbered as a sender would, so that a short gap is judged here as a daemon judges it.
    numbered = (replace(piece, seq=seq) for seq, piece in enumerate(pieces))
    while some := list(islice(numbered, _PIECES_AT_ONCE if in_pieces else None)):
        yield from monitor.feed(*some)
    yield from monitor.finish(blocks[0].source)  # which gives open alarms their last sizes


def flight_of(
    log: Log,
    events: Iterable[Event],
    monitor: Monitor,
    catalog: Catalog,
    illustrator: Illustrator | None = None,
    source: str | None = None,
    fed: Sequence[Block] = (),
) -> Flight:
    """From the events of the log's one source, however the monitor was driven.

    The monitor is asked about the source once the events have run out. For an `illustrator` they
    include verdicts and exhibits. `fed` is `log.with_context()`, if the caller has it already.
    """
    alarms: dict[int, Alarm] = {}
    notes = list(log.notes)
    for event in events:
        if isinstance(event, Alarm):
            alarms[event.id] = event
        elif isinstance(event, Update):
            alarms[event.alarm.id] = event.alarm
        elif isinstance(event, Notice):
            notes.append(event.text)
        elif isinstance(event, Refusal):
            raise InputError(f"{log.title}: {event.text}; choose fewer with --channels")
        elif illustrator:
            illustrator.take(event)
    source, groups, fed = source or log.blocks[0].source, _groups(log), fed or log.with_context()
    statuses = {status.channel: status for status in monitor.status(source)}
    # A recording may begin after some channels have gone.
    siblings = {c: alike for c, alike in monitor.siblings(source).items() if {c, *alike} <= {*log.channels}}
    units = {name: unit for b in fed for name, unit in zip(b.channels, b.units or (), strict=False) if unit}
    places: dict[str | None, int] = {name: place for place, name in enumerate(log.channels)}
    in_order = sorted(alarms.values(), key=lambda a: (a.raised_s, places.get(a.channel, -1), a.id))
    manifests = [m.bundle.manifest for b in groups for m, _ in catalog.route(b.channels, b.dt, source)]
    of_machines = {m.name for m in manifests if m.own_runs or m.subjects(m.channels) == (None,)}
    unread = [ChannelStatus(channel.name, "none", UNKNOWN, 0.0, why) for channel, why in log.unread.items()]
    parts, tests = monitor.part_status(source), engine_tests(fed, log.columns)
    flight = Flight(
        file=str(log.path),
        format=log.format,
        duration_s=log.duration_s,
        backend=catalog.backend,
        channels=(*(statuses[name] for name in log.channels or statuses if name in statuses), *unread),
        alarms=tuple(_logged(alarm, log, units.get(alarm.channel or "", "")) for alarm in in_order),
        own_faults=frozenset(name for m in manifests if m.own_runs for name in m.classes),
        started=log.started,
        units=units,
        notes=tuple(notes),
        points=operating_points(log, siblings),
        work=catalog.config.aircraft_for(source).work,
        unread=tuple(status.channel for status in unread),
        flight=log.flight,
        flights_in_file=log.flights_in_file,
        in_download=log.in_download,
        extremes={name: both for name, both in log.extremes().items() if name in statuses},
        columns=frozenset(log.columns),
        fingerprint=None if log.format == "table" else Fingerprint.of(log),  # only files have copies
        part_statuses=parts,
        peaks=peaks_in(fed, catalog.config),
        clock=clock_of(log, [alarm.onset_s for alarm in in_order[:_MOST_EXACT]]),
        engine_tests=tests,
        remarks=tuple(remarks_on(tests)),
        engine_unchecked=_why_engine_unchecked(log, [part for part in parts if part.of_engine], manifests),
        unseen=monitor.unseen(source),
        machine_checked=any(part.checked for part in parts)
        or any(status.checked for status in statuses.values() if status.model in of_machines),
    )
    return replace(
        flight, illustrations=illustrator.illustrate(log, flight, siblings) if illustrator else None
    )


def _why_engine_unchecked(log: Log, parts: Sequence[PartStatus], manifests: Sequence[Manifest]) -> str | None:
    if any(part.checked for part in parts):
        return None
    if parts:
        return Counter(part.reason for part in parts).most_common(1)[0][0] or "it has no samples"
    names = [column.stands_for for column in log.columns.values()] or log.channels
    if not (log.blocks and engines_of(names)):
        return None
    if min(block.dt for block in log.blocks) > SLOWEST_PARTS_S:
        return f"that takes a row at least every {SLOWEST_PARTS_S:g} s"
    if all(manifest.channels for manifest in manifests):
        return "the model of these channels judges them alone"
    return "too few of its gauges are monitored"


def _logged(alarm: Alarm, log: Log, unit: str) -> LoggedAlarm:
    if alarm.size_unit in ("", "/s"):  # measured in the channel's own unit, whatever that is
        alarm = replace(alarm, size_unit=f"{unit}{alarm.size_unit}")
    origin = log.locate(alarm.channel, alarm.onset_s)
    return LoggedAlarm(**vars(alarm), row=origin.row, timestamp=origin.timestamp)


def _groups(log: Log) -> list[Block]:
    return list({block.channels: block for block in log.blocks}.values())


def _left_out(whole: Log, log: Log, were_chosen: bool) -> dict[str, str]:
    """The numeric channels of the `whole` log that are not in `log`, with the reason."""
    reason = "not among --channels" if were_chosen else "not monitored by default; --channels can name them"
    kept = set(log.channels)
    return {name: reason for name in whole.channels if name not in kept}


def _not_signals(groups: Sequence[Block], catalog: Catalog) -> list[str]:
    """Labels, run numbers and settings are no sensors, and `generic` would find their steps faulty."""
    routes = [(b, *route) for b in groups for route in catalog.route(b.channels, b.dt, b.source)]
    own_runs = (model.bundle.manifest.own_runs for _, model, _ in routes)
    passed_over = {name for runs in own_runs if runs for name in runs.passed_over}
    spare = (b.channels[c] for b, model, columns in routes if not model.plain_channels for c in columns)
    return [name for name in spare if name in passed_over]
