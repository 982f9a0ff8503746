"""The places that bookmarks and links inside the document lead to."""

from dataclasses import dataclass, field
from itertools import zip_longest

from engross.documents.layout.strips import Anchor, Target
from engross.documents.pdf.file import File, text_string

_LONGEST_TITLE = 200


@dataclass(slots=True)
class _Bookmark:
    number: int
    entries: str
    inner: list[_Bookmark] = field(default_factory=list)


class Navigation:
    def __init__(self, file: File) -> None:
        self._file = file
        self._places: dict[Target, str] = {}
        self._wanted: dict[Target, int] = {}
        self._bookmarks: list[_Bookmark] = []

    def arrive(self, anchor: Anchor, page: int, y: float) -> None:
        place = self._places[anchor.target] = f"[{page} 0 R/XYZ {anchor.x:.2f} {y:.2f} null]"
        if anchor.title:
            siblings = self._bookmarks
            for _ in range(anchor.depth - 1):
                siblings = siblings[-1].inner if siblings else siblings
            entries = f"/Title{text_string(anchor.title[:_LONGEST_TITLE])}/Dest{place}"
            siblings.append(_Bookmark(self._file.reserve(), entries))

    def is_wanted(self, target: Target) -> bool:
        """Whether a link already leads there."""
        return target in self._wanted

    def destination(self, target: Target) -> str:
        """A link's entry. The place may not have been drawn yet."""
        if target not in self._wanted:
            self._wanted[target] = self._file.reserve()
        return f"/Dest {self._wanted[target]} 0 R"

    def write(self) -> str:
        """Returns the catalog's entry."""
        for target, number in self._wanted.items():
            self._file.put(number, self._places[target])
        if not self._bookmarks:
            return ""
        root = _Bookmark(self._file.reserve(), "/Type/Outlines", self._bookmarks)
        self._write(root, "")
        return f"/Outlines {root.number} 0 R"

    def _write(self, bookmark: _Bookmark, links: str) -> int:
        """Returns the count of those below it, all of which are shown."""
        count, inner, before = 0, bookmark.inner, ""
        for each, after in zip_longest(inner, inner[1:]):
            following = f"/Next {after.number} 0 R" if after else ""
            count += 1 + self._write(each, f"/Parent {bookmark.number} 0 R{before}{following}")
            before = f"/Prev {each.number} 0 R"
        if inner:
            links += f"/First {inner[0].number} 0 R/Last {inner[-1].number} 0 R/Count {count}"
        self._file.put(bookmark.number, f"<<{bookmark.entries}{links}>>")
        return count
