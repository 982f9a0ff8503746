"""From the runs of a paragraph as they are drawn, back to its text as it is read."""

import re
import unicodedata
from dataclasses import replace
from itertools import groupby, pairwise
from operator import attrgetter

from engross.documents.reading.content import Run
from engross.documents.text.bidi import PHRASE_END, is_one_way

_Line = list[Run]

_SOFT_HYPHEN = "\xad"
"""Drawn where a word was divided, and no part of the wording."""
_SPLIT_WORD = re.compile(r"[^\s/][-‐–—/]")
"""The end of a line that was wrapped inside a word, and not after a price such as `500/-`."""
_FULL_LINE = 300.0
"""In points. A line this long that ends without a space was more likely wrapped than ended."""


def in_reading_order(runs: list[Run], rtl: bool) -> list[Run]:
    """`rtl` is the document's direction. A line break that the author made becomes a newline."""
    lines = [list(line) for _, line in groupby(runs, attrgetter("line"))]
    if not any(run.level for run in runs) and (rtl or not is_one_way("".join([run.text for run in runs]))):
        _infer_levels(lines, rtl)
    lines = [_unturned(line) for line in lines]
    widest = max(map(_width, lines), default=0)
    read = lines[0].copy() if lines else []
    for above, below in pairwise(lines):
        if read[-1].text.endswith(_SOFT_HYPHEN):
            read[-1] = replace(read[-1], text=read[-1].text[:-1])
        elif joint := _joint(above, below, widest):
            last, first = above[-1], below[0]
            link = last.link if last.link == first.link else None
            styles = last.styles if last.styles == first.styles else ()
            read.append(
                replace(last, text=joint, level=min(last.level, first.level), link=link, styles=styles)
            )
        read += below
    return read


def _unturned(line: _Line) -> _Line:
    """Undoes `Line.placed` and `Run.left_to_right`."""
    runs = [replace(run, text=run.text[::-1]) if run.level % 2 else run for run in line]
    phrases = groupby(runs, lambda run: run.level % 2 and not PHRASE_END.fullmatch(run.text))
    return [run for is_turned, phrase in phrases for run in (list(phrase)[::-1] if is_turned else phrase)]


def _width(line: _Line) -> float:
    return sum([run.width for run in line])


def _joint(above: _Line, below: _Line, widest: float) -> str:
    """What stood between two lines. A wrapped line keeps its last space only if it runs one way."""
    ending, opening = ("".join([run.text for run in line]) for line in (above, below))
    if ending.endswith(" "):
        return ""
    # By the count of its characters, and so only roughly.
    next_word = _width(below) * (len(opening.partition(" ")[0]) + 1) / (len(opening) + 1)
    if _width(above) + 1.5 * next_word < widest:
        return "\n"
    is_full = _width(above) > _FULL_LINE
    if is_full and (_SPLIT_WORD.fullmatch(ending[-2:]) or unicodedata.east_asian_width(ending[-1]) in "WF"):
        return ""
    return " " if is_full or any(run.level for run in (*above, *below)) else "\n"


def _infer_levels(lines: list[_Line], rtl: bool) -> None:
    """For a file of release 0.1.0, from the characters and from where each run lies."""
    assign = _levels_right_to_left if lines and _runs_right_to_left(lines, rtl) else _levels_left_to_right
    for line in lines:
        assign(line)


def _runs_right_to_left(lines: list[_Line], rtl: bool) -> bool:
    for line in lines:
        # Where the two kinds of letters meet, the one that is read first is drawn first.
        lettered = [run for run in line if _side(run) in "LR"]
        for one, other in pairwise(lettered):
            if _side(one) != _side(other):
                return other.x < one.x
    sides = [side for line in lines for side in map(_side, line) if side in "LR"]
    if "R" in sides:
        return sides[0] == "R"
    return rtl and (not sides or any(line[0].x > min(run.x for run in line) for line in lines))


def _side(run: Run) -> str:
    """R or L for letters, D for digits, and N for what takes the direction of its surroundings."""
    kinds = set(map(unicodedata.bidirectional, run.text))
    return "R" if kinds & {"R", "AL"} else "L" if "L" in kinds else "D" if kinds & {"EN", "AN"} else "N"


def _neighbours(line: _Line) -> list[tuple[Run | None, Run, Run | None]]:
    return list(zip([None, *line], line, [*line[1:], None], strict=False))


def _levels_right_to_left(line: _Line) -> None:
    for before, run, after in _neighbours(line):
        side = _side(run)
        if side == "N" and before and after and before.x <= run.x <= after.x:
            side = "L" if {_side(before), _side(after)} <= {"L", "D"} else "R"
        run.level = 2 if side in "LD" else 1


def _levels_left_to_right(line: _Line) -> None:
    """Runs that are drawn out of turn lie within right-to-left text."""
    places = sorted(range(len(line)), key=lambda index: line[index].x)
    reach = -1
    for index, (place, (before, run, after)) in enumerate(zip(places, _neighbours(line), strict=True)):
        is_within = reach >= index or place != index
        reach = max(reach, place)
        side = _side(run)
        if side == "N" and not is_within:
            is_within = all(each and _side(each) == "R" for each in (before, after))
        run.level = 1 if side == "R" else 0 if not is_within else 1 if side == "N" else 2
