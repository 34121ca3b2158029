"""On a first run, a second process compiles the kernels that this one will need last, and leaves them in the cache.

Nothing waits for that process, and nothing rests on it: a kernel that is not yet in the cache is compiled by whoever
calls it. So it can change only the speed.
"""

from __future__ import annotations

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from auditor.run.spawning import worker_environment


@contextmanager
def compiling_ahead(jobs: int) -> Iterator[None]:
    """Start the second process once this one has to compile, and end it with the block."""
    from qdl.compiling import at_first_compile, is_cached

    def start() -> None:
        if jobs == 1 or not is_cached():
            return
        command = [sys.executable, "-P", "-m", __name__]  # -P: import nothing from the working folder
        environment = os.environ | worker_environment()
        silent = subprocess.DEVNULL
        with suppress(OSError):  # a container may allow few processes
            process = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, env=environment)
            stack.callback(process.wait)
            stack.callback(process.kill)

    with ExitStack() as stack, at_first_compile(start):
        yield


def compile_last_kernels() -> None:
    """Use each on a model of one split, in the order in which a run is likely to need them."""
    import numpy as np

    from auditor.algorithms.hitting import compile_cover
    from auditor.algorithms.loss_search import compile_losses
    from auditor.model.lines import Lines
    from auditor.model.rises import Rises
    from auditor.model.score import Layout, Score, Split
    from auditor.solvers.budget import Unlimited
    from auditor.solvers.search.engine import Engine
    from auditor.solvers.search.shrink import Shrinker

    layout = Layout(size=(2,), run=(2,), ordered=(2,))
    score = Score.of(layout, base=0, trees=[[Split(variable=0, cut=1, loose=0), 0, 1]])
    compile_cover()  # it needs no index, whose kernel the first process is compiling meanwhile
    engine = Engine([score])
    engine.decide({0: 0}, engine.flags(layout.full), Unlimited(), prove=False)
    Shrinker(engine.index)
    compile_losses()
    Rises(score)(layout.full)
    Lines(score)(np.zeros((1, 1), np.int32))
    engine.compile_joint()


if __name__ == "__main__":
    gc.disable()  # the process is brief, and what it makes stays in use
    compile_last_kernels()
