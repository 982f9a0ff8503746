import asyncio
import hashlib

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from engross.client import Engross
from engross.documents import Template
from engross.schemas.errors import InvalidRequest, InvalidTemplate, LimitExceeded, NotAllowed, NotFound
from engross.settings import Settings
from support.site import AGREEMENT, SCHOOL, lend_renderer, sample
from support.stand_ins import HookedRenderer
from support.templates import page_texts, write_files
from support.troubles import Gate
from support.versions import agreement_files, reworded

LOGO = (
    b'<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">\r\n<rect width="9" height="9"/></svg>'
)


def with_logo(url, content=LOGO, day="first"):
    files = reworded(day)
    entry = f'"images/logo.svg" = {{ url = "{url}", sha256 = "{hashlib.sha256(content).hexdigest()}" }}'
    files["template.toml"] += f"\n[remote]\n{entry}\n".encode()
    files["body.md"] = b"![Logo](images/logo.svg)\n\n" + files["body.md"]
    return files


@pytest.fixture
async def website():
    async def logo(request):
        server.requests += 1
        return web.Response(body=LOGO)

    app = web.Application()
    app.router.add_get("/logo.svg", logo)
    async with TestServer(app) as server:
        server.requests = 0
        yield server


async def test_the_same_content_is_one_version_however_it_arrives(working, tmp_path):
    templates, files = working.engross.templates, reworded("second")
    as_windows_saves = {path: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") for path, text in files.items()}
    droppings = {".DS_Store": b"x", "body.md~": b"x", "__MACOSX/images/a.png": b"x", "notes.docx": b"x"}
    other = working.engross.acting(SCHOOL, "ravi").templates

    first, racing = await asyncio.gather(templates.commit(files, "Later"), templates.commit(files, "Later"))
    again = await other.commit(as_windows_saves | droppings, "Mine")
    exported = await other.commit(write_files(tmp_path / "export", await templates.files(first.reference)))

    assert first == racing == again == exported
    assert (first.author, first.note, first.published) == ("asha", "Later", False)
    assert (await templates.list())[0] == first
    assert len(working.entries("template.committed")) == 2


async def test_publishing_and_rolling_back_move_the_name_and_are_audited(site):
    templates = site.engross.templates
    first = await templates.resolve("agreement")
    second = await templates.store(reworded("second"))
    assert (await templates.publish("agreement")).version == second.version
    assert (await templates.publish("agreement")).version == second.version
    third, _ = await templates.store(reworded("third")), await templates.store(reworded("fourth"))
    with pytest.raises(NotFound, match="several versions"):
        await templates.publish("agreement")
    await templates.publish(f"agreement@{third.version[7:15].upper()}")

    assert [(await templates.rollback("agreement")).version for _ in range(2)] == [
        second.version,
        first.version,
    ]
    with pytest.raises(NotAllowed, match="no earlier"):
        await templates.rollback("agreement")
    assert (await templates.resolve("agreement")).version == first.version
    moves = [(entry["event"], entry["template_version"]) for entry in site.entries() if "template" in entry]
    assert moves[-3:] == [
        ("template.published", third.version),
        ("template.rolled_back", second.version),
        ("template.rolled_back", first.version),
    ]


@pytest.mark.sqlite_only
async def test_commit_renders_nothing_and_publish_refuses_what_would_not_render(site):
    templates = site.engross.templates
    no_samples = {path: text for path, text in reworded("second").items() if "samples" not in path}
    unsigned = agreement_files('"school"', '"head"')
    for files, fault in ((reworded("🎒"), "U\\+1F392"), (unsigned, "is missing"), (no_samples, "no sample")):
        version = await templates.store(files)
        with pytest.raises(InvalidTemplate, match=fault):
            await templates.publish(version.reference)
    with pytest.raises(InvalidTemplate, match=r"body\.md, line 23"):
        await templates.store(reworded("{{ first | nope }}"))

    assert len(await templates.list()) == 4
    assert len(site.entries("template.published")) == 1


async def test_where_approval_is_required_no_path_gets_round_it(site, tmp_path):
    engross, templates = site.engross, site.engross.templates
    await engross.schools.set(require_approval=True)
    folder = write_files(tmp_path / "mine", reworded("second"))
    version = await templates.store(folder)
    await engross.acting(SCHOOL, "ravi").templates.store(folder)
    [enrolment, _] = (await templates.samples("enrolment")).values()

    for attempt in (
        lambda: templates.publish(version.reference),
        lambda: templates.publish("enrolment"),
        lambda: templates.approve(version.reference),
        lambda: engross.acting(SCHOOL, "Ａsha").templates.approve(version.reference),
        lambda: engross.acting(SCHOOL, "Engross").templates.store(reworded("third")),
        lambda: site.contracts.admit(folder, sample()),
        lambda: site.contracts.admit(version.reference, sample()),
        lambda: site.contracts.admit("agreement", sample()),
    ):
        with pytest.raises(NotAllowed):
            await attempt()
    with pytest.raises((NotAllowed, InvalidRequest), match=r"only approved|not published"):
        await site.contracts.admit("enrolment", enrolment)

    assert (await engross.acting(SCHOOL, "ravi").templates.approve("agreement")).approved_by == "ravi"
    await templates.publish("agreement")
    assert (await site.contracts.admit("agreement", sample())).template_version == version.version
    with pytest.raises(NotAllowed, match="only approved"):
        await templates.rollback("agreement")
    assert [entry["actor"] for entry in site.entries("template.approved")] == ["ravi"]


@pytest.mark.sqlite_only
async def test_a_job_keeps_its_version_when_another_is_published_in_mid_flight(site):
    gate, first = Gate(), await site.engross.templates.resolve("agreement")
    async with site.worker(renderer=HookedRenderer(site, before_render=gate)):
        await site.contracts.submit("agreement", sample(), key="k")
        await gate.reached.wait()
        await site.publish(reworded("second"))
        gate.open()
        job = await site.issue("k")

    assert job.template_version == first.version
    assert "first day" in page_texts(await site.contracts.download("k"))[0]


@pytest.mark.sqlite_only
async def test_a_built_in_name_keeps_its_meaning_when_its_export_is_committed(site):
    templates = site.engross.templates
    committed = await templates.store(await templates.files("invoice"))
    assert (await templates.resolve("invoice")).version == committed.version
    await templates.resolve("enrolment")
    assert (await templates.previews.status("enrolment")).state == "pending"
    assert Template(await templates.new("Fees (2027)", "invoice")).name == "fees-2027"


async def test_a_remote_asset_is_fetched_once_and_travels_with_the_version(site, website, tmp_path):
    templates, url = site.engross.templates, website.make_url("/logo.svg")

    version = await templates.store(write_files(tmp_path / "a", with_logo(url)))
    await templates.store(write_files(tmp_path / "b", with_logo(url, day="second")))
    await templates.publish(version.reference)
    exported = write_files(tmp_path / "export", await templates.files("agreement"))

    assert website.requests == 1
    assert Template.load(exported).version == version.version
    (exported / "images/logo.svg").write_bytes(LOGO + b" ")
    with pytest.raises(InvalidTemplate, match="does not have this sha256"):
        await templates.store(exported)
    # Another school cannot have the file for knowing its digest, and an upload reaches no private address.
    await site.engross.acting("other").schools.create()
    with pytest.raises(InvalidTemplate, match="private address"):
        await site.engross.acting("other").templates.store(with_logo(url))
    assert website.requests == 1


async def test_authoring_stores_nothing_and_bad_files_are_refused(renderer, website, tmp_path):
    engross = Engross(Settings(home=tmp_path / "home"))
    lend_renderer(engross, renderer)
    templates = engross.templates

    assert (await templates.check(AGREEMENT, extremes=False)).ok
    assert len(await templates.pictures(await templates.preview(reworded("second"), sample()))) == 1
    [finding] = (await templates.check(reworded("{% if %}"))).findings
    assert finding.place == "body.md:23"
    for files, fault in (
        (with_logo(website.make_url("/logo.svg"), b"another"), "not its sha256"),
        (with_logo(website.make_url("/gone.svg")), "status 404"),
        (with_logo("file:///logo.svg"), "must start with https://"),
    ):
        [finding] = (await templates.check(write_files(tmp_path / "remote", files))).findings
        assert finding.file == "template.toml"
        assert fault in finding.message
    for path in (
        "../a.png",
        "/images/a.png",
        "images/../a.png",
        "images\\a.png",
        "images/a\n.png",
        "body.md/a.png",
    ):
        with pytest.raises(InvalidTemplate):
            await templates.store(agreement_files(**{path: b"x"}))
    with pytest.raises(LimitExceeded):
        await templates.store(agreement_files(**{f"images/{n}.png": b"" for n in range(501)}))
    with pytest.raises(NotFound, match="no template 'agreement'"):
        await templates.preview("agreement", sample())

    assert not (tmp_path / "home").exists()


@pytest.mark.sqlite_only
async def test_a_preview_adds_neither_a_school_nor_a_version(site):
    templates = site.engross.acting("newcomer").templates
    await templates.preview("enrolment", (await templates.samples("enrolment"))["minimal"])
    assert [school.slug for school in await site.engross.schools.list()] == [SCHOOL]
