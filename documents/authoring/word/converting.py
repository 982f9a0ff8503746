"""A Word file as the files of a template."""

import json
from zipfile import BadZipFile
from zlib import error as ZlibError  # noqa: N812

from engross.documents import content
from engross.documents.authoring.starting import name_from
from engross.documents.authoring.word import fields
from engross.documents.authoring.word.blocks import Blocks
from engross.documents.authoring.word.package import Package
from engross.documents.authoring.word.words import Style, markdown_of
from engross.documents.template import Template
from engross.documents.template.faults import Mistake
from engross.documents.template.syntax import parse
from engross.documents.template.uses import uses_in
from engross.schemas.errors import BadInput, InvalidRequest
from engross.schemas.templates import WordImport

_SIGNATURE = '\n{% signature "school" %}For the school{% endsignature %}\n'
_TEXT_REMARK = (
    "A field with no filter is text. For an amount or a date, write "
    '{{ Fee | money("INR") }} or {{ Start | date }} in Word, and convert it again.'
)


def convert(word_file: bytes, name: str) -> WordImport:
    try:
        package = Package(word_file)
        blocks = Blocks(package.for_mammoth())
    except BadZipFile, ZlibError, SyntaxError, OSError, LookupError, ValueError, RuntimeError:
        raise InvalidRequest(
            "The file is not a Word document that can be read. Save it as .docx, without a password."
        ) from None
    remarks = [*package.left_out, *blocks.left_out]
    body = blocks.markdown
    if not body.strip():
        raise InvalidRequest("The Word document has no text. A scan must be typed out first.")
    if 'signature "school"' not in body:
        body += _SIGNATURE
        remarks.append("Signature lines stay text. The school's signature field was added at the end.")
    running = [_markdown(lines) for by_pages in package.running.values() for lines in by_pages.values()]
    try:
        schema, sample = fields.draft(uses_in(parse("\n\n".join([body, *running]))))
    except Mistake:  # Reported below, with its line.
        schema, sample = fields.draft([])
    if any("format" not in field and field["type"] == "string" for field in schema["properties"].values()):
        remarks.append(_TEXT_REMARK)
    texts = {
        content.MANIFEST: _manifest(name, blocks.title or name, package),
        content.BODY: body,
        content.SCHEMA: _json(schema),
        "samples/example.json": _json(sample),
    }
    files = {path: text.encode() for path, text in texts.items()} | blocks.images
    try:
        Template(files)
    except BadInput as error:
        remarks += [f"To correct in {place}: {fault}" for place, fault in error.problems] or [error.summary]
    return WordImport(files=files, left_out=list(dict.fromkeys(remarks)))


def _manifest(name: str, title: str, package: Package) -> str:
    settings = {"name": name_from(name), "title": " ".join(title.split())[:300], "language": package.language}
    header, footer = (_running(package, kind) for kind in ("header", "footer"))
    footer = "<br>".join(filter(None, (footer, "Page {{ page }} of {{ pages }}")))
    page = package.page | ({"header": header} if header else {}) | {"footer": footer}
    top, table = (
        "".join(f"{key} = {_json(value)}" for key, value in part.items()) for part in (settings, page)
    )
    return f"{top}\n[page]\n{table}"


def _running(package: Package, kind: str) -> str:
    first, others = (_markdown(package.running[kind].get(pages, [])) for pages in ("first", "default"))
    if package.has_title_page and first != others:
        return f"{{% if page == 1 %}}{first}{{% else %}}{others}{{% endif %}}"
    return others


def _markdown(lines: list[str]) -> str:
    return markdown_of([(letter, Style()) for letter in "\n".join(lines)])


def _json(value: object) -> str:
    """For text, this is TOML too."""
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
