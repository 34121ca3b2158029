"""Runs batches on a Dask cluster, whose workers need treeproof and no shared disk."""

from __future__ import annotations

import hashlib
import pickle
import threading
from importlib.metadata import version
from typing import cast

from auditor.errors import InputError
from auditor.run.tasks import Done, Task, Worker

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120
_thread = threading.local()


class Cluster:
    def __init__(self, address: str, job: bytes) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'treeproof[dask]'") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            self.close()
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        self.lanes = sum(self._client.nthreads().values()) + 1  # the spare one keeps a batch ready
        self._key = hashlib.sha256(job).hexdigest()
        # A task, unlike scattered data, is computed again when the worker that holds it dies.
        self._job = self._client.submit(_accept, job, version("treeproof"), pure=False)

    def run(self, batch: list[Task]) -> list[Done]:
        return cast(list[Done], self._client.submit(_run, self._job, self._key, batch, pure=False).result())

    def close(self) -> None:
        self._client.close()


def _accept(job: bytes, release: str) -> bytes:
    if version("treeproof") != release:
        raise InputError(f"the Dask workers have treeproof {version('treeproof')}; install {release} there")
    return job


def _run(job: bytes, key: str, batch: list[Task]) -> list[Done]:
    if getattr(_thread, "key", None) != key:
        _thread.worker, _thread.key = Worker(pickle.loads(job), None).prepare(), key
    return cast(Worker, _thread.worker).run(batch)
