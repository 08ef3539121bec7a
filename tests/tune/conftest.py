import os

import pytest


@pytest.fixture(autouse=True)
def _without_inherited_settings(monkeypatch):
    """The commands would repeat them."""
    for name in [name for name in os.environ if name.endswith(("_NUM_THREADS", "_CORETYPE"))]:
        monkeypatch.delenv(name)
