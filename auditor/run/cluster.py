"""Runs batches on a Dask cluster, whose workers need treeproof and no shared disk."""

from __future__ import annotations

import hashlib
import logging
import pickle
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version

from auditor.errors import InputError
from auditor.run.cut_short import CutShortError
from auditor.run.tasks import Done, Task, Worker

_CONNECT_SECONDS = 10
_NO_WORKER_SECONDS = 120  # how long a cluster may have none, at first or later
_LOOK_SECONDS = 5  # between looks at whether it has any
_DASKS_LOG = logging.getLogger("distributed.client")
_this_thread = threading.local()  # on the cluster: a thread's Worker, and the hash of the job that it was made for


class Cluster:
    """A connection to a scheduler, which is sent the job once."""

    def __init__(self, address: str, pickled_job: bytes) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'treeproof[dask]'") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._address = address
        _DASKS_LOG.addFilter(self._is_worth_logging)
        try:
            with self._naming_losses():
                self._begin(pickled_job)
        except BaseException:
            self.close()
            raise

    def _begin(self, pickled_job: bytes) -> None:
        try:
            self._client.wait_for_workers(1, _NO_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {self._address} has no workers") from None
        self._last_look = self._last_worker = time.monotonic()
        self.lanes = sum(self._client.nthreads().values()) + 1  # the spare one keeps a batch ready
        self._job_hash = hashlib.sha256(pickled_job).hexdigest()
        # A task, unlike scattered data, is computed again when the worker that holds it dies.
        self._job = self._client.submit(_accept, pickled_job, version("treeproof"), pure=False)

    def run(self, batch: list[Task]) -> list[Done]:
        """The results of the batch's first tasks, once the cluster has them.

        `Client.get_executor` would spare the caller a thread, but its future fails if a worker dies while the result
        is being fetched.
        """
        if not batch:
            return []
        with self._naming_losses():
            future = self._client.submit(_run, self._job, self._job_hash, batch, pure=False)
            results: list[Done] = future.result()
        return results

    def require_workers(self) -> None:
        """Raise CutShortError if there has long been none. Dask itself would wait for ever."""
        now = time.monotonic()
        if now < self._last_look + _LOOK_SECONDS:
            return
        self._last_look = now
        with self._naming_losses():
            threads = self._client.nthreads()
        if threads:
            self._last_worker = now
        elif now > self._last_worker + _NO_WORKER_SECONDS:
            raise CutShortError(f"the Dask scheduler at {self._address} has lost all its workers; start some again")

    @contextmanager
    def _naming_losses(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except KilledWorker:
            cause = "one Dask worker after another died on the same task, most likely killed for lack of memory"
            raise CutShortError(f"{cause}; give the workers more memory, or fewer threads") from None
        except Exception as error:
            # Dask cancels what was running. What is asked of it afterwards fails in many ways.
            if isinstance(error, CancelledError | CommClosedError) or self._client.status != "running":
                remedy = "start it again, or leave out --scheduler"
                raise CutShortError(f"the Dask scheduler at {self._address} was lost; {remedy}") from None
            raise

    def _is_worth_logging(self, _: logging.LogRecord) -> bool:
        """Dask logs pages of tracebacks about a lost scheduler, for which we have one message."""
        return bool(self._client.status == "running")

    def close(self) -> None:
        self._client.close()
        _DASKS_LOG.removeFilter(self._is_worth_logging)


# The rest runs on the cluster.


def _accept(pickled_job: bytes, release: str) -> bytes:
    if version("treeproof") != release:
        raise InputError(f"the Dask workers have treeproof {version('treeproof')}; install {release} there")
    return pickled_job


def _run(pickled_job: bytes, job_hash: str, batch: list[Task]) -> list[Done]:
    if getattr(_this_thread, "job_hash", None) != job_hash:
        _this_thread.worker = Worker(pickle.loads(pickled_job), None).prepare()
        _this_thread.job_hash = job_hash
    worker: Worker = _this_thread.worker
    return worker.run(batch)
