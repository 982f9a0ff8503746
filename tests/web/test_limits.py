"""Limits of size and rate."""

import asyncio
import itertools

import pytest

from engross.web import limits
from engross.web.limits import Rates
from support.front import HOME, problem, serving
from support.site import eventually, lend_renderer, sample
from support.stand_ins import HookedRenderer

pytestmark = pytest.mark.sqlite_only


async def answer_to_unfinished(front, key, head, body):
    """The status of the answer to a request whose body never ends."""
    reader, writer = await asyncio.open_connection(*front.url.removeprefix("http://").split(":"))
    writer.write(
        f"POST /v1/previews HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n{head}\r\n\r\n".encode()
    )
    writer.write(body)
    status = (await reader.readline()).split()[1]
    writer.close()
    return int(status)


async def test_a_body_is_refused_while_it_arrives(front, site):
    issuer, over = await front.api("issuer"), limits.PREVIEW_BYTES + 1
    key, chunked = issuer.key.key, "Transfer-Encoding: chunked"

    assert await answer_to_unfinished(front, key, f"Content-Length: {over}", b"") == 413
    assert await answer_to_unfinished(front, key, chunked, b"%x\r\n%b" % (over, b" " * over)) == 413
    assert await answer_to_unfinished(front, "unknown", chunked, b"") == 401
    too_large = await issuer.issue("k", sample(student="x" * limits.CONTRACT_BYTES))
    assert "32 MiB" in problem(too_large, 413)["detail"]
    async with serving(site, Rates(body_seconds=0.1)) as impatient:
        assert await answer_to_unfinished(impatient, key, chunked, b"") == 413


async def test_a_key_past_its_rate_is_told_to_wait_and_other_keys_are_not(site):
    async with serving(site, Rates(per_second=0.001, burst=2, large_per_school=0)) as front:
        eager, other = await front.api(), await front.api()
        answers = [await eager.get("/v1/contracts") for _ in range(3)]
        assert [answer.status_code for answer in answers] == [200, 200, 429]
        assert answers[-1].headers["retry-after"]

        assert (await other.issue("small")).status_code == 202
        problem(await other.issue("large", sample(student="x" * limits.LARGE_BYTES)), 429)


async def test_a_flood_of_previews_is_refused_past_the_bound_while_contracts_are_signed(working):
    held, may_render = [], asyncio.Event()

    class Stuck(HookedRenderer):
        pool = working.renderer.pool

        async def render(self, *arguments):
            held.append(arguments)
            await may_render.wait()
            return await working.renderer.render(*arguments)

    async def holding(count):
        return len(held) == count

    def preview(caller):
        return asyncio.create_task(
            caller.post("/v1/previews", json={"template": "agreement", "data": sample()})
        )

    elsewhere = working.engross.acting("southgate").templates
    version = await elsewhere.store(await working.engross.templates.files("agreement"))
    await elsewhere.publish(version.reference)
    lend_renderer(working.engross, Stuck(working))
    async with serving(working, Rates(heavy_per_school=2, heavy_in_all=3)) as front:
        flooding, other = await front.api(), await front.api(school="southgate")
        waiting = [preview(flooding), preview(flooding), preview(other)]
        await eventually(lambda: holding(3))

        refused = await asyncio.gather(*(preview(flooding) for _ in range(30)))
        assert {problem(answer, 429)["code"] for answer in refused} == {"TooManyRequests"}
        problem(await preview(other), 503)
        assert (await flooding.finished("k"))["status"] == "signed"

        may_render.set()
        assert {answer.status_code for answer in await asyncio.gather(*waiting)} == {200}
        assert (await preview(flooding)).status_code == 200


@pytest.mark.parametrize(
    ("path", "sent", "is_chunked", "room"),
    [
        ("/v1/contracts", 31 * limits.MIB, False, 2),
        ("/v1/contracts", 3 * limits.MIB, False, 3),
        ("/v1/contracts", limits.LARGE_BYTES + 1, True, 2),
        ("/v1/templates", 31 * limits.MIB, False, 2),
        ("/v1/verifications", 31 * limits.MIB, False, 2),
        (f"{HOME}/verify", 31 * limits.MIB, False, 2),
    ],
)
async def test_unfinished_bodies_past_the_bound_are_refused_unread(site, path, sent, is_chunked, room):
    async with serving(site, Rates(medium_mib_per_school=10)) as front:
        caller = await (front.api() if path.startswith("/v1") else front.console())
        length = {"Transfer-Encoding": "chunked"} if is_chunked else {"Content-Length": sent}
        headers = {"Host": front.url.removeprefix("http://"), "Idempotency-Key": "k", **length}
        headers |= {**caller.headers, "Content-Type": "multipart/form-data; boundary=b"}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        body = b"%x\r\n%b" % (sent, b" " * sent) if is_chunked else b""
        streams = [await asyncio.open_connection(*headers["Host"].split(":")) for _ in range(7)]
        for _, writer in streams:
            writer.write(f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + body)
        answers = [asyncio.create_task(reader.readline()) for reader, _ in streams]
        for answer in itertools.islice(asyncio.as_completed(answers), len(streams) - room):
            assert b" 429 " in await answer

        issuer = await front.api()
        assert (await issuer.issue("small")).status_code == 202
        assert sum(not answer.done() for answer in answers) == room

        async def has_room():
            return (await issuer.post("/v1/verifications", content=b"x" * sent)).status_code != 429

        for _, writer in streams:
            writer.close()
        await eventually(has_room)
