"""Tools that some tests need. In CI a missing one fails the test; elsewhere it skips it."""

import importlib
import os

import pytest


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        missing(f"{module} is not installed ({error})")
