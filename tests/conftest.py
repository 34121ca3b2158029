"""The tests run side by side, so the libraries that train their models get one thread each."""

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
