"""A contract in a further script, through the service."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from engross.documents import Template, render
from engross.schemas.digests import digest_of
from support.site import sample

pytestmark = pytest.mark.sqlite_only


async def test_a_bundle_holds_just_the_fonts_that_its_contract_needs(working, tmp_path):
    evidence = working.engross.evidence
    for key, fonts in (("Ada", set()), ("శ్రీలక్ష్మి", {"NotoSansTelugu"})):
        job = await working.issue(key, sample(reference=key))
        bundle = await evidence.bundle(key)
        ZipFile(BytesIO(bundle)).extractall(folder := tmp_path / job.job_id)
        template = Template.load(folder / "template")

        assert {path.name.partition("-")[0] for path in folder.glob("template/.engross/*/*")} == fonts
        assert (await evidence.verify(bundle)).intact
        assert (await evidence.reproduce(key)).outcome == "identical"
        assert template.version == job.template_version
        assert digest_of(render(template, (folder / "data.json").read_bytes())) == job.output_digest
