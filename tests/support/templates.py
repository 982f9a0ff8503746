"""Small templates for tests, and ways to read what they make."""

import json
from functools import cache
from io import BytesIO
from pathlib import Path

import pymupdf
import pytest
from PIL import Image

from engross.documents import Template, tree
from engross.documents.content import builtin_folder
from engross.schemas.data import normalize

AGREEMENT = Path(__file__).parents[1] / "cases" / "agreement"
SIGNED_BY_SCHOOL = '\n\n{% signature "school" %}For the school{% endsignature %}\n'


def template_files(body, *, schema=None, settings="", name="letter", language="en-IN", files=None):
    """`settings` follows the name, title and language in template.toml. `files` are added last."""
    manifest = f'name = "{name}"\ntitle = "A letter"\nlanguage = "{language}"\n{settings}'
    made = {
        "template.toml": manifest,
        "body.md": body,
        "schema.json": json.dumps(schema or {"type": "object", "additionalProperties": True}),
        **(files or {}),
    }
    return {path: text.encode() if isinstance(text, str) else text for path, text in made.items()}


def make_template(body, **options):
    return Template(template_files(body, **options))


def write_template(folder, body, **options):
    """The same template as a folder."""
    return write_files(folder, template_files(body, **options))


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


@cache
def agreement():
    return Template.load(AGREEMENT)


@cache
def builtin(name):
    return Template.load(builtin_folder(name))


def courses(count):
    return [{"code": f"C{n:05}", "title": f"Course {n}", "fee": f"{1000 + n}.50"} for n in range(count)]


def page_texts(pdf):
    """Each page's text, with every run of white space as one space."""
    with pymupdf.open(stream=pdf) as document:
        return [" ".join(page.get_text().split()) for page in document]


def blocks_of(template, data=None):
    return template.document(template.schema.apply(normalize(data or {}))).blocks


def plain(text):
    return "".join(span.text for span in text)


def sketch(body, data=None, **options):
    """What a body makes of data, as nested lists that are easy to compare. A paragraph is its text."""
    return _sketch(blocks_of(make_template(body, **options), data))


def _sketch(part):
    match part:
        case list():
            return [_sketch(block) for block in part]
        case tree.Paragraph():
            return plain(part.text)
        case tree.Heading():
            return f"{'#' * part.level} {plain(part.text)}"
        case tree.List():
            return [[item.marker, *_sketch(item.blocks)] for item in part.items]
        case tree.Table():
            return {"table": [[plain(cell) for cell in row] for row in [part.header, *part.rows]]}
        case tree.Quote() | tree.Keep():
            return {type(part).__name__.lower(): _sketch(part.blocks)}
        case tree.Language():
            return {part.tag: _sketch(part.blocks)}
        case tree.Columns():
            return {"columns": _sketch(part.columns)}
        case tree.Signature():
            return {part.name: plain(part.caption)}
        case tree.Choice():
            return {f"{part.name} by {part.by}": plain(part.wording)}
    return part


def refusal(kind, body, data=None, **options):
    """The message with which loading the body, or binding the data, is refused."""
    with pytest.raises(kind) as caught:
        sketch(body, data, **options)
    return str(caught.value)


def printed(expression, data=None, **options):
    return "".join(sketch(f"{{{{ {expression} }}}}", data, **options))


def png(colour="red", size=(60, 40)):
    file = BytesIO()
    Image.new("RGBA", size, colour).save(file, "PNG")
    return file.getvalue()
