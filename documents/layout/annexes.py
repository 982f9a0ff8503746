"""An annex's pages among the strips. Each has a page to itself, with no header or footer."""

from collections.abc import Sequence
from dataclasses import dataclass

from engross.documents import tree
from engross.documents.annexes.prepared import AnnexPage
from engross.documents.layout.strips import Strip, Tag


@dataclass(slots=True, kw_only=True)
class Sheet(Strip):
    page: AnnexPage
    title: str
    number: int
    count: int
    """Its place among the annex's pages."""
    tag: Tag


def sheets_of(annex: tree.Annex, parent: Tag) -> list[Strip]:
    tag, count = parent.add("Part"), len(annex.pages)
    return [
        Sheet(0, [], starts_page=True, page=page, title=annex.title, number=number, count=count, tag=tag)
        for number, page in enumerate(annex.pages, 1)
    ]


def sheet_on(body: Sequence[tuple[float, Strip]]) -> Sheet | None:
    return body[0][1] if body and isinstance(body[0][1], Sheet) else None
