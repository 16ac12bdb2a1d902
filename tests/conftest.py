import os
from pathlib import Path

import pytest

RECORDINGS = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def recordings():
    """The real flights, which lie beside the checkout and are never committed."""
    if not RECORDINGS.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no real recordings at {RECORDINGS}")
    return RECORDINGS
