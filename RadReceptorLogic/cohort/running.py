"""Spreading cases over this machine's cores or a Dask cluster. Results come as they finish, with their case's index."""

import asyncio
import itertools
import os
import threading
import time
import warnings
from collections.abc import Generator, Mapping
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import closing

import joblib

from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.measuring import CaseFeatures, measure_case
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.errors import InputError, describe

CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 300
CRASHED = "The worker process died on this case, probably for lack of memory. Run fewer jobs, or check the images."

Results = Generator[tuple[int, CaseFeatures], None, None]


def run_locally(entries: Mapping[int, Entry], request: BatchPlan, jobs: int | None) -> Results:
    waiting = dict(entries)
    processes = min(jobs or joblib.cpu_count(), len(waiting))
    while waiting:
        try:
            with closing(_in_processes(dict(waiting), request, processes)) as results:
                for index, features in results:
                    del waiting[index]
                    yield index, features
        except BrokenExecutor:
            # The case to blame is among the first unfinished ones; alone, it takes no other with it.
            for index in list(waiting)[:processes]:
                try:
                    yield from _in_processes({index: waiting.pop(index)}, request, processes)
                except BrokenExecutor:
                    yield index, CaseFeatures(failure=CRASHED)


def _in_processes(entries: Mapping[int, Entry], request: BatchPlan, processes: int) -> Results:
    parallel = joblib.Parallel(
        n_jobs=processes, return_as="generator_unordered", batch_size=1, initializer=_end_with, initargs=(os.getpid(),)
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's remark on a cancelled run
        yield from parallel(joblib.delayed(_numbered)(index, entry, request) for index, entry in entries.items())


def _end_with(parent: int) -> None:
    """Without this, the workers of a killed batch would hold their memory and its output for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # Windows never gives an orphan a new parent.
        threading.Thread(target=watch, daemon=True).start()


def _numbered(index: int, entry: Entry, request: BatchPlan) -> tuple[int, CaseFeatures]:
    return index, measure_case(entry, request)


def run_on_cluster(entries: Mapping[int, Entry], request: BatchPlan, scheduler: str) -> Results:
    """Workers need RadReceptor and the images under the same paths. Dask gives a dead worker's cases to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError('Dask is not installed. In the checkout, run: pip install ".[cluster]"') from None
    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread has an event loop already.
            thread.submit(asyncio.run, _knock(scheduler)).result()
        with Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
            waiting, finished = iter(entries.items()), as_completed(loop=client.loop)
            running: dict[object, int] = {}
            while True:
                # Few cases are under way at once, so that neither side's memory grows with the cohort.
                room = max(2 * sum(client.nthreads().values()), 2) - len(running)
                for index, entry in itertools.islice(waiting, max(room, 0)):
                    running[future := client.submit(measure_case, entry, request, pure=False)] = index
                    finished.add(future)
                if not running:
                    return
                future = next(finished)
                try:
                    features = future.result()
                except KilledWorker:
                    features = CaseFeatures(failure=CRASHED)
                yield running.pop(future), features
    except Exception as error:
        cause = "" if isinstance(error, OSError | ValueError) else f" {describe(error)}"
        raise InputError(
            "The Dask cluster could not be used. Check the scheduler's address, and that it has workers with "
            f"RadReceptor installed. Finished cases are kept: run the same command again.{cause}"
        ) from None


async def _knock(scheduler: str) -> None:
    """Dask's client waits for ever on a port that accepts a connection and stays silent, as a dashboard's does."""
    from distributed import Security
    from distributed.comm import connect

    connection = connect(scheduler, **Security().get_connection_args("client"))
    await (await asyncio.wait_for(connection, CONNECT_TIMEOUT_S)).close()
