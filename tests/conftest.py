"""The same surroundings for every test, whatever the terminal and however many run side by side."""

import os

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def terminal_width():
    os.environ["COLUMNS"] = "120"
