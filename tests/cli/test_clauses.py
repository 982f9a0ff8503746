"""The platform's library of clauses, across schools."""

import pytest

from support.site import SCHOOL
from support.templates import SIGNED_BY_SCHOOL, page_texts, write_files, write_template

pytestmark = pytest.mark.sqlite_only

BODY = '{% include "library/privacy.md" %}' + SIGNED_BY_SCHOOL


def letter(folder, *fields):
    schema = {"type": "object", "properties": {name: {"type": "string", "default": "7"} for name in fields}}
    return write_template(folder, BODY, schema=schema, files={"samples/one.json": "{}"})


async def test_a_new_wording_reaches_each_school_as_a_version_to_approve(working, tmp_path):
    library = write_files(tmp_path / "library", {"privacy.md": b"Records are kept.\n"})
    assert "ENGROSS_CLAUSE_LIBRARY" in (await working.cli("template", "clauses")).err
    working.environment["ENGROSS_CLAUSE_LIBRARY"] = str(library)
    assert (await working.cli("school", "create", "lakeview")).code == 0
    for school, field in ((SCHOOL, "years"), ("lakeview", "other")):
        await working.cli("template", "commit", letter(tmp_path / school, field), "--school", school)
    first = await working.engross.templates.publish("letter")
    assert (await working.cli("template", "clauses", "--all-schools", "--json")).json == []

    write_files(library, {"privacy.md": b'Records are kept\n{% include "library/term.md" %}\n'})
    write_files(library, {"term.md": b"for {{ years }} years.\n"})
    listed = await working.cli("template", "clauses", "--all-schools")
    assert len(await working.engross.templates.list("letter")) == 1
    updated = await working.cli("template", "clauses", "--all-schools", "--update", "--json")
    again = await working.cli("template", "clauses", "--update", "--json")

    assert f"{first.short_reference}  library/privacy.md" in listed.out
    assert "lakeview" in listed.out
    results = {each["version"]["school"]: each for each in updated.json}
    assert updated.code == 2
    assert "library/term.md, line 1" in results["lakeview"]["error"]["message"]
    assert again.json == [results[SCHOOL]]
    proposed, published = await working.engross.templates.list("letter")
    assert (published, proposed.published, proposed.approved_by) == (first, False, None)
    assert proposed.version == results[SCHOOL]["proposed"]["version"]
    for version, text in ((first, "Records are kept. For"), (proposed, "Records are kept for 7 years.")):
        assert text in page_texts(await working.engross.templates.preview(version.reference, {}))[0]
    await working.engross.templates.publish("letter")
    assert (await working.cli("template", "clauses", "--json")).json == []
