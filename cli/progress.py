"""A progress bar on stderr, for a command that works through a list."""

import sys
from collections.abc import Iterator, Sequence

_LINES = 10


def progress[T](items: Sequence[T], doing: str) -> Iterator[T]:
    """Where stderr is a log and no terminal, a long list gets a line for each tenth instead."""
    from rich.console import Console
    from rich.progress import track

    if sys.stderr.isatty():
        yield from track(items, doing, console=Console(stderr=True), transient=True)
        return
    for done, item in enumerate(items, 1):
        yield item
        if len(items) > _LINES and done * _LINES % len(items) < _LINES:
            print(f"{doing}: {done} of {len(items)}", file=sys.stderr, flush=True)
