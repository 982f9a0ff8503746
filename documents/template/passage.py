"""A region's lines as Markdown. A line that holds only logic is lifted out and kept beside it."""

import re
import textwrap
from collections import deque
from dataclasses import dataclass, field, replace
from itertools import groupby

from engross.documents.template.faults import Mistake
from engross.documents.template.outline import MARKER, REGION_MARKER, SWITCH_MARKER, Region, SourceLine

_BLOCK_MARKUP = re.compile(rf"\s*(#{{1,6}}\s|[-*+]\s|\d{{1,9}}[.)]\s|[|>]|!\[|---|{REGION_MARKER.pattern})")
_ITEM_MARKER = re.compile(r"(?:[-*+]|\d{1,9}[.)]) {1,4}")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t>|:-]+")


@dataclass
class Passage:
    lines: list[SourceLine] = field(default_factory=list)
    logic: deque[tuple[int, int | None]] = field(default_factory=deque)
    """Each lifted marker after the index of the line that it precedes. None stands for a blank line."""
    lifted: set[int] = field(default_factory=set)
    """The lines that are blank only because their logic was lifted."""

    @property
    def markdown(self) -> str:
        return textwrap.dedent("\n".join(line.text for line in self.lines))


def passage_of(region: Region) -> Passage:
    if region.tag.name in ("table", "row"):  # These hold only tags, which may be indented in any way.
        region = replace(region, lines=[SourceLine(line.text.lstrip(), line.number) for line in region.lines])
    alone = _block_logic(region)
    lines = [part for line in region.lines for part in _split(line, alone)]
    runs = [(is_logic, list(run)) for is_logic, run in groupby(lines, _is_logic)]
    passage = Passage()
    in_table = False
    for index, (is_logic, run) in enumerate(runs):
        if is_logic:
            _lift(run, runs[index + 1][1] if index + 1 < len(runs) else [], in_table, passage)
            continue
        for line in run:
            if is_blank := _is_blank(line.text):
                passage.logic.append((len(passage.lines), None))
            in_table = not is_blank and (in_table or bool(_TABLE_RULE.fullmatch(line.text)))
            passage.lines.append(line)
    return passage


def _lift(logic: list[SourceLine], below: list[SourceLine], in_table: bool, passage: Passage) -> None:
    """Between rows the logic leaves no line. Elsewhere it leaves a blank one, so that one branch is
    never read as the continuation of another; the builder joins the lines that do meet."""
    at = len(passage.lines)
    passage.logic += [(at, int(number)) for line in logic for number in MARKER.findall(line.text)]
    starts_table = len(below) > 1 and _TABLE_RULE.fullmatch(below[1].text)
    if in_table and below and "|" in below[0].text and not starts_table:
        return
    quoted = min(
        (_margin(line.text).rstrip() for line in passage.lines[-1:] + below[:1]), key=len, default=""
    )
    passage.lifted.add(at)
    passage.lines.append(SourceLine(quoted if at and below else "", logic[0].number))


def _block_logic(region: Region) -> set[int]:
    """The tags that share a line with markup, but enclose whole lines or blocks."""
    places = {}
    for index, line in enumerate(region.lines):
        text = SWITCH_MARKER.sub("", line.text)
        start, end, removed = len(_margin(text)), len(text.rstrip()), 0
        for marker in SWITCH_MARKER.finditer(line.text):
            at = marker.start() - removed
            removed += len(marker[0])
            opens_block = at <= start and bool(_BLOCK_MARKUP.match(text, at))
            places[int(marker[1])] = (index, at <= start or at >= end, opens_block)
    alone = set()
    for markers in region.constructs:
        first_line, first_at_edge, opens_block = places[markers[0]]
        last_line, last_at_edge, _ = places[markers[-1]]
        if last_at_edge and (opens_block or (first_at_edge and first_line < last_line)):
            alone.update(markers)
    return alone


def _split(line: SourceLine, alone: set[int]) -> list[SourceLine]:
    """Give block logic a line of its own, and each region a paragraph."""
    margin, start = _margin(line.text), 0
    texts = []
    for marker in MARKER.finditer(line.text):
        is_region = REGION_MARKER.fullmatch(marker[0])
        if is_region and line.text.startswith("|", len(margin)):
            raise Mistake(
                "a cell between bars holds only text; for blocks, use {% table %} or {% columns %}",
                line.number,
            )
        if is_region and not start and _ITEM_MARKER.fullmatch(line.text, len(margin), marker.start()):
            # The region is the item's first block, and whatever follows it on the line is in the item too.
            margin, start = margin.ljust(marker.start()), marker.end()
            texts += [line.text[:start], margin]
        elif is_region or int(marker[1]) in alone:
            texts += _unless_blank(margin if start else "", line.text[start : marker.start()])
            texts += [margin, margin + marker[0], margin] if is_region else [marker[0]]
            start = marker.end()
    if not texts:
        return [line]
    return [SourceLine(text, line.number) for text in texts + _unless_blank(margin, line.text[start:])]


def _unless_blank(margin: str, text: str) -> list[str]:
    return [] if _is_blank(text) else [margin + text]


def _is_logic(line: SourceLine) -> bool:
    rest, count = SWITCH_MARKER.subn("", line.text)
    return bool(count) and _is_blank(rest)


def _is_blank(text: str) -> bool:
    return not text.strip(" \t>")


def _margin(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t>"))]
