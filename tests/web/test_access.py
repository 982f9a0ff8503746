"""Who gets in. The walks take their routes from the application, so a new route cannot be left out."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from engross.client.access import SIGN_IN_LIFETIME
from engross.schemas.errors import Unavailable
from engross.storage.tables import SignInRow
from support.front import HOME, agreement_files, problem, serving
from support.records import backdate
from support.site import SCHOOL, sample

ROLES = {"issuer", "author", "approver", "operator"}
PUBLIC = {"/openapi.json", "/docs", "/healthz", "/static", "/static/signing", "/login", "/logout"}
BY_LINK = ("/sign/{token}", "/v1/signing/{token}")
WHO_MAY = {
    r"POST .*/replay|.* /v1/events.*": {"operator"},
    r".*/(contracts|batches|verify|verifications)\b.*": {"issuer", "operator"},
    r"POST /v1/templates|.*/drafts\b.*": {"author", "operator"},
    r"POST .*/(approve|publish|rollback)": {"approver", "operator"},
    r"GET .*/(templates|figures)\b.*|POST .*/previews?|GET /": ROLES,
}
"""The first pattern that fits a route gives its roles."""
NOTHING = {
    "school": SCHOOL,
    "job_id": "job_0",
    "event_id": "evt_0",
    "draft_id": "draft_0",
    "batch_id": "batch_0",
    "name": "unheard-of",
    "reference": "unheard-of@sha256:" + "0" * 64,
    "path": "body.md",
    "number": 1,
    "kind": "zip",
}


def guarded_routes(front):
    routes = [route for route in iter_route_contexts(front.app.routes) if route.path not in PUBLIC]
    routes = [route for route in routes if not route.path.startswith(BY_LINK)]
    assert len(routes) > 50
    return [(method, route.path_format) for route in routes for method in route.methods]


async def callers(front, role, school=SCHOOL, **options):
    api, console = await front.api(role, school, **options), await front.console(role, school, **options)
    return lambda path: api if path.startswith("/v1/") else console


@pytest.mark.sqlite_only
async def test_every_route_refuses_no_key_a_revoked_key_and_the_other_doors_credential(front):
    gone, api, console = await callers(front, "operator"), await front.api(), await front.console()
    for state in ("/v1/", "/"):
        await front.site.engross.keys.revoke(gone(state).key.key_id)
    for method, pattern in guarded_routes(front):
        path, own_origin = pattern.format(**NOTHING), {"Origin": front.url, "Accept": "*/*"}
        for caller in (front.nobody, gone(path), console if path.startswith("/v1/") else api):
            refusal = await caller.request(method, path, own_origin, content=b"{not even JSON")
            assert problem(refusal, 401)["code"] == "Unauthenticated", path
            assert refusal.headers["www-authenticate"] == "Bearer"


@pytest.mark.sqlite_only
async def test_every_route_admits_its_roles_and_no_other(front):
    for role in ROLES:
        caller_for = await callers(front, role)
        for method, pattern in guarded_routes(front):
            [roles, *_] = (r for rule, r in WHO_MAY.items() if re.fullmatch(rule, f"{method} {pattern}"))
            answer = await caller_for(pattern).request(method, pattern.format(**NOTHING))
            assert (answer.status_code == 403) == (role not in roles), (role, method, pattern)
            assert answer.status_code < 500, answer.text


async def test_to_another_school_every_real_id_is_like_one_that_does_not_exist(front, working):
    engross, owner = working.engross, await front.console(holder="same name")
    await engross.schools.set(webhook_url=f"{front.url}/no-receiver")
    job = await working.issue("private-key")
    version = await engross.templates.resolve("agreement")
    draft = await owner.post(f"{HOME}/drafts", data={"template": "agreement"})
    sheet = b"Reference,Agreed on,Student,Guardian,Code,Title,Fee\nR1,2027-03-01,Ada,Wen,M1,Geometry,10\n"
    fields = {"template": "agreement", "key_column": "Reference"}
    batch = await owner.post(f"{HOME}/batches", data=fields, files={"file": ("private.csv", sheet)})
    real = {
        "job_id": job.job_id,
        "event_id": (await engross.events.list())[0].event_id,
        "draft_id": draft.headers["location"].rpartition("/")[2],
        "batch_id": batch.headers["location"].rpartition("/")[2],
        "name": "agreement",
        "reference": version.reference,
    }
    caller_for = await callers(front, "operator", "southgate", holder="same name")
    history = working.entries()

    async def seen(method, pattern, ids):
        ids = NOTHING | ids | {"school": "southgate"}
        query = {"search": ids["job_id"], "template": ids["name"], "name": ids["name"], "old": "0" * 8}
        body = {"json": {"reason": "none"}} if pattern.endswith("/void") else {}
        path = pattern.format(**ids)
        answer = await caller_for(path).request(method, path, params=query | {"new": "0" * 8}, **body)
        text = answer.text
        for echo in (*ids["reference"].split("@"), *(ids[name] for name in real)):
            text = re.sub(rf"\b{echo}\b", "…", text)
        return answer.status_code, text

    for method, pattern in guarded_routes(front):
        answer = await seen(method, pattern, real)
        assert answer == await seen(method, pattern, {}), pattern
        assert not re.search(f"private-key|private.csv|{SCHOOL}", answer[1]), pattern
        if pattern != "/":
            path, header = pattern.format(**NOTHING | real), {"Engross-School": SCHOOL}
            assert (await caller_for(path).request(method, path, header)).status_code == 403, pattern

    other = caller_for("/v1/")
    for query in ({}, {"search": "private"}, {"cursor": "z"}, {"status": "signed"}):
        assert (await other.get("/v1/contracts", params=query)).json()["items"] == []
    problem(await other.get("/v1/contracts?all_schools=true"), 403)
    problem(await other.get("/v1/contracts/private-key"), 404)
    problem(await other.issue("k", template=version.reference), 422)
    problem(await other.issue("k", school=SCHOOL), 422)
    problem(await other.post("/v1/previews", json={"template": version.reference, "data": sample()}), 404)
    finding = await other.post("/v1/verifications", content=await engross.contracts.download(job.job_id))
    assert (finding.json()["intact"], finding.json()["job"]) == (True, None)
    assert working.entries() == history
    assert (await owner.get(batch.headers["location"])).status_code == 200


@pytest.mark.sqlite_only
async def test_a_stranger_is_not_told_where_the_database_is(front, site, monkeypatch):
    def break_down(_):
        raise Unavailable("The database at db.internal did not answer.")

    monkeypatch.setattr(site.stores.access, "by_secret", break_down)
    answer = await front.nobody.get("/v1/contracts", headers={"Authorization": "Bearer a-guess"})
    assert "db.internal" not in problem(answer, 503)["detail"]


@pytest.mark.sqlite_only
async def test_a_platform_key_acts_for_the_school_that_it_names(front):
    platform, console = await front.api(platform=True), await front.console(platform=True)
    assert problem(await platform.issue("k"), 422)["errors"][0]["field"] == "Engross-School"

    platform.headers["Engross-School"] = SCHOOL
    assert (await platform.issue("k")).json()["school"] == SCHOOL
    platform.headers["Engross-School"] = "southgate"
    assert (await platform.get("/v1/contracts")).json()["items"] == []
    assert len((await platform.get("/v1/contracts?all_schools=true")).json()["items"]) == 1
    assert f'href="{HOME}/templates"' in (await console.get("/")).text
    assert (await console.get("/console/mistyped/templates")).status_code == 404


async def test_the_holder_is_the_actor_so_nobody_approves_their_own_version(front, working):
    await working.engross.schools.set(require_approval=True)
    for holder, words in (("Meera", "Friday"), (None, "Monday")):
        author, approver = (
            await front.api("author", holder=holder),
            await front.api("approver", holder=holder),
        )
        version = (await author.upload(agreement_files("the first day of teaching", words))).json()
        assert version["author"] == (holder or author.key.key_id)
        address = f"/v1/templates/{version['reference']}"
        problem(await approver.post(f"{address}/publish"), 409)
        approval = await approver.post(f"{address}/approve")
        assert approval.status_code == (409 if holder else 200)
    assert approval.json()["approved_by"] == approver.key.key_id


async def test_the_command_makes_lists_and_revokes_keys_and_no_secret_is_stored(front, site):
    made = (await site.cli("key", "create", "--role", "issuer", "--json")).json
    bearer = {"Authorization": f"Bearer {made['key']}"}
    console = await front.console()
    assert (await front.nobody.get("/v1/contracts", headers=bearer)).status_code == 200

    listing = await site.cli("key", "list", "--json")
    with site.stores.database.read() as connection:
        tables = ("access_keys", "sign_ins", "audit_entries")
        stored = str([connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in tables])
    assert made["key_id"] in stored
    for secret in (made["key"], console.headers["Cookie"].partition("=")[2]):
        assert secret[-32:] not in stored + listing.out

    assert (await site.cli("key", "revoke", made["key"])).code == 0
    problem(await front.nobody.get("/v1/contracts", headers=bearer), 401)
    assert [entry["key_id"] for entry in site.entries("key.revoked")] == [made["key_id"]]
    assert (await site.cli("key", "revoke", "key_0")).code == 2
    assert (await site.cli("key", "create", "--role", "king")).code == 2


@pytest.mark.sqlite_only
async def test_every_change_in_the_console_must_come_from_its_own_pages(front):
    console = await front.console()
    changes = [path for method, path in guarded_routes(front) if method == "POST" and path[:4] != "/v1/"]
    for path in ("/login", "/logout", *changes):
        for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Origin": ""}, {"Sec-Fetch-Site": "same-site"}):
            answer = await console.post(path.format(**NOTHING), headers=foreign | {"Accept": "*/*"})
            assert "own pages" in problem(answer, 403)["detail"]


async def test_a_sign_in_holds_on_another_server_until_it_is_ended_or_expires(front, site):
    key = (await front.key()).key
    answer = await front.nobody.post(
        "/login?next=//elsewhere.invalid",
        data={"key": f" {key}\n"},
        headers={"Origin": "https://school.invalid", "Sec-Fetch-Site": "same-origin"},
    )
    cookie, *flags = answer.headers["set-cookie"].split("; ")
    assert answer.headers["location"] == "/"
    assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(flags)
    assert key not in cookie

    browser = {"Cookie": cookie, "Accept": "text/html", "Sec-Fetch-Site": "same-origin"}
    async with serving(site) as second:
        page = await second.nobody.get(f"{HOME}/contracts", headers=browser)
        assert page.status_code == 200
        assert "default-src 'none'" in page.headers["content-security-policy"]
        await second.nobody.post("/logout", headers=browser)
    turned_away = await front.nobody.get(f"{HOME}/contracts", headers=browser)
    assert turned_away.headers["location"] == "/login?next=%2Fconsole%2Fnorthfield%2Fcontracts"

    console = await front.console()
    assert (await console.get(f"{HOME}/contracts")).status_code == 200
    backdate(site, SIGN_IN_LIFETIME, SignInRow.expires_at)
    assert (await console.get(f"{HOME}/contracts")).status_code == 303
