"""Progress bars on standard error: drawn for the command line, silent for Python callers."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

T = TypeVar("T")

_LOG_EVERY_S = 30.0

# While bars are shown: it takes down a bar that an error leaves open, before the error is printed.
_open_bars: ContextVar[ExitStack | None] = ContextVar("open_bars", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Draw the bars of everything that runs inside."""
    with ExitStack() as bars:
        bars.callback(_open_bars.set, _open_bars.get())
        _open_bars.set(bars)
        yield


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items while a bar counts them. Bars inside this one are not drawn."""
    bars = _open_bars.get()
    if bars is None:
        yield from items
        return
    if total is None and isinstance(items, Sized):
        total = len(items)
    with bars.enter_context(ExitStack()) as this_bar:
        this_bar.callback(_open_bars.set, bars)
        _open_bars.set(None)
        advance = this_bar.enter_context(
            (_bar if sys.stderr.isatty() else _log)(description, total)
        )
        for item in items:
            yield item
            advance()


@contextmanager
def _log(description: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Where no bar can move: a line now and then, and one at the end."""
    count, began = 0, time.monotonic()
    due = began + _LOG_EVERY_S

    def tell() -> None:
        done = f"{count:,}" if total is None else f"{count:,} of {total:,}"
        print(f"{description}: {done} in {time.monotonic() - began:.0f} s", file=sys.stderr)

    def advance() -> None:
        nonlocal count, due
        count += 1
        if time.monotonic() >= due and count != total:
            due = time.monotonic() + _LOG_EVERY_S
            tell()

    yield advance
    if count:
        tell()


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description:<28}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))
