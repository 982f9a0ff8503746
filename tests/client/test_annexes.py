"""An annex through the service: prepared once, stored, and in every copy of the version."""

import random
from io import BytesIO
from zipfile import ZipFile

from sqlmodel import select

from engross.documents import Template, content, render
from engross.documents.annexes.preparing import prepare
from engross.schemas.digests import digest_of
from engross.storage.batches.items import GROUP_PICTURE_BYTES, NewItem
from engross.storage.tables import BatchItemRow
from support.annexes import annexing, handbook
from support.site import SCHOOL
from support.templates import page_texts, write_files

ADA = {"student": "Ada"}


def prepared_as(pdf, drawn):
    return {content.prepared_path(digest_of(pdf)): prepare(drawn)}


async def test_what_another_machine_prepared_makes_every_contract_and_copy(working, tmp_path):
    pdf, templates, versions = handbook("Ties are blue."), working.engross.templates, working.stores.versions
    files = content.from_files(annexing(pdf))
    stored = versions.stage(files | prepared_as(pdf, handbook("As drawn there")))
    version = versions.commit(working.caller, "letter", stored)

    assert await templates.commit(annexing(pdf)) == version
    job = await working.issue("ada", ADA, version.reference)
    assert (job.status, job.page_count) == ("signed", 3)
    assert (await working.engross.evidence.reproduce("ada")).outcome == "identical"
    bundle = await working.engross.evidence.bundle("ada")
    ZipFile(BytesIO(bundle)).extractall(tmp_path / "bundle")
    exported = write_files(tmp_path / "export", await templates.files(version.reference))
    for template in map(Template.load, (exported, tmp_path / "bundle" / "template")):
        assert template.version == version.version
        assert digest_of(render(template, ADA)) == job.output_digest
    reworded = await templates.commit(annexing(pdf, settings='timezone = "Asia/Kolkata"'))
    assert "As drawn there" in page_texts(await templates.preview(reworded.reference, ADA))[1]


async def test_a_commit_prepares_the_annex_itself_whatever_comes_with_it(working):
    pdf, templates = handbook("Hats are red."), working.engross.templates
    version = await templates.commit(annexing(pdf) | prepared_as(pdf, handbook("Forged")))

    [(path, prepared)] = prepared_as(pdf, pdf).items()
    assert (await templates.files(version.reference))[path] == prepared
    assert working.entries("template.committed")[-1]["derived"] == {path: digest_of(prepared)}


async def test_a_group_of_a_batch_is_smaller_if_each_contract_is_heavy(site):
    half = random.Random(1).randbytes(GROUP_PICTURE_BYTES // 20)
    files = annexing(b"") | {"images/campus.jpg": half, content.prepared_path("0"): half[::-1]}
    version = site.stores.versions.commit(site.caller, "letter", site.stores.versions.stage(files))
    fields = {"is_pinned": True, "needs_real_key": False, "invite": False, "sheet": None, "columns": {}}

    site.stores.batches.create(
        SCHOOL,
        [NewItem(f"{n}", [n], f"{n}", b"{}") for n in range(25)],
        **fields | {"actor": "asha", "template": "letter", "template_version": version.version},
    )

    with site.stores.database.read() as connection:
        assert sorted(connection.scalars(select(BatchItemRow.group_number))) == [0] * 10 + [1] * 10 + [2] * 5
