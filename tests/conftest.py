"""The same surroundings for every test, whatever the terminal and however many run side by side."""

import gc
import os
import signal

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(20_000)  # the libraries and numba's compiler hold millions of objects, which each full pass visits


@pytest.fixture(autouse=True, scope="session")
def terminal_width():
    os.environ["COLUMNS"] = "120"


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_is_heard():
    """A shell starts a background job with Ctrl-C ignored, and Python leaves it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
