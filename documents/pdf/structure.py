"""The tags by which a screen reader follows the document."""

from engross.documents.layout.strips import Details, Tag
from engross.documents.pdf.file import File, references, text_string

_SPELLINGS = {
    "OL": "L/A<</O/List/ListNumbering/Decimal>>",
    "UL": "L/A<</O/List/ListNumbering/Disc>>",
    "TH": "TH/A<</O/Table/Scope/Column>>",
}


class Structure:
    """Learns where each tag's content is while the pages are drawn, then writes the tree."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._parents: list[list[Tag] | Tag] = []
        self._notes: list[str] = []

    def add_page(self) -> tuple[int, list[Tag]]:
        """The page's key in the parent tree, and the list that `mark` fills."""
        marked: list[Tag] = []
        self._parents.append(marked)
        return len(self._parents) - 1, marked

    def mark(self, tag: Tag, page: int, marked: list[Tag]) -> str:
        """The operator that opens a stretch of the tag's content."""
        identifier = len(marked)
        marked.append(tag)
        tag.content.append((page, identifier))
        return f"/{tag.role}<</MCID {identifier}>>BDC\n"

    def attach(self, tag: Tag, page: int, annotation: int) -> int:
        """Make an annotation part of the tag. Returns its key in the parent tree."""
        tag.content.append((page, f"<</Type/OBJR/Obj {annotation} 0 R/Pg {page} 0 R>>"))
        self._parents.append(tag)
        return len(self._parents) - 1

    def write(self, document: Tag) -> int:
        root = self._file.reserve()
        top = self._write_tag(document, root)
        parents = " ".join(
            f"{key} {owner.number} 0 R"
            if isinstance(owner, Tag)
            else f"{key} {self._file.add(references([tag.number for tag in owner]))} 0 R"
            for key, owner in enumerate(self._parents)
        )
        parent_tree = self._file.add(f"<</Nums[{parents}]>>")
        notes = f"/IDTree<</Names[{''.join(self._notes)}]>>" if self._notes else ""
        self._file.put(
            root,
            f"<</Type/StructTreeRoot/K {top} 0 R/ParentTree {parent_tree} 0 R"
            f"/ParentTreeNextKey {len(self._parents)}{notes}>>",
        )
        return root

    def _write_tag(self, tag: Tag, parent: int) -> int:
        number = tag.number = self._file.reserve()
        own_page = 0
        kids = []
        for kid in tag.content:
            if isinstance(kid, Tag):
                kids.append(f"{self._write_tag(kid, number)} 0 R")
                continue
            page, content = kid
            own_page = own_page or page
            elsewhere = page != own_page and isinstance(content, int)
            kids.append(f"<</Type/MCR/Pg {page} 0 R/MCID {content}>>" if elsewhere else f"{content}")
        # A signature's widget must be its tag's only kid, not in an array: validators of a second
        # signature follow no other path to it.
        content = kids[0] if len(kids) == 1 else f"[{' '.join(kids)}]"
        on_page = f"/Pg {own_page} 0 R" if own_page else ""
        role = self._spelt(tag, tag.details) if tag.details else _SPELLINGS.get(tag.role, tag.role)
        self._file.put(number, f"<</S/{role}/P {parent} 0 R{on_page}/K {content}{tag.entries}>>")
        return number

    def _spelt(self, tag: Tag, details: Details) -> str:
        spelt = tag.role + (f"/Lang{text_string(details.language)}" if details.language else "")
        if details.note:
            # Padded, since the tree of ids is sorted as text.
            name = f"(note{details.note:07})"
            self._notes.append(f"{name}{tag.number} 0 R")
            spelt += f"/ID{name}"
        cell = f"/Scope/{details.scope}" if details.scope else ""
        cell += f"/ColSpan {details.columns}" * (details.columns > 1)
        cell += f"/RowSpan {details.rows}" * (details.rows > 1)
        return f"{spelt}/A<</O/Table{cell}>>" if cell else spelt
