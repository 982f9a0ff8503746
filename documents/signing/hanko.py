"""The terms on which signing and verifying both use pyHanko."""

import asyncio
import logging
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

SCHOOL_FIELD = "school"


# pyHanko logs what it also returns or raises, with tracebacks and pieces of the document.
for _name in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


def complete[T](work: Coroutine[Any, Any, T]) -> T:
    """Run one of pyHanko's coroutines from plain code, even where an event loop is running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)
