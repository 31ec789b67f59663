"""Starts a local Dask cluster, or joins a given one, and runs tasks on it."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from . import program
from .errors import RecordingError, UsageError
from .options import Options
from .task import DEVICE_VARIABLE, Task, perform

_LOOPBACK = "127.0.0.1"
_CORES_A_WORKER = 4
# The terminal sends it to the workers too, but it is the batch that closes them.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Dask's own would hold the program to one thread.
    "distributed.nanny.pre-spawn-environ.OMP_NUM_THREADS": None,
}


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def share_devices(device: str, gpus: Sequence[str], workers: int | None) -> list[str]:
    """The device of each local worker."""
    if device == "cpu" or (device == "auto" and not gpus):
        return ["cpu"] * (workers or max(_cores() // _CORES_A_WORKER, 1))
    if not gpus or (":" in device and device not in gpus):
        raise UsageError(f"--device is {device}, but there is no such GPU")
    chosen = [device] if ":" in device else list(gpus)
    if workers and workers > len(chosen):
        raise UsageError(
            f"--workers is {workers}, but each takes a GPU of its own, and there are {len(chosen)}"
        )
    return chosen[:workers]


def _local_cluster(dask: Any, devices: Sequence[str], scratch: str) -> Any:
    private = {"host": _LOOPBACK, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    worker = private | {
        "nthreads": 1,
        "memory_limit": 0,
        "preload": [_IGNORE_CTRL_C],
        "local_directory": scratch,
        "silence_logs": logging.CRITICAL,
    }
    return dask.SpecCluster(
        scheduler={"cls": dask.Scheduler, "options": private | {"port": 0}},
        workers={
            number: {"cls": dask.Nanny, "options": worker | {"env": {DEVICE_VARIABLE: device}}}
            for number, device in enumerate(devices)
        },
        silence_logs=logging.CRITICAL,
    )


class Cluster:
    def __init__(self, dask: Any, client: Any, description: str, threads: int | None) -> None:
        self._dask, self._client = dask, client
        self.description = description
        self.threads = threads

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[int, list[str] | Exception]]:
        """Gives each task's index and outcome as it ends. Dask repeats those of a dead worker."""
        futures = {
            self._client.submit(perform, task, pure=False, priority=-index): index
            for index, task in enumerate(tasks)
        }
        for future in self._dask.as_completed(futures, loop=self._client.loop):
            try:
                outcome = future.result()
            except self._dask.KilledWorker:
                outcome = RecordingError("every worker that tried it died")
            except Exception as error:
                outcome = RecordingError(f"the cluster could not run it: {error}")
            yield futures.pop(future), outcome


@contextmanager
def connect(options: Options, task_count: int) -> Iterator[Cluster]:
    try:
        import distributed
        from dask import config
    except ImportError as error:
        raise UsageError("Dask is not installed; pip install 'iqflow[batch]'") from error
    dask: Any = distributed
    with ExitStack() as stack:
        if options.scheduler:
            try:
                client = stack.enter_context(dask.Client(options.scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise UsageError(f"--scheduler {options.scheduler}: {error}") from error
            workers = len(client.nthreads())
            state = f"workers: {workers}" if workers else "waiting for a worker"
            yield Cluster(dask, client, f"{options.scheduler}, {state}", options.threads)
            return
        gpus = [] if options.device == "cpu" else program.gpus()
        devices = share_devices(options.device, gpus, options.workers)[:task_count]
        stack.enter_context(config.set(_LOCAL_SETTINGS))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="iqflow-batch-"))
        local = stack.enter_context(_local_cluster(dask, devices, scratch))
        client = stack.enter_context(dask.Client(local, set_as_default=False))
        threads = options.threads or max(_cores() // len(devices), 1)
        yield Cluster(dask, client, f"local workers on {', '.join(devices)}", threads)
