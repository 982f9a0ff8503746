"""What `measure` asks of an annex's pages. Their words lie where the other PDF had them, apart or not."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pypdf.generic import StreamObject

MARK = "/EngrossAnnex"

_COVER = re.compile(rb"^q (\S+) 0 0 (\S+) 0 0 cm /I0 Do Q$", re.MULTILINE)
_SHOWN = re.compile(rb"<([0-9a-f]+)>Tj$", re.MULTILINE)


def faults_of_annexes(pages: Sequence[Any]) -> Iterator[tuple[str, str]]:
    due = None
    """The number and count of the annex's page that must come next, if one must."""
    for number, page in enumerate(pages, 1):
        found = (page[MARK]["/Page"], page[MARK]["/Pages"]) if MARK in page else None
        if found != due if due else found and found[0] != 1:
            yield f"page {number}", "a page of an annex is missing or out of order"
        due = (found[0] + 1, found[1]) if found and found[0] < found[1] else None
        if found:
            yield from ((f"page {number}", fault) for fault in _faults_on(page))
    if due:
        yield f"page {len(pages)}", "the last pages of an annex are missing"


def _faults_on(page: Any) -> Iterator[str]:
    content = page["/Contents"].get_data()
    cover = _COVER.search(content)
    if not cover or [0, 0, *map(float, cover.groups())] != [float(each) for each in page["/MediaBox"]]:
        yield "the annex's picture does not fill its page"
    # As it is stored: decoding a page's picture would take longer than all the rest of `measure`.
    picture = StreamObject.get_data(page["/Resources"]["/XObject"]["/I0"])
    if hashlib.sha256(picture).hexdigest() != page[MARK]["/Picture"]:
        yield "the annex's picture is damaged"
    if sum(map(len, _SHOWN.findall(content))) != 4 * page[MARK]["/Characters"]:
        yield "some of the annex's text is lost"
    if "/Annots" in page or "/AA" in page:
        yield "an annex's page has a field, a link or an action"
