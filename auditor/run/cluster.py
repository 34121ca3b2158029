"""Runs batches on a Dask cluster, whose workers need treeproof and no shared disk."""

from __future__ import annotations

import hashlib
import pickle
import threading
from importlib.metadata import version

from auditor.errors import InputError
from auditor.run.tasks import Done, Task, Worker

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 120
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
        try:
            self._client.wait_for_workers(1, _FIRST_WORKER_SECONDS)
        except TimeoutError:
            self.close()
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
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
        future = self._client.submit(_run, self._job, self._job_hash, batch, pure=False)
        results: list[Done] = future.result()
        return results

    def close(self) -> None:
        self._client.close()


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
