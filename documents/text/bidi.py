"""Writing direction, by the Unicode bidirectional algorithm. Odd levels run right to left."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from babel import Locale, UnknownLocaleError
from bidi import get_display

CONTROLS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
"""These set levels and are not drawn."""

PHRASE_END = re.compile("([-+] *|(?<! ) +$)")
"""Some PDF readers take these for left-to-right wherever they are, and turn the text on each side alone."""

NEWLINES = "\n\v\f\r\x85\u2028\u2029"

_OPENS_ISOLATE = ("LRI", "RLI", "FSI")
_RAISES_LEVEL = frozenset(("R", "AL", "AN", "RLE", "RLO", "RLI", "LRE", "LRO", "LRI", "FSI"))
_FAR_REACHING = re.compile("[\u202a-\u202e\u2066-\u2069]")
_LINE = re.compile(f"[^{NEWLINES}]+")
_LEVEL = re.compile(r"Level\(\s*(\d+)")
# Arabic, Hebrew or Latin letters with only spaces between them have the level of the first.
_ONE_LEVEL = re.compile(
    "".join(f"[{abc}](?:[{abc} ]*[{abc}])?|" for abc in ("\u0621-\u064a", "\u05d0-\u05ea", "A-Za-z")) + ".",
    re.DOTALL,
)


def isolated(value: str, rtl: bool) -> str:
    """A value that neither reorders the text around it nor is reordered by it.

    `rtl`: the template's language, or any of its wording, runs right to left.
    """
    if not rtl and (value.isascii() or is_one_way(value)):
        return value
    # An override or a stray end of isolate would reach beyond the value, and no isolate outlasts a line.
    return _LINE.sub("\u2068\\g<0>\u2069", _FAR_REACHING.sub("", value))


def starts_rtl(text: str, default: bool) -> bool:
    """The direction of the first letter outside any isolate."""
    depth = 0
    for kind in map(unicodedata.bidirectional, text):
        if kind in _OPENS_ISOLATE:
            depth += 1
        elif kind == "PDI":
            depth = max(depth - 1, 0)
        elif depth == 0 and kind in ("L", "R", "AL"):
            return kind != "L"
    return default


def stretches_of(line: str, rtl: bool) -> list[tuple[int, int]]:
    """Each stretch of one level, as that level and its count of characters."""
    if not rtl and is_one_way(line):
        return [(0, len(line))]
    parts = _ONE_LEVEL.findall(line)
    levels = levels_of("".join([part[0] for part in parts]), rtl)
    alike = groupby(zip(levels, parts, strict=True), itemgetter(0))
    return [(level, sum([len(part) for _, part in same])) for level, same in alike]


def levels_of(line: str, rtl: bool) -> list[int]:
    """python-bidi gives levels only in a report, one for each byte of UTF-8, so keep the line short."""
    report = str(get_display(line, base_dir="R" if rtl else "L", debug=True))
    by_byte = _LEVEL.findall(report, report.rindex("levels: ["))
    return [int(by_byte[index]) for index, byte in enumerate(line.encode()) if byte & 0xC0 != 0x80]


def is_one_way(text: str) -> bool:
    """Whether all of it runs left to right."""
    return _RAISES_LEVEL.isdisjoint(map(unicodedata.bidirectional, set(text)))


def visual_order(levels: Sequence[int]) -> list[int]:
    """The indexes of a line's runs from left to right (rule L2)."""
    order = list(range(len(levels)))
    for level in range(max(levels, default=0), 0, -1):
        start = 0
        for end in range(len(order) + 1):
            if end == len(order) or levels[order[end]] < level:
                order[start:end] = reversed(order[start:end])
                start = end + 1
    return order


@lru_cache(maxsize=64)
def is_written_rtl(language: str) -> bool:
    try:
        return Locale.parse(language, sep="-").text_direction == "rtl"
    except ValueError, UnknownLocaleError:
        return False
