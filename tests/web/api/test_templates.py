"""Templates over HTTP."""

import pytest

from support.front import agreement_files, problem


@pytest.mark.sqlite_only
async def test_a_version_is_uploaded_compared_published_pictured_and_rolled_back(front, working):
    author, approver = await front.api("author"), await front.api("approver")
    first = (await author.get("/v1/templates/agreement")).json()
    files = agreement_files("first day", "last day")
    uploaded = await author.upload(files, "Later fees")
    address, version = uploaded.headers["location"], uploaded.json()

    assert (uploaded.status_code, version["note"], version["published"]) == (201, "Later fees", False)
    assert (await author.upload(files)).json() == version
    assert (await author.get("/v1/templates?name=agreement")).json() == [version, first]
    assert (await author.get(f"{address}/files/samples/short.json")).content == files["samples/short.json"]
    [wording] = (await author.get(f"{address}/diff?old=agreement")).json()["wording"]
    assert [each["text"].strip() for each in wording["pieces"] if each["change"] != "same"] == [
        "first",
        "last",
    ]

    assert problem(await author.get(f"{address}/tile"), 404)["detail"]
    async with working.worker(["previews"]):
        assert (await author.post(f"{address}/preview")).status_code == 202
        await working.engross.templates.previews.wait(version["reference"])
    assert (await author.get(f"{address}/preview")).json()["state"] == "ready"
    for picture in ("tile", "pages/1"):
        assert (await author.get(f"{address}/{picture}")).content.startswith(b"\x89PNG")
    for absent in ("pages/0", "pages/99", "files/..%2Frecords.db"):
        problem(await author.get(f"{address}/{absent}"), 404)

    assert (await approver.post(f"{address}/publish")).json()["published"]
    assert (await approver.post("/v1/templates/agreement/rollback")).json() == first


@pytest.mark.sqlite_only
async def test_a_bad_upload_names_its_place_and_commits_nothing(front, site):
    author = await front.api("author")

    mistake = problem(await author.upload(agreement_files("{% endkeep %}", "{% endkep %}")), 422)
    assert mistake["errors"][0]["field"].startswith("body.md, line ")
    for files in (agreement_files() | {"../images/a.png": b"x"}, {"body.md": b"Alone"}):
        assert problem(await author.upload(files), 422)["code"] == "InvalidTemplate"
    problem(await author.post("/v1/templates", data={"body.md": "not a file"}), 422)
    problem(await author.post("/v1/templates", json={"folder": "templates/invoice"}), 422)
    problem(
        await author.post("/v1/templates", content=b"?", headers={"Content-Type": "multipart/form-data"}), 400
    )
    assert len(await site.engross.templates.list()) == 1
