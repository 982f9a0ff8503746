"""Limits of size and rate."""

import asyncio

import pytest

from engross.web import limits
from engross.web.limits import Rates
from support.front import problem, serving
from support.site import eventually, sample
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


async def test_a_body_is_refused_while_it_arrives(front, monkeypatch):
    issuer, over = await front.api("issuer"), limits.PREVIEW_BYTES + 1
    key, chunked = issuer.key.key, "Transfer-Encoding: chunked"

    assert await answer_to_unfinished(front, key, f"Content-Length: {over}", b"") == 413
    assert await answer_to_unfinished(front, key, chunked, b"%x\r\n%b" % (over, b" " * over)) == 413
    assert await answer_to_unfinished(front, "unknown", chunked, b"") == 401
    too_large = await issuer.issue("k", sample(student="x" * limits.CONTRACT_BYTES))
    assert "32 MiB" in problem(too_large, 413)["detail"]
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.1)
    assert await answer_to_unfinished(front, key, chunked, b"") == 413


async def test_a_key_past_its_rate_is_told_to_wait_and_other_keys_are_not(site):
    async with serving(site, Rates(per_second=0.001, burst=2, large_per_school=0)) as front:
        eager, other = await front.api(), await front.api()
        answers = [await eager.get("/v1/contracts") for _ in range(3)]
        assert [answer.status_code for answer in answers] == [200, 200, 429]
        assert answers[-1].headers["retry-after"]

        assert (await other.issue("small")).status_code == 202
        problem(await other.issue("large", sample(student="x" * limits.LARGE_BYTES)), 429)


async def test_a_flood_of_previews_is_refused_past_the_bound_while_contracts_are_signed(working, monkeypatch):
    held, may_render = [], asyncio.Event()

    class Stuck(HookedRenderer):
        children = working.renderer.children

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
    monkeypatch.setattr(working.engross.context.services, "renderer", Stuck(working))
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
