"""From a template and data to the unsigned PDF."""

import unicodedata
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from fontTools.unicodedata import script_extension

from engross.documents.content import MANIFEST
from engross.documents.template import Template
from engross.documents.template.faults import fields_of, place
from engross.documents.template.outdated import check_rounding
from engross.documents.typesetter import NoGlyphError
from engross.schemas.data import Data, field_path, normalize, parse
from engross.schemas.errors import MissingGlyph

_MAX_PLACES = 10
_CJK_SCRIPTS = {"Hani", "Hira", "Kana", "Hang", "Bopo"}


def render(
    template: Template, data: Mapping[str, Any] | bytes, *, watermark: str | None = None, strict: bool = True
) -> bytes:
    """Validate `data`, a mapping or raw JSON, and make its PDF. The same inputs give the same bytes.

    Unless `strict`, the data need only fit the schema. That is for data which was accepted earlier.
    """
    accept = template.schema.admit if strict else template.schema.apply
    bound = accept(parse(data) if isinstance(data, bytes) else normalize(data))
    document = template.document(bound)
    check_rounding(template, bound, document)
    try:
        return template.typesetter.typeset(document, watermark=watermark)
    except NoGlyphError as error:
        character = error.character
    code_point = f"U+{ord(character):04X}"
    places = list(islice(_places_of(character, template, bound), _MAX_PLACES))
    raise MissingGlyph(
        f"No font of the template has the character {code_point}. Remove it, or add a font that has it "
        f"to `fallback` under [fonts] in {MANIFEST}.{_where_to_get(character)}",
        [(where, f"holds {code_point}") for where in places or ["a filter's result or the watermark"]],
    )


def _where_to_get(character: str) -> str:
    if _CJK_SCRIPTS & script_extension(character):
        return (
            " For Chinese, Japanese and Korean, get Noto Sans CJK from https://github.com/notofonts/noto-cjk "
            "or from Debian's package fonts-noto-cjk."
        )
    return ""


def _places_of(character: str, template: Template, data: Data) -> Iterator[str]:
    def holds(text: object) -> bool:
        if not isinstance(text, str):
            return False
        return any(
            character in form
            for form in (text, text.upper(), text.lower(), unicodedata.normalize("NFD", text))
        )

    for path, value in fields_of(data):
        if holds(value):
            yield field_path(path)
        elif isinstance(value, dict) and any(map(holds, value)):
            yield f"a field's name in {field_path(path)}"
    for name in (*template.wording.paths, MANIFEST):
        lines = enumerate(template.files[name].decode().split("\n"), 1)
        yield from (place(name, number) for number, line in lines if character in line)
