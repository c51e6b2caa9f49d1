"""Where the work runs: on this machine's cores, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib

from sideband.errors import InputError

T = TypeVar("T")

CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class Workers:
    """`jobs` is a number of processes, or None for one on each core."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {self.jobs}")

    def run(
        self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, T]]:
        """Each call's position and result, as soon as it is ready."""
        if not calls:
            return
        with ExitStack() as stack:
            if self.scheduler:
                results = stack.enter_context(_on_cluster(self.scheduler, function, calls))
            else:
                jobs = 1 if len(calls) == 1 else self.jobs or -1
                parallel = joblib.Parallel(jobs, return_as="generator_unordered")
                tasks = (joblib.delayed(_numbered)(function, *call) for call in enumerate(calls))
                results = parallel(tasks)
                stack.callback(_abandon, results)
            try:
                yield from results
            except BrokenExecutor:
                raise InputError(
                    "a worker process was killed, as for want of memory: run it again with fewer "
                    "--jobs"
                ) from None


def _numbered(function: Callable[..., T], at: int, arguments: tuple[Any, ...]) -> tuple[int, T]:
    return at, function(*arguments)


def _abandon(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that it cancels
        results.close()


@contextmanager
def _on_cluster(
    address: str, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]
) -> Iterator[Iterator[tuple[int, T]]]:
    try:
        import distributed
    except ModuleNotFoundError:
        raise InputError("--scheduler needs Dask: pip install 'sideband[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except TimeoutError:
            raise InputError(f"the scheduler at {address} has no workers: start some") from None
        # Each task carries its data: scattered data would be lost with the worker that held it.
        futures = [
            client.submit(_numbered, function, *call, pure=False) for call in enumerate(calls)
        ]
        try:
            yield (
                future.result() for future in distributed.as_completed(futures, loop=client.loop)
            )
        except distributed.KilledWorker:
            raise InputError("a search killed several workers: give them more memory") from None
        except CancelledError:
            raise InputError(
                f"the scheduler at {address} was lost: start it, and run the study again to resume"
            ) from None
