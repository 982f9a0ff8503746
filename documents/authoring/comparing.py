"""What differs between two versions: files, wording, the data that they accept, and their pages."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from engross.documents import content
from engross.documents.authoring.compatibility import refusals
from engross.documents.authoring.pictures import Printed, of_changes
from engross.documents.measuring import measure
from engross.documents.rendering import render
from engross.documents.template import Template
from engross.documents.template.annexes import pages_of
from engross.schemas.errors import EngrossError
from engross.schemas.templates import Diff, FileChange, Files, MarkedPage, Piece, SampleChange, Side, Wording

_WORD = re.compile(r"\s+|\w+(?:[.,'’]\w+)*|.")


def compare(old_files: Files, new_files: Files, *, pictures: bool = True) -> Diff:
    old, new = Template(old_files, strict=False), Template(new_files, strict=False)
    samples, pages = [], list[MarkedPage]()
    for name in sorted({*old.samples, *new.samples}):
        change, printed = _sample(name, {"old": old, "new": new})
        samples.append(change)
        if pictures and len(printed) == 2:
            pages += of_changes(name, *printed)
    return Diff(
        old=f"{old.name}@{old.version}",
        new=f"{new.name}@{new.version}",
        files=list(_files(old.files, new.files)),
        wording=[
            passage
            for file in dict.fromkeys([*new.wording.paths, *old.wording.paths, content.MANIFEST])
            for passage in wording(file, *(each.files.get(file, b"").decode() for each in (old, new)))
        ]
        + [
            passage
            for file in dict.fromkeys(path for each in (new, old) for path, *_ in each.wording.annexes)
            for passage in wording(file, _text_of_annex(old, file), _text_of_annex(new, file))
        ],
        refusals=refusals(old.schema, new.schema, old.samples),
        samples=samples,
        pictures=pages,
    )


def wording(file: str, old: str, new: str) -> Iterator[Wording]:
    before, after = old.split("\n"), new.split("\n")
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        was, now = "\n".join(before[start:end]), "\n".join(after[new_start:new_end])
        if change != "equal" and was.split() != now.split():  # Not merely wrapped anew.
            yield Wording(
                file=file, old_line=start + 1, new_line=new_start + 1, pieces=list(_pieces(was, now))
            )


def _text_of_annex(template: Template, path: str) -> str:
    pages = pages_of(path, template.files) if path in template.files else []
    return "\n".join(passage.text for page in pages for passage in page.passages)


def _pieces(old: str, new: str) -> Iterator[Piece]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    # A space alone is no match, so that a rewritten phrase stays in one piece.
    matcher = SequenceMatcher(str.isspace, before, after)
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        if end > start:
            yield Piece(change="same" if change == "equal" else "removed", text="".join(before[start:end]))
        if change != "equal" and new_end > new_start:
            yield Piece(change="added", text="".join(after[new_start:new_end]))


def _files(old: Files, new: Files) -> Iterator[FileChange]:
    for path in sorted({*old, *new}):
        if old.get(path) != new.get(path) and not content.is_derived(path):
            yield FileChange(
                path=path, change="added" if path not in old else "changed" if path in new else "removed"
            )


def _sample(name: str, sides: dict[Side, Template]) -> tuple[SampleChange, list[Printed]]:
    counts, printed, errors = {}, [], []
    for side, template in sides.items():
        if name in template.samples:
            try:
                printed.append(Printed(template, render(template, template.samples[name], strict=False)))
                counts[side] = measure(printed[-1].pdf).page_count
            except EngrossError as error:
                errors.append(f"The {side} version fails with {error.code}: {error}")
    failure = "\n".join(errors) or None
    return SampleChange(
        name=name, old_pages=counts.get("old"), new_pages=counts.get("new"), error=failure
    ), printed
