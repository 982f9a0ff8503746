"""Text as a drawing, for where it should need no font or not count as text."""

from fontTools.pens.basePen import BasePen
from fontTools.pens.transformPen import TransformPen

from engross.documents.text.fonts import EM
from engross.documents.text.lines import Line

_Point = tuple[float, float]


class _PathPen(BasePen):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.path: list[str] = []

    def _add(self, operator: str, *points: _Point) -> None:
        self.path.append("".join(f"{x:.2f} {y:.2f} " for x, y in points) + operator + "\n")

    def _moveTo(self, point: _Point) -> None:  # noqa: N802
        self._add("m", point)

    def _lineTo(self, point: _Point) -> None:  # noqa: N802
        self._add("l", point)

    def _curveToOne(self, *points: _Point) -> None:  # noqa: N802
        self._add("c", *points)


def outlines(line: Line, x: float, y: float) -> str:
    """The path of a line whose baseline starts at this point. `f` fills it."""
    pen = _PathPen()
    for left, run in line.placed(x):
        unit = run.size / EM
        for glyph in run.left_to_right():
            for part, across, up in glyph.shape.drawing:
                run.font.trace(
                    part, TransformPen(pen, (unit, 0, 0, unit, left + across * unit, y + up * unit))
                )
            left += glyph.advance * unit
    return "".join(pen.path)
