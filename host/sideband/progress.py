"""Progress bars on standard error: drawn for the command line, silent for Python callers."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_shown = ContextVar("shown", default=False)


@contextmanager
def shown(on: bool = True) -> Iterator[None]:
    """Draw the bars of everything that runs inside."""
    token = _shown.set(on)
    try:
        yield
    finally:
        _shown.reset(token)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items while a bar counts them. Bars inside this one are not drawn."""
    if not _shown.get():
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
    _shown.set(False)
    try:
        with bar:
            yield from bar.track(items, total=total, description=description)
    finally:
        _shown.set(True)
