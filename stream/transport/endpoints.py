"""The addresses that aeromon binds and connects to."""

import errno
import os
import re
import socket
import sys
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from ..errors import InputError

DEFAULT_LISTEN = "tcp://127.0.0.1:5750"
DEFAULT_PUBLISH = "tcp://127.0.0.1:5751"
DEFAULT_WAIT_S = 15.0  # for a daemon that was started a moment ago
_NAMES = {"localhost": "127.0.0.1", "*": "0.0.0.0"}


@dataclass(frozen=True)
class Endpoint:
    """A `host` and `port`, or an ipc `path`."""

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
            return cls(ip_address(_NAMES.get(tcp[1], tcp[1].strip("[]"))), int(tcp[2]))
        except ValueError:
            raise InputError(f"{text}: write the host as an IP address, such as 127.0.0.1") from None

    def require_local(self, option: str) -> None:
        """For an endpoint that is to be used without keys; `option` is the one that gives them."""
        if self.host is not None and not self.host.is_loopback:
            raise InputError(
                f"{self}: only loopback addresses and ipc:// paths are allowed without CURVE keys; "
                f"make them with `aeromon keys`, and give {option}"
            )

    @property
    def nearby(self) -> "Endpoint":
        """Where any process on this machine reaches a socket that is bound here."""
        if self.path is not None:
            return Endpoint(path=self.path.absolute())
        if self.host is not None and self.host.is_unspecified:
            return Endpoint(ip_address("::1" if self.is_ipv6 else "127.0.0.1"), self.port)
        return self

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
    if sys.platform == "win32":
        raise OSError(errno.EPROTONOSUPPORT, "ipc:// needs Unix sockets")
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
