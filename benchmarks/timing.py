"""Stopwatches. CPU time is the one that a busy machine disturbs least."""

import gc
import time
from contextlib import suppress

import psutil


def timed(step, inputs, with_children=False):
    """The step's results, and its CPU milliseconds for one input, in all threads."""
    gc.collect()
    theirs = children_seconds() if with_children else 0
    start = time.process_time()
    results = list(map(step, inputs))
    seconds = time.process_time() - start
    if with_children:
        seconds += children_seconds() - theirs
    return results, seconds * 1000 / len(inputs)


def children_seconds():
    """A process that has ended is counted in its parent."""
    seconds = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(child.cpu_times()[:4])
    return seconds
