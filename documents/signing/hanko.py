"""The terms on which signing and verifying both use pyHanko."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

SCHOOL_FIELD = "school"
WITNESS_ENTRY = "/EngrossWitness"
"""In a signature's dictionary, says that the key signs as the witness of a party, and not for its holder."""


def _is_not_about_our_work(_record: logging.LogRecord) -> bool:
    """pyHanko logs what it also returns or raises, with tracebacks and pieces of the document.

    So what it logs within a call from engross is dropped. A program's own use of it is logged as before.
    """
    _this_filter, *callers = traceback.walk_stack(inspect.currentframe())
    return not any(frame.f_globals.get("__name__", "").startswith("engross.") for frame, _ in callers)


def _loggers_of(package: str) -> Iterator[logging.Logger]:
    """One for each module, loaded yet or not. A filter on the package's would not cover them."""
    spec = find_spec(package)
    for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
        for file in folder.rglob("*.py"):
            module = ".".join(file.relative_to(folder.parent).with_suffix("").parts)
            yield logging.getLogger(module.removesuffix(".__init__"))


for _logger in (*_loggers_of("pyhanko"), *_loggers_of("pyhanko_certvalidator")):
    _logger.addFilter(_is_not_about_our_work)


def complete[T](work: Coroutine[Any, Any, T]) -> T:
    """Run one of pyHanko's coroutines from plain code, even where an event loop is running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: asyncio.run(work)).result()
    return asyncio.run(work)
