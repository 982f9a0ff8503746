import asyncio
import os
import signal
import time

import psutil
import pytest

from engross.processes.pool import ProcessPool
from engross.schemas.errors import InternalError, LimitExceeded
from support.site import eventually


@pytest.fixture
async def children():
    pool = ProcessPool(2, memory_mb=300, seconds=2)
    yield pool
    await pool.close()


@pytest.fixture
def started():
    """Gives the processes that the test has started and that still exist."""
    before = set(psutil.Process().children())

    async def since():
        return set(psutil.Process().children()) - before

    return since


async def is_gone(pid):
    return not psutil.pid_exists(pid)


async def test_peak_memory_is_that_of_each_call(children):
    large = await children.run(eval, "len(b'x' * (80 << 20))")
    small = await children.run(len, "")
    assert large.peak_memory > 80 << 20 > small.peak_memory


@pytest.mark.parametrize(
    ("call", "kind", "told"),
    [
        ((bytearray, 400 << 20), LimitExceeded, "more than 300 MB"),
        ((time.sleep, 60), LimitExceeded, "more than 2 s"),
        ((os.abort,), InternalError, "ended with status"),
        ((int, "SECRET"), InternalError, "Unexpected ValueError"),
    ],
    ids=["memory", "time", "crash", "bug"],
)
async def test_a_call_that_goes_wrong_fails_alone_and_the_pool_recovers(children, call, kind, told):
    failure, neighbour = await asyncio.gather(
        children.run(*call), children.run(abs, -1), return_exceptions=True
    )

    assert isinstance(failure, kind)
    assert told in str(failure)
    assert "SECRET" not in str(failure)
    assert neighbour.value == 1
    assert [done.value for done in await asyncio.gather(children.run(abs, -2), children.run(abs, -3))] == [
        2,
        3,
    ]


async def test_a_child_that_is_killed_while_idle_is_replaced(children):
    pid = (await children.run(os.getpid)).value
    os.kill(pid, signal.SIGKILL)
    await eventually(lambda: is_gone(pid))
    await asyncio.sleep(0.1)  # The event loop hears of it from another thread.

    assert (await children.run(os.getpid)).value != pid


async def test_cancelling_a_call_kills_its_child(children):
    pid = (await children.run(os.getpid)).value
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(children.run(time.sleep, 60), 0.1)

    assert await is_gone(pid)


async def test_a_child_inherits_no_secret(children, monkeypatch):
    monkeypatch.setenv("ENGROSS_SIGNING_PASSWORD", "secret")
    assert (await children.run(os.getenv, "ENGROSS_SIGNING_PASSWORD")).value is None


async def test_warming_starts_one_child_while_the_block_runs_and_only_the_first_time(children, started):
    async with children.warming(os.getpid):
        [child] = await eventually(started)
    async with children.warming(os.abort):
        pass
    assert (await children.run(os.getpid)).value == child.pid


async def test_a_block_that_fails_keeps_its_error_and_leaves_no_warming_child(children, started):
    async def fail():
        async with children.warming(signal.pause):
            await eventually(started)
            raise KeyError

    with pytest.raises(KeyError):
        await fail()
    assert not await started()
    assert (await children.run(abs, -1)).value == 1
