"""Progress bars on standard error: drawn for the command line, silent for Python callers."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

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
    from rich import progress
    from rich.console import Console

    if total is None and isinstance(items, Sized):
        total = len(items)
    bar = progress.Progress(
        progress.TextColumn("{task.description:<28}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    )
    with bars.enter_context(ExitStack()) as this_bar:
        this_bar.callback(_open_bars.set, bars)
        _open_bars.set(None)
        this_bar.enter_context(bar)
        task = bar.add_task(description, total=total)
        for item in items:
            yield item
            bar.advance(task)
