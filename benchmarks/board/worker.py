"""A contender's own process, on one thread: python -m board.worker CONTENDER SCRATCH.

It reads pickles of a question and a cap, and writes a pickle of the Answer, or of the Failure, for each. The baseline
and this checkout are both called `auditor`, and HiGHS and OR-Tools each bring a library of one name, so no two
contenders can share a process.
"""

import os
import pickle
import select
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

from board.records import OURS, PEERS, Answer, Failure

BENCHMARKS = Path(__file__).resolve().parents[1]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
GRACE = 300  # seconds, for importing, compiling and building a peer's input


class Worker:
    """The scoreboard's end of one such process. `site` is the folder from which it imports treeproof."""

    def __init__(self, contender, site):
        self.contender = contender
        self._scratch = tempfile.TemporaryDirectory()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, contender, self._scratch.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join([str(site), str(BENCHMARKS)])},
            start_new_session=True,  # or Ctrl-C would reach it, and an interrupted answer might be journalled
        )

    @property
    def is_alive(self):
        return self._process.poll() is None

    def ask(self, question, cap):
        """The Answer, or None if the contender cannot state the question. A rival that ignores its cap is ended."""
        patience = None if self.contender == OURS else 2 * cap + GRACE
        try:
            pickle.dump((question, cap), self._process.stdin)
            self._process.stdin.flush()
            if not select.select([self._process.stdout], [], [], patience)[0]:
                self.close()
                return Answer(cap, finished=False)
            answer = pickle.load(self._process.stdout)
        except (EOFError, OSError):
            raise Failure(f"{question.name}: the process of {self.contender} has died") from None
        if isinstance(answer, Failure):
            raise answer
        return answer

    def close(self):
        self._process.kill()
        self._process.wait()
        self._scratch.cleanup()


def serve(name, scratch):
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a solver prints must not garble them
    warnings.simplefilter("ignore")
    if name in PEERS:
        from board.solvers import Solver

        contender = Solver(name)
    else:
        from board.releases import Release

        contender = Release(scratch, verifies=name == OURS)
    with suppress(EOFError):  # the scoreboard has gone
        while True:
            question, cap = pickle.load(sys.stdin.buffer)
            try:
                answer = contender.ask(question, cap)
            except Failure as failure:
                answer = failure
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
