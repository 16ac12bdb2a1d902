"""Built TensorRT engines on disk.

An engine is executable code. It is read only from a folder that nobody else can write to, and only if its
checksum, which covers the key, still holds. Any doubt is a miss, and costs one rebuild.
"""

import hashlib
import logging
import os
import sys
from pathlib import Path

import platformdirs

from ...stream.whole_file import written_whole

_CHECKSUM_BYTES = 32


def folder() -> Path:
    return platformdirs.user_cache_path("aeromon") / "engines"


def load(key: str) -> bytes | None:
    try:
        content = _path(key).read_bytes()
    except OSError:
        return None
    checksum, plan = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return plan if checksum == _checksum(key, plan) else None


def save(key: str, plan: bytes) -> None:
    """Store `plan` whole or not at all. A folder that cannot be used costs only a warning."""
    try:
        with written_whole(_path(key)) as partial:
            partial.touch(0o600)
            partial.write_bytes(_checksum(key, plan) + plan)
    except OSError as error:
        logging.getLogger("aeromon").warning("the TensorRT engine will be rebuilt at every start: %s", error)


def _path(key: str) -> Path:
    engines = folder()
    engines.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = engines.stat()
    if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        raise PermissionError(f"others can write to {engines}")
    return engines / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.engine"


def _checksum(key: str, plan: bytes) -> bytes:
    return hashlib.sha256(key.encode() + b"\0" + plan).digest()
