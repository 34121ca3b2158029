"""Stand-ins for an importer's `predictor`. The library's process imports them, so this file imports little."""

import os
import signal


def crashing(content, options, model):
    return lambda rows: os.kill(os.getpid(), signal.SIGSEGV)


def refusing(content, options, model):
    os.write(1, b"noise on standard output")
    raise ValueError("[12:34:56] /src/learner.cc:78: no such format\nand a stack trace")
