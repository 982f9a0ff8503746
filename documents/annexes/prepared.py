"""An annex as a version stores it: a picture of each page, and the words that lie on it.

The file is one line of JSON, and then the pictures, each as a PDF stream holds it.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Word(NamedTuple):
    """In points, with y upwards as in PDF."""

    text: str
    """In the order in which its characters lie along the baseline."""
    x: float
    y: float
    cos: float
    sin: float
    """The direction of the baseline."""
    length: float
    size: float


class Passage(NamedTuple):
    text: str
    """In reading order."""
    words: Sequence[Word]


class Picture(NamedTuple):
    width: int
    height: int
    is_grey: bool
    is_jpeg: bool
    content: bytes
    """A JPEG file, or deflated samples of 8 bits."""


@dataclass(frozen=True, slots=True, eq=False)
class AnnexPage:
    size: tuple[float, float]
    picture: Picture
    passages: Sequence[Passage]


def pack(pages: Sequence[AnnexPage]) -> bytes:
    index = [[page.size, page.picture[:-1], len(page.picture.content), page.passages] for page in pages]
    line = json.dumps(index, ensure_ascii=False, separators=(",", ":")).encode()
    return b"".join([line, b"\n", *(page.picture.content for page in pages)])


def unpack(packed: bytes) -> list[AnnexPage]:
    """Raises `ValueError` or `TypeError` for a file that `pack` did not make."""
    end = packed.index(b"\n") + 1
    pages = []
    for (width, height), (across, down, is_grey, is_jpeg), length, passages in json.loads(packed[:end]):
        start, end = end, end + length
        picture = Picture(across, down, is_grey, is_jpeg, packed[start:end])
        texts = [Passage(text, [Word(*word) for word in words]) for text, words in passages]
        pages.append(AnnexPage((width, height), picture, texts))
    if end != len(packed):
        raise ValueError("the pictures are not of the listed length")
    return pages
