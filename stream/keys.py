"""CURVE keys, in ZeroMQ's certificate format.

A daemon's folder holds `daemon.key_secret`, its public `daemon.key`, and in `allowed/` the public key of
each client that may connect. A client needs one file, `clients/NAME.key_secret`, which also names the
daemon's public key.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .errors import InputError, trying

_SECRET, _ALLOWED = "daemon.key_secret", "allowed"
_ENTRY = re.compile(rb'^\s*([a-z-]+)\s*=\s*"([0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40})"', re.MULTILINE)
_MAX_BYTES = 64 << 10


@dataclass(frozen=True)
class DaemonKeys:
    """Keys are Z85 text. `allowed` are the clients' public keys."""

    secret: bytes = field(repr=False)
    allowed: frozenset[bytes]


@dataclass(frozen=True)
class ClientKey:
    public: bytes
    secret: bytes = field(repr=False)
    server: bytes


def make_keys(folder: Path, clients: Sequence[str]) -> list[Path]:
    """Allow new `clients`, and give the daemon its pair if it has none. Returns the clients' files."""
    from zmq import curve_keypair

    clients = list(dict.fromkeys(clients))
    files = [(folder / "clients" / f"{n}.key_secret", folder / _ALLOWED / f"{n}.key") for n in clients]
    try:
        for name, paths in zip(clients, files, strict=True):
            if not re.fullmatch(r"\w[\w.-]{0,63}", name):
                raise InputError(f"{name}: a client's name is up to 64 letters, digits, dots and dashes")
            if taken := next(filter(os.path.lexists, paths), None):
                raise InputError(f"{taken}: exists, and keys are never overwritten; use another name")
        for inner in (folder, folder / "clients", folder / _ALLOWED):
            inner.mkdir(0o700, parents=True, exist_ok=True)
        if not (folder / _SECRET).exists():
            public, secret = curve_keypair()
            _write(folder / "daemon.key", public=public)
            _write(folder / _SECRET, public=public, secret=secret)
        (server,) = _read(folder / _SECRET, "public")
        for own, allowed in files:
            public, secret = curve_keypair()
            _write(own, public=public, secret=secret, server=server)
            _write(allowed, public=public)
    except OSError as error:
        raise InputError(f"{error.filename or folder}: cannot make keys ({error.strerror})") from None
    return [own for own, _ in files]


def load_daemon_keys(folder: Path) -> DaemonKeys:
    (secret,) = _read(folder / _SECRET, "secret")
    allowed = frozenset(_read(path, "public")[0] for path in (folder / _ALLOWED).glob("*.key"))
    if not allowed:
        raise InputError(f"{folder / _ALLOWED}: no client is allowed; add one with `aeromon keys`")
    return DaemonKeys(secret, allowed)


def load_client_key(path: Path | None) -> ClientKey | None:
    return None if path is None else ClientKey(*_read(path, "public", "secret", "server"))


def _write(path: Path, **keys: bytes) -> None:
    lines = ["curve", *(f'    {kind}-key = "{key.decode()}"' for kind, key in keys.items())]
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write("\n".join([*lines, ""]))
        file.flush()
        os.fsync(file.fileno())


def _read(path: Path, *kinds: str) -> list[bytes]:
    with trying(path, "read the key"), path.open("rb") as file:
        entries, mode = dict(_ENTRY.findall(file.read(_MAX_BYTES))), os.fstat(file.fileno()).st_mode
    if missing := [kind for kind in kinds if f"{kind}-key".encode() not in entries]:
        raise InputError(f"{path}: has no {missing[0]}-key; `aeromon keys` makes the files, and says whose")
    if "secret" in kinds and os.name == "posix" and mode & 0o006:
        raise InputError(f"{path}: a secret key that any user can get at; chmod 600 it")
    return [entries[f"{kind}-key".encode()] for kind in kinds]
