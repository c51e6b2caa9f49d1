"""Where the work runs: on this machine's cores, or on a Dask cluster."""

import os
import queue
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, TypeVar

import joblib

from sideband.errors import InputError, install_extra

T = TypeVar("T")

CONNECT_TIMEOUT_S = 10
# Time enough for a cluster to replace its last worker.
NO_WORKERS_S = 60
_LOOK_EVERY_S = 1


@dataclass(frozen=True)
class Workers:
    """`jobs` is a number of processes, or None for one on each core."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {self.jobs}")
        if self.scheduler and not find_spec("distributed"):
            raise InputError(f"--scheduler needs Dask: {install_extra('cluster')}")

    def run(
        self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]], *shared: Any
    ) -> Iterator[tuple[int, T]]:
        """Each call's position and result, as soon as it is ready.

        The `shared` arguments come first in every call, and go to a cluster only once.
        """
        if not calls:
            return
        with ExitStack() as stack:
            if self.scheduler:
                results = stack.enter_context(_on_cluster(self.scheduler, function, calls, shared))
            else:
                jobs = 1 if len(calls) == 1 else self.jobs or -1
                parallel = joblib.Parallel(
                    jobs,
                    return_as="generator_unordered",
                    initializer=_end_with,
                    initargs=(os.getpid(),),
                )
                # joblib replaces a worker, between two tasks, once it has grown by 300 MB since its
                # first. Imports and a wide input can do that, and no work is lost.
                stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
                task = joblib.delayed(_numbered)
                results = parallel(task(function, *call, *shared) for call in enumerate(calls))
                stack.callback(_abandon, results)
            try:
                yield from results
            except BrokenExecutor:
                raise InputError(
                    "a worker process was killed, as for want of memory: run it again with fewer "
                    "--jobs"
                ) from None


def _numbered(
    function: Callable[..., T], at: int, arguments: tuple[Any, ...], *shared: Any
) -> tuple[int, T]:
    return at, function(*shared, *arguments)


def _end_with(parent: int) -> None:
    """After a kill, joblib's workers would hold their memory for five minutes or more."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_LOOK_EVERY_S)
        os._exit(1)

    if os.name == "posix":  # Windows gives an orphan no other parent
        threading.Thread(target=watch, daemon=True).start()


def _itself(value: T) -> T:
    return value


def _abandon(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that it cancels
        results.close()


@contextmanager
def _on_cluster(
    address: str,
    function: Callable[..., T],
    calls: Sequence[tuple[Any, ...]],
    shared: Sequence[Any],
) -> Iterator[Iterator[tuple[int, T]]]:
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except TimeoutError:
            raise InputError(f"the scheduler at {address} has no workers: start some") from None
        # As a task, data stays with the scheduler too. Scattered, it would die with its workers.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            kept = [client.submit(_itself, value, pure=False) for value in shared]
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        futures = [
            client.submit(_numbered, function, *c, *kept, pure=False) for c in enumerate(calls)
        ]
        for future in futures:
            future.add_done_callback(done.put)
        try:
            yield (_next_result(client, done, address) for _ in futures)
        except distributed.KilledWorker:
            raise InputError("a search killed several workers: give them more memory") from None
        except CancelledError:
            raise InputError(
                f"the scheduler at {address} was lost: start it, and run the study again to resume"
            ) from None


def _next_result(client: Any, done: "queue.SimpleQueue[Any]", address: str) -> Any:
    while True:
        with suppress(queue.Empty):
            future = done.get(timeout=_LOOK_EVERY_S)
            break
        try:
            client.wait_for_workers(1, timeout=NO_WORKERS_S)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {address} has had no worker for {NO_WORKERS_S} s: start some, "
                "and run the study again to resume"
            ) from None
        except OSError:
            raise CancelledError from None
    return future.result()
