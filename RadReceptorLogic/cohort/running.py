"""Spreading cases over this machine's cores or a Dask cluster. Results come as they finish, with their case's index."""

import asyncio
import itertools
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import joblib

from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.cohort.measuring import CaseFeatures, measure_case
from RadReceptorLogic.cohort.plan import BatchPlan
from RadReceptorLogic.errors import InputError, describe
from RadReceptorLogic.processes import WorkerDied, in_processes

CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 300
CRASHED = "The worker process died on this case, probably for lack of memory. Run fewer jobs, or check the images."

Results = Generator[tuple[int, CaseFeatures], None, None]


def run_locally(entries: Mapping[int, Entry], plan: BatchPlan, jobs: int | None) -> Results:
    """Measure on this machine. A case that crashes its process fails alone."""
    waiting = {index: (index, entry, plan) for index, entry in entries.items()}
    processes = min(jobs or joblib.cpu_count(), len(waiting))
    while waiting:
        try:
            with closing(in_processes(_numbered, list(waiting.values()), processes, ordered=False)) as results:
                for index, features in results:
                    del waiting[index]
                    yield index, features
        except WorkerDied:
            # The case to blame is among the first unfinished ones, so each of those is tried by itself.
            for index in list(waiting)[:processes]:
                try:
                    yield from in_processes(_numbered, [waiting.pop(index)], processes)
                except WorkerDied:
                    yield index, CaseFeatures(failure=CRASHED)


def _numbered(index: int, entry: Entry, plan: BatchPlan) -> tuple[int, CaseFeatures]:
    return index, measure_case(entry, plan)


def run_on_cluster(entries: Mapping[int, Entry], plan: BatchPlan, scheduler: str) -> Results:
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
                    future = client.submit(measure_case, entry, plan, pure=False)
                    running[future] = index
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
