"""A dashboard as a real process, and a stand-in for a daemon that says whatever a test needs."""

import http.client
import json
import subprocess
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlencode

from aeromon.edge.daemon.health import Health, Latency, SourceHealth
from aeromon.edge.daemon.messages import PICTURE, TRACE, encode
from aeromon.edge.events import Alarm, ChannelStatus
from aeromon.edge.store.addresses import Addresses, leave_addresses
from aeromon.edge.store.database import Record, stamp
from aeromon.stream.transport import sockets
from aeromon.stream.transport.endpoints import free_endpoints
from aeromon.stream.transport.publisher import Publisher
from tests.edge.processes import PATIENCE_S, running


def source(state="normal", **channels):
    statuses = (ChannelStatus(name, "engine", said, 0.9, None) for name, said in channels.items())
    return SourceHealth(state, 7.0, tuple(statuses))


def health_of(sources, **more):
    return Health("cpu", 1234, 5, 6, 0, 0, None, None, Latency(1500.0, 2500.0, 3e3), sources, **more)


def record(
    id, name="rig", channel="t45", fault="bias", cleared=False, raised_utc="2026-03-14T12:00:00.000Z", **more
):
    alarm = Alarm(id, name, channel, fault, 1.0, 2.0, 3.0 if cleared else None, 0.9, **more)
    return Record(alarm, raised_utc, stamp() if cleared else None)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


class StandIn:
    """Publishes its `messages` ten times a second."""

    def __init__(self, publisher, endpoint, messages):
        self.publisher, self.endpoint, self.messages = publisher, endpoint, messages
        self.stopped = threading.Event()

    def talk(self):
        while not self.stopped.wait(0.1):
            self.publisher.admit()
            for message in self.messages:
                self.publisher.send(encode(message))


@contextmanager
def stand_in(state, *messages):
    (endpoint,) = free_endpoints(1)
    leave_addresses(state, Addresses(endpoint, endpoint, None, False))
    with sockets.publisher(endpoint) as socket:
        daemon = StandIn(Publisher(socket, (TRACE, PICTURE)), endpoint, messages)
        thread = threading.Thread(target=daemon.talk)
        thread.start()
        try:
            yield daemon
        finally:
            daemon.stopped.set()
            thread.join()


class Dashboard:
    def __init__(self, process):
        self.process = process
        self.link = process.stdout.readline().removeprefix("Dashboard: ").strip()
        self.address, _, self.token = self.link.partition("#token=")
        self.origin = self.address.removesuffix("/")
        self.port = int(self.origin.rpartition(":")[2])
        self.own = {"Origin": self.origin, "Authorization": f"Bearer {self.token}"}  # as its page asks

    def ask(self, path, headers=None, **form):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        headers = {"Content-Type": "application/x-www-form-urlencoded"} | (headers or {})
        connection.request("POST" if form else "GET", path, urlencode(form) or None, headers)
        answer = connection.getresponse()
        answer.text = answer.read().decode()
        connection.close()
        return answer

    def until(self, condition, **query):
        def look():
            view = json.loads(self.ask(f"/view?{urlencode(query)}", self.own).text)
            return condition(view) and view

        return eventually(look)


@contextmanager
def dashboard(*options, port=0, **launch):
    with running("dashboard", "--port", port, *options, stdout=subprocess.PIPE, **launch) as process:
        yield Dashboard(process)
