"""How a request's key and query are read."""

import re
from urllib.parse import quote

import pytest

from support.front import problem
from support.site import sample

SPELLINGS = [("abc", '"abc"'), ('a"b\\ç', '"a\\"b\\\\ç"'), ("x" * 198, f'"{"x" * 198}"')]


async def test_a_key_in_quotes_is_the_same_key_in_whichever_spelling_it_was_stored(front, site):
    issuer = await front.api()
    for plain, quoted in SPELLINGS:
        old = await site.contracts.admit("agreement", sample(), key=quoted)
        for key in (plain, quoted):
            assert (await issuer.issue(key)).json()["job_id"] == old.job_id
            assert (await issuer.get(f"/v1/contracts/{quote(key)}")).json()["job_id"] == old.job_id
            problem(await issuer.issue(key, sample(student="Another")), 409)

    plain = "n" * 200
    first, again = [(await issuer.issue(key)).json() for key in (f'"{plain}"', plain)]
    assert (first["key"], first["job_id"]) == (plain, again["job_id"])
    for unfit in ('""', '" a"', f'"{plain}n"'):
        assert problem(await issuer.issue(unfit), 422)["errors"][0]["field"] == "Idempotency-Key"


@pytest.mark.sqlite_only
async def test_jobs_that_were_stored_under_both_spellings_each_keep_their_own(front, site):
    issuer = await front.api()
    jobs = {key: await site.contracts.admit("agreement", sample(), key=key) for key in SPELLINGS[0]}
    for key, job in jobs.items():
        assert (await issuer.issue(key)).json()["job_id"] == job.job_id


@pytest.mark.sqlite_only
async def test_every_route_refuses_a_parameter_that_it_would_ignore(front):
    operator = await front.api()
    for pattern, operations in (await front.nobody.get("/openapi.json")).json()["paths"].items():
        for method in operations:
            address = re.sub(r"{\w+}", "1", pattern) + "?until=2027"
            [fault] = problem(await operator.request(method, address), 422)["errors"]
            assert fault["field"] == "until"
            needs_a_key = not pattern.startswith("/v1/signing/")
            problem(await front.nobody.request(method, address), 401 if needs_a_key else 422)

    twice = await operator.get("/v1/contracts?status=failed&status=signed")
    assert problem(twice, 422)["errors"] == [{"field": "status", "detail": "is given more than once"}]
