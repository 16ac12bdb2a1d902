"""The addresses that aeromon binds and connects to. Nothing is authenticated, so all are on this machine."""

import errno
import os
import re
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from .errors import InputError

DEFAULT_LISTEN = "tcp://127.0.0.1:5750"
DEFAULT_PUBLISH = "tcp://127.0.0.1:5751"
DEFAULT_WAIT_S = 15.0  # for a daemon that was started a moment ago


@dataclass(frozen=True)
class Endpoint:
    """A loopback `host` and `port`, or an ipc `path`."""

    host: IPv4Address | IPv6Address | None = None
    port: int = 0
    path: Path | None = None

    @classmethod
    def parse(cls, text: str) -> "Endpoint":
        if re.fullmatch(r"ipc://[^*@].*", text) and text.isprintable():
            return cls(path=Path(text.removeprefix("ipc://")))
        tcp = re.fullmatch(r"tcp://(.+):([0-9]{1,5})", text)
        if not tcp or not 0 < int(tcp[2]) < 65536:
            raise InputError(f"{text}: not an endpoint; write tcp://127.0.0.1:PORT or ipc://PATH")
        try:
            host = ip_address("127.0.0.1" if tcp[1] == "localhost" else tcp[1].strip("[]"))
        except ValueError:
            host = None
        if host is None or not host.is_loopback:
            raise InputError(
                f"{text}: only loopback addresses and ipc:// paths are allowed, since aeromon has no "
                "authentication; reach another machine through a tunnel"
            )
        return cls(host, int(tcp[2]))

    @property
    def is_ipv6(self) -> bool:
        return isinstance(self.host, IPv6Address)

    def __str__(self) -> str:
        if self.path is not None:
            return f"ipc://{self.path}"
        return f"tcp://[{self.host}]:{self.port}" if self.is_ipv6 else f"tcp://{self.host}:{self.port}"

    def require_free(self) -> None:
        """Raise InputError if this endpoint cannot be bound, without ever listening on it."""
        try:
            if self.path is None:
                with socket.socket(socket.AF_INET6 if self.is_ipv6 else socket.AF_INET) as probe:
                    probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                    probe.bind((str(self.host), self.port))
            else:
                _require_free_path(self.path)
        except OSError as error:
            raise self.unusable(error.errno or errno.EINVAL) from None

    def unusable(self, code: int) -> InputError:
        if code == errno.EADDRINUSE:
            return InputError(f"{self}: already in use; stop what holds it, or choose another endpoint")
        return InputError(f"{self}: cannot use this endpoint ({os.strerror(code)})")


def _require_free_path(path: Path) -> None:
    """ZeroMQ would unlink whatever is there: another daemon's socket, or somebody's file."""
    path.parent.stat()
    if not path.exists():
        return
    if not path.is_socket():
        raise OSError(errno.EEXIST, "not a socket")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(str(path)) != errno.ECONNREFUSED:
            raise OSError(errno.EADDRINUSE, "something listens there")


def free_endpoints(count: int) -> list[Endpoint]:
    """Distinct loopback ports that nothing holds at this moment."""
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return [Endpoint(IPv4Address("127.0.0.1"), port) for port in ports]
