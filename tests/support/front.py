"""The HTTP API and the console of a site, served on loopback in this process."""

import asyncio
from contextlib import asynccontextmanager

import httpx

from engross.web.app import create_app
from engross.web.server import listen, server_for, url_of
from support.site import AGREEMENT, SCHOOL, sample

HOME = f"/console/{SCHOOL}"
LIMIT_SECONDS = 120


class Caller:
    """Makes requests with the same headers each time. `key` is the key behind them."""

    def __init__(self, http, headers, key=None):
        self._http, self.headers, self.key = http, headers, key

    async def request(self, method, path, headers=None, **options):
        response = await self._http.request(method, path, headers=self.headers | (headers or {}), **options)
        self._http.cookies.clear()
        return response

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def post(self, path, **options):
        return await self.request("POST", path, **options)

    async def issue(self, key, data=None, **fields):
        body = {"template": "agreement", "data": data or sample(), **fields}
        return await self.post("/v1/contracts", json=body, headers={"Idempotency-Key": key.encode()})

    async def finished(self, key, data=None, **fields):
        accepted = await self.issue(key, data, **fields)
        assert accepted.status_code == 202, accepted.text
        return (await self.get(accepted.headers["location"], params={"wait": 60})).json()

    async def upload(self, files, note=""):
        parts = {path: ("file", content) for path, content in files.items()}
        return await self.post("/v1/templates", files=parts, data={"note": note})


class Front:
    def __init__(self, site, url, http, app=None):
        self.site, self.url, self._http, self.app = site, url, http, app
        self.nobody = Caller(http, {})

    async def key(self, role="operator", school=SCHOOL, **options):
        engross = self.site.engross.acting(school)
        await engross.schools.create()
        return await engross.keys.create(role, **options)

    async def api(self, role="operator", school=SCHOOL, **options):
        key = await self.key(role, school, **options)
        return Caller(self._http, {"Authorization": f"Bearer {key.key}"}, key)

    async def console(self, role="operator", school=SCHOOL, **options):
        """What a signed-in browser sends."""
        key, headers = await self.key(role, school, **options), {"Origin": self.url, "Accept": "text/html"}
        answer = await self.nobody.post("/login", data={"key": key.key}, headers=headers)
        return Caller(self._http, headers | {"Cookie": answer.headers["set-cookie"].partition(";")[0]}, key)


def client_for(url):
    return httpx.AsyncClient(base_url=url, timeout=LIMIT_SECONDS, trust_env=False)


@asynccontextmanager
async def serving(site, rates=None):
    app = create_app(site.engross, rates)
    server = server_for(app)
    with listen("127.0.0.1", 0) as listener:
        running = asyncio.create_task(server._serve([listener]))  # `serve` would take over pytest's signals.
        try:
            async with client_for(url_of(listener)) as http:
                yield Front(site, url_of(listener), http, app)
        finally:
            server.should_exit = True
            await running


def agreement_files(old="", new=""):
    """The sample agreement, with a change of wording."""
    paths = (path for path in AGREEMENT.rglob("*") if path.is_file())
    files = {path.relative_to(AGREEMENT).as_posix(): path.read_bytes() for path in paths}
    assert old.encode() in files["body.md"]
    return files | {"body.md": files["body.md"].replace(old.encode(), new.encode())}


def problem(response, status):
    """The RFC 9457 body of a refusal."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()
