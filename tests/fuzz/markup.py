"""A template's body gives a PDF or a refusal."""

import re
from contextlib import suppress
from pathlib import Path

from engross.documents import Template, render
from engross.schemas.errors import EngrossError, InternalError
from support.site import AGREEMENT, sample
from support.templates import SIGNED_BY_SCHOOL, png, template_files

ROOT = Path(__file__).parents[2]
FILES = {"schema.json": (AGREEMENT / "schema.json").read_bytes(), "logo.png": png()}
DATA = sample(grade=7, media_consent=True)

_BODIES = [path.read_text() for path in (AGREEMENT / "body.md", *ROOT.glob("templates/*/body.md"))]
_MANUAL = "\n".join(path.read_text() for path in sorted(ROOT.glob("docs/templat*.md")))
_FILTERS = sorted(set(re.findall(r"(?:\| |`)([a-z_]+(?:\([^()`]*\))?)(?:`| }})", _MANUAL)))
SEEDS = [
    text.encode()
    for text in (
        _BODIES[0],
        *(part for body in _BODIES for part in body.split("\n\n")),
        *re.findall(r"```\w*\n(.*?)```", _MANUAL, re.DOTALL),
        *re.findall(r"`([^`\n]*[{\[*#][^`\n]*)`", _MANUAL),
        *(
            f"{{{{ {of} | {name} }}}}"
            for name in _FILTERS
            for of in ("grade", "student", "agreed_on", "courses")
        ),
        "![Logo](logo.png)\n\n> 1. *a* [b](https://example.org)\n>    - שלום नमस्ते\n\n---",
    )
]


def attempt(content):
    body = content.decode(errors="ignore") + SIGNED_BY_SCHOOL
    with suppress(EngrossError):
        try:
            assert render(Template(template_files(body, files=FILES)), DATA).startswith(b"%PDF-")
        except InternalError as error:
            raise AssertionError("This refusal names no mistake.") from error
