"""The one exception that a user is meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """A file, option or machine cannot do the job. The message names it and the cause.

    The command line prints the message alone and exits with status 2.
    """


@contextmanager
def trying(path: str | Path, action: str) -> Iterator[None]:
    """An OSError within becomes an InputError such as "a.csv: cannot write the file (Permission denied)"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot {action} ({error.strerror or error})") from None
