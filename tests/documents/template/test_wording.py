"""`include`: shared clauses."""

import pytest

from engross.documents import Template, content, render
from engross.documents.authoring.checking import check
from engross.documents.authoring.comparing import compare
from engross.documents.template.uses import uses_of
from engross.schemas.errors import InvalidRequest, InvalidTemplate, LimitExceeded, MissingGlyph
from support.templates import make_template, refusal, sketch, template_files, write_files, write_template

TAG = '{% include "clauses/a.md" %}'


@pytest.mark.parametrize(
    ("body", "clause", "in_one_file"),
    [
        (f"One\n\n{TAG}\n\nThree", "Two {{ name }}\n", "One\n\nTwo {{ name }}\n\nThree"),
        (f"1. A\n2. {TAG}\n3. C", "B\n\nMore\n", "1. A\n2. B\n\n   More\n3. C"),
        (f"1. A\n   {TAG}\n2. C", "- x\n- y\n", "1. A\n   - x\n   - y\n2. C"),
        (f"> {TAG}", "A\n\nB\n", "> A\n>\n> B"),
        (f"{{% if name %}}{TAG}{{% endif %}}", "# A\n\nB\n", "# A\n\nB"),
        (f"Pay {TAG} now.", "**soon**\n", "Pay **soon** now."),
        (f"{TAG}\n{TAG}", "- A\n", "- A\n- A"),
        (f"{{% for n in [1, 2] %}}\n{TAG}\n{{% endfor %}}", "- {{ n }}\n", "- 1\n- 2"),
        (f"A {{# {TAG} #}}", "{{ broken", "A"),
        (
            f'# {{% clause %}} A\n\nSee {{% ref "b" %}}.\n\n{TAG}',
            '# {% clause "b" %} B\n',
            "# {% clause %} A\n\nSee 2.\n\n# {% clause %} B",
        ),
    ],
)
def test_a_clause_reads_as_if_it_were_written_in_its_place(body, clause, in_one_file):
    data = {"name": TAG}
    assert sketch(body, data, files={"clauses/a.md": clause}) == sketch(in_one_file, data)


@pytest.mark.parametrize(
    ("clause", "after", "said"),
    [
        ("A\n\n{{ name | monei }}\n", "", "clauses/a.md, line 3: there is no filter"),
        ("A\n\n**bold **\n", "", "clauses/a.md, line 3: "),
        ("A\n{% if name %}\nB\n", "{% endif %}", "clauses/a.md, line 2: "),
        ("A\n\nB\n\nC\n", "{{ name | monei }}", "body.md, line 5: there is no filter"),
        ('A\n{% include "clauses/b.md" %}', "", "clauses/b.md, line 2: there is no filter"),
        (f"A\n{TAG}", "", "clauses/a.md, line 2: clauses/a.md would include itself"),
        ('{% include "clauses/bb.md" %}', "", "did you mean clauses/b.md"),
        ('{% include "../b.md" %}', "", "clauses/a.md, line 1: include takes a .md file inside"),
        ("{% include name %}", "", "clauses/a.md, line 1: include takes one file in quotes"),
        ('{% include "library/a.md" %}', "", "nor in the library"),
        (b"A\n\xff", "", "clauses/a.md, line 2: is not UTF-8"),
    ],
)
def test_a_mistake_is_reported_in_the_file_where_it_was_made(clause, after, said):
    files = {"clauses/a.md": clause, "clauses/b.md": "B\n{{ 1 | monei }}"}
    assert said in refusal(InvalidTemplate, f"Start\n\n{TAG}\n\n{after}", files=files)


def test_so_is_a_fault_that_only_data_shows():
    files = {"clauses/a.md": "A\n{{ name }} 美"}
    assert "clauses/a.md, line 2 uses it" in refusal(InvalidRequest, TAG, files=files)
    with pytest.raises(MissingGlyph, match=r"clauses/a\.md, line 2"):
        render(make_template(TAG, files=files), {"name": "Ada"})


def test_check_and_the_schema_see_into_a_clause():
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    files = template_files(TAG, schema=schema, files={"clauses/a.md": "A\n{{ nmae }}"})
    assert check(files).findings[0].place == "clauses/a.md:2"
    assert [use.path for use in uses_of(files)] == [("nmae",)]


def test_clauses_that_multiply_are_refused():
    files = {f"{n}.md": f'{{% include "{n + 1}.md" %}}\n' * 30 for n in range(7)} | {"7.md": ""}
    assert "may include 1,000 clauses" in refusal(LimitExceeded, '{% include "0.md" %}', files=files)


def test_a_version_holds_the_clauses_that_it_names_and_the_librarys_wording(tmp_path):
    library = write_files(
        tmp_path / "library", {"a.md": b'Ours\r\n{% include "library/b.md" %}', "b.md": b"B"}
    )
    files = {"clauses/a.md": '{% include "library/a.md" %}', "clauses/unused.md": "No"}
    folder = write_template(tmp_path / "letter", TAG, files=files)

    template = Template.load(folder, library=library)
    (library / "b.md").write_text("Changed")
    exported = write_files(tmp_path / "export", template.files)

    assert {path for path in template.files if path.endswith(".md")} == {
        *("body.md", "clauses/a.md", "library/a.md", "library/b.md")
    }
    assert template.wording.text == "Ours\nB"
    assert Template.load(exported, library=library).version == template.version
    [passage] = compare(template.files, content.read_folder(folder, library), pictures=False).wording
    assert (passage.file, passage.pieces[-1].text) == ("library/b.md", "Changed")


def test_a_clause_cannot_be_a_link_out_of_the_folder(tmp_path):
    (tmp_path / "secret.md").write_text("Secret")
    folder = write_template(tmp_path / "letter", '{% include "a.md" %}')
    (folder / "a.md").symlink_to(tmp_path / "secret.md")
    with pytest.raises(InvalidTemplate, match="Replace the link"):
        Template.load(folder)
