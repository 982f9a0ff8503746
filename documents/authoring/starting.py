"""A new template that starts as a copy of another."""

import re
import unicodedata

from engross.documents import content
from engross.documents.template.faults import invalid
from engross.schemas.templates import Files

_NAME_LINE = re.compile(rb"""^([ \t]*["']?name["']?[ \t]*=[ \t]*)(["']).*?\2""", re.MULTILINE)


def name_from(text: str) -> str:
    """A template's name, from that of a folder or file: `Term 2 (Écoles)` gives `term-2-ecoles`."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9._]+", "-", letters).strip("-._")[:100] or "template"


def renamed(files: Files, name: str) -> dict[str, bytes]:
    line = rb'\1"%b"' % name_from(name).encode()
    manifest, count = _NAME_LINE.subn(line, files[content.MANIFEST], count=1)
    if not count:
        raise invalid((content.MANIFEST, 'needs a line such as name = "agreement"'))
    return {**content.without_derived(files), content.MANIFEST: manifest}
