import pytest
from playwright.sync_api import expect

from tests.edge.processes import PATIENCE_S


@pytest.fixture
def page(page):
    expect.set_options(timeout=1000 * PATIENCE_S / 5)
    page.set_default_timeout(1000 * PATIENCE_S / 5)
    return page
