"""A word across the page. It is drawn as outlines, so that it is never taken for overlapping text."""

import math

from fontTools.pens.basePen import BasePen
from fontTools.pens.transformPen import TransformPen

from engross.documents.text.fonts import EM
from engross.documents.text.lines import Line

RESOURCES = "/ExtGState<</Faint<</ca 0.1>>>>"

_Point = tuple[float, float]


class _PathPen(BasePen):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.path: list[str] = []

    def _add(self, operator: str, *points: _Point) -> None:
        self.path.append("".join(f"{x:.2f} {y:.2f} " for x, y in points) + operator)

    def _moveTo(self, point: _Point) -> None:  # noqa: N802
        self._add("m", point)

    def _lineTo(self, point: _Point) -> None:  # noqa: N802
        self._add("l", point)

    def _curveToOne(self, *points: _Point) -> None:  # noqa: N802
        self._add("c", *points)


def watermark_operators(line: Line, page_size: tuple[float, float]) -> str:
    """Draws the line faintly along the page's diagonal."""
    pen = _PathPen()
    x = -line.width / 2
    size = line.runs[0].size
    for run in line.left_to_right():
        unit = run.size / EM
        for glyph in reversed(run.glyphs) if run.level % 2 else run.glyphs:
            for part, across, up in glyph.shape.drawing:
                placement = (unit, 0, 0, unit, x + across * unit, up * unit - size * 0.35)
                run.font.trace(part, TransformPen(pen, placement))
            x += glyph.advance * unit

    width, height = page_size
    diagonal = math.sqrt(width * width + height * height)
    scale = min(0.6 * diagonal / line.width, 0.25 * min(page_size) / size)
    cos, sin = scale * width / diagonal, scale * height / diagonal
    return (
        "/Artifact<</Type/Pagination/Subtype/Watermark>>BDC q/Faint gs 0 0 0 rg "
        f"{cos:.4f} {sin:.4f} {-sin:.4f} {cos:.4f} {width / 2:.2f} {height / 2:.2f} cm\n"
        + "\n".join(pen.path)
        + "\nf Q EMC\n"
    )
