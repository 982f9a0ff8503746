"""Headers and footers: one text, or parts at the left, centre and right."""

from collections.abc import Sequence
from dataclasses import replace

from engross.documents import tree
from engross.documents.layout.frame import Frame
from engross.documents.layout.strips import Picture, Strip, stacked

_SIZE = 0.8
_GUTTER = 8.0
_TALLEST_IMAGE = 1 / 5
"""Of the page's height."""


def running_strips(content: tree.Text | tree.Parts, frame: Frame, align: tree.Align) -> list[Strip]:
    """A strip for each part, all of one height. `align` is for what has no parts."""
    if not isinstance(content, dict):
        return [stacked(_lines(content, frame, align))]
    if None in content:
        return [_part(content[None], frame, align)]
    whole = frame.width
    left, middle, right = (_width(content.get(side, ()), frame) for side in ("left", "center", "right"))
    if middle:
        middle = min(middle, max(whole / 3, whole - 2 * (max(left, right) + _GUTTER)))
        left = right = max((whole - middle) / 2 - _GUTTER, 0)
    else:
        left = min(left, max((whole - _GUTTER) / 2, whole - _GUTTER - right))
        right = max(whole - _GUTTER - left, 0)
    places = {"left": (0, left), "center": ((whole - middle) / 2, middle), "right": (whole - right, right)}
    parts = [
        _part(blocks, replace(frame, x=frame.x + places[side][0], width=places[side][1]), side)
        for side, blocks in content.items()
        if side and blocks
    ]
    height = max([part.height for part in parts], default=0)
    for part in parts:
        for mark in part.marks:
            mark.y += (height - part.height) / 2
    return [Strip(height, part.marks) for part in parts] or [Strip(0, [])]


def _lines(text: tree.Text, frame: Frame, align: tree.Align) -> list[Strip]:
    look = frame.look
    size = look.font_size * _SIZE
    return frame.lines(
        frame.composer.passage(text, size), size, look.line_height, look.muted_colour, align, None
    )


def _part(blocks: Sequence[tree.Block], frame: Frame, align: tree.Align) -> Strip:
    strips = []
    for block in blocks:
        if isinstance(block, tree.Paragraph):
            strips += _lines(block.text, frame, align)
        elif isinstance(block, tree.Image):
            bitmap, width = frame.bitmap(block.path), min(_width([block], frame), frame.width)
            height = width * bitmap.height / bitmap.width
            picture = Picture(frame.left_for(width, align), 0, width, height, bitmap, block.alt, None)
            strips.append(Strip(height, [picture]))
    return stacked(strips)


def _width(blocks: Sequence[tree.Block], frame: Frame) -> float:
    widths = [0.0]
    for block in blocks:
        if isinstance(block, tree.Paragraph):
            widths.append(frame.composer.passage(block.text, frame.look.font_size * _SIZE).width)
        elif isinstance(block, tree.Image):
            bitmap = frame.bitmap(block.path)
            most = frame.room * _TALLEST_IMAGE * bitmap.width / bitmap.height
            widths.append(min(block.width or bitmap.natural_width, most))
    return max(widths)
