"""The token that lets a page acknowledge and shelve. It is kept in the state folder, for its owner alone."""

import logging
import os
import re
import secrets
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_FILE = "dashboard.token"
_TOKEN = re.compile(rb"[\w-]{43}")  # 32 random bytes

log = logging.getLogger(__name__)


def dashboard_token(state: Path) -> str:
    """The folder's token. One that is missing, damaged, or open to another user is replaced by a new one."""
    path = state / _FILE
    with suppress(OSError):
        if _is_private(path.lstat()) and _TOKEN.fullmatch(kept := path.read_bytes().strip()):
            return kept.decode()
    token = secrets.token_urlsafe(32)
    try:
        _keep(token, path)
    except OSError as error:  # a full disk is no reason to show nothing
        log.warning("%s: cannot be written (%s), so the link lasts only for this run", path, error.strerror)
    return token


def link_with(token: str, address: str) -> str:
    """Browsers send no fragment, so the token reaches no request line, proxy's log or Referer."""
    return f"{address}#token={token}"


def _is_private(status: os.stat_result) -> bool:
    """Windows has no such modes: there a file is as private as its folder."""
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)


def _keep(token: str, path: Path) -> None:
    """Unlike `written_whole`, this follows no link and takes over no permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=f".{_FILE}-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(f"{token}\n".encode())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
