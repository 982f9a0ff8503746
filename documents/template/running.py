"""The headers and footers of template.toml, compiled."""

import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from functools import partial

from engross.documents import tree
from engross.documents.content import MANIFEST
from engross.documents.template.faults import place
from engross.documents.template.filters import Function
from engross.documents.template.manifest import Page, line_of
from engross.documents.template.markup import write_words
from engross.documents.template.program import Program
from engross.documents.template.uses import PAGE_NAMES, RUNNING
from engross.documents.template.work import Meter
from engross.schemas.data import Data


class RunningTexts:
    def __init__(
        self,
        page: Page,
        settings: str,
        files: Mapping[str, bytes],
        filters: dict[str, Function],
        fields: Collection[str],
    ) -> None:
        """`settings` is the text of template.toml."""
        write = partial(write_words, files=files)
        self._programs: dict[str, dict[tree.Align | None, Program]] = {
            key: {
                side: Program(
                    partial(_place, _line(key, side, settings)), text, write, filters, fields, PAGE_NAMES
                )
                for side, text in parts.items()
            }
            for key in RUNNING
            if (parts := getattr(page, key)) is not None
        }

    def __iter__(self) -> Iterator[Program]:
        return (program for parts in self._programs.values() for program in parts.values())

    def bound(self, key: str, data: Data, meter: Meter, rtl: bool) -> tree.Running | None:
        """The `header` or `footer` of one document."""
        usual = self._programs[key]
        first = self._programs.get(f"first_{key}", usual)
        if not (usual or first):
            return None

        def parts(page: int, pages: int) -> tree.Parts:
            names = {**data, "page": Decimal(page), "pages": Decimal(pages)}
            programs = first if page == 1 else usual
            return {side: program.run(names, meter, rtl) for side, program in programs.items()}

        return parts


def _line(key: str, side: str | None, settings: str) -> int:
    table = re.search(rf"^[ \t\[]*(page\.)?{key}\b", settings, re.MULTILINE)
    if not (side and table):
        return line_of(key, settings) or 1
    rest = settings[table.start() :].replace("centre", "center")
    is_inline = "{" in rest.partition("\n")[0].partition('"')[0]
    return settings.count("\n", 0, table.start()) + (1 if is_inline else line_of(side, rest) or 1)


def _place(first_line: int, line: int | None) -> str:
    return place(MANIFEST, line and line + first_line - 1)
