"""The daemon's parts, put together."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from ...kernels.target import usable_cores
from ...stream.keys import DaemonKeys
from ...stream.recorder.rotation import Rotation
from ...stream.recorder.spooler import Spooler
from ...stream.transport import sockets
from ...stream.transport.inbox import Inbox
from ...stream.transport.publisher import Publisher
from ..backends.choose import open_backend
from ..catalog import Catalog
from ..config import Config
from ..monitor import Monitor
from ..monitor.warm_up import warm_up
from ..store.addresses import Addresses, leave_addresses
from ..store.database import Store
from . import heap, systemd
from .alarm_command import AlarmCommand
from .channel_lister import ChannelLister
from .health_monitor import HEALTH_EVERY_S, HealthMonitor
from .loop import Daemon
from .messages import PICTURE, TRACE
from .outbox import Outbox
from .recorder import FLUSH_EVERY_S, Recorder
from .store_writer import StoreWriter
from .unmatched_limits import UnmatchedLimits
from .views import PICTURE_EVERY_S, TRACE_EVERY_S, Views

_MOST_THREADS = 4  # a turn has too few tracks for more

log = logging.getLogger(__name__)


def prepare(models: Sequence[str | Path], backend: str, config: Config | None) -> Catalog:
    """Compile everything now, so that nothing waits for a compiler in flight."""
    catalog = Catalog(models, backend, config)
    warm_up(catalog)
    for model in catalog.models:
        if model.backend.name != "cpu":  # a failover needs these kernels, and so do pictures
            open_backend(model.bundle, "cpu")
    return catalog


def serve(
    catalog: Catalog,
    store: Store,
    state: Path,
    at: Addresses,
    keys: DaemonKeys | None,
    stops: Callable[[], int],
    record_bytes: int = 0,
    on_alarm: Sequence[str] = (),
) -> None:
    def refurnish() -> None:
        """The state folder may be a new one."""
        leave_addresses(state, at)
        if record_bytes:
            with suppress(OSError):  # the recorder says what is wrong
                recordings.mkdir(exist_ok=True)

    recordings = state / "recordings"
    resumed = [record.alarm for record in store.open_at_start]
    with ExitStack() as stack:
        # First in and last out, so that alarms do not wait for the recorder at the end.
        spooler = record_bytes and stack.enter_context(Spooler(Rotation(recordings, record_bytes)))
        publisher = Publisher(stack.enter_context(sockets.publisher(at.publish, keys)), (TRACE, PICTURE))
        monitor = Monitor(
            catalog,
            store.ids,
            resumed,
            lambda source: publisher.is_wanted(f"verdict/{source}"),
            memories=store.memories(),
            threads=min(usable_cores(), _MOST_THREADS),
        )
        recorder = Recorder(spooler, monitor, record_bytes) if spooler else None
        writer = StoreWriter(store, AlarmCommand(on_alarm) if on_alarm else None, refurnish)
        outbox = Outbox(publisher, writer, store.open_at_start)
        stack.callback(outbox.release)  # once the writer has finished
        stack.enter_context(writer)
        inbox = Inbox(stack.enter_context(sockets.listener(at.listen, keys)))
        views = Views(publisher, monitor)
        unmatched = UnmatchedLimits(monitor, catalog.config)
        witnesses = [views.witness, unmatched.witness, ChannelLister(monitor, catalog.config, writer).witness]
        daemon = Daemon(inbox, publisher, outbox, monitor, witnesses, recorder, store.heard())
        health_monitor = HealthMonitor(
            inbox, outbox, monitor, catalog, daemon.liveness, recorder, bool(at.metrics)
        )
        if recorder:
            daemon.tasks.every(FLUSH_EVERY_S, recorder.flush)
            stack.callback(recorder.finish)
        daemon.tasks.every(HEALTH_EVERY_S, health_monitor.report)
        daemon.tasks.every(HEALTH_EVERY_S, unmatched.check)
        daemon.tasks.every(TRACE_EVERY_S, views.send_traces)
        daemon.tasks.every(PICTURE_EVERY_S, views.send_pictures)
        daemon.tasks.every(systemd.WATCHDOG_EVERY_S, lambda: systemd.notify("WATCHDOG=1"))
        if at.metrics:
            from .metrics import serving_metrics

            stack.enter_context(serving_metrics(at.metrics, lambda: health_monitor.latest))
            log.info("metrics at http://127.0.0.1:%d/metrics", at.metrics)
        heap.settle()
        log.info("listening on %s, publishing on %s, alarms in %s", at.listen, at.publish, state)
        systemd.notify("READY=1")
        daemon.serve(stops)
        systemd.notify("STOPPING=1")
    log.info("stopped after %d messages, with %d unread", inbox.tally.received, inbox.backlog)
