"""A word across the page. It is drawn as outlines, so that it is never taken for overlapping text."""

import math

from engross.documents.pdf.outlines import outlines
from engross.documents.text.lines import Line

RESOURCES = "/ExtGState<</Faint<</ca 0.08>>>>"


def watermark_operators(line: Line, page_size: tuple[float, float]) -> str:
    """Draws the line faintly along the page's diagonal."""
    width, height = page_size
    size = line.runs[0].size
    diagonal = math.sqrt(width * width + height * height)
    scale = min(0.55 * diagonal / line.width, 0.25 * min(page_size) / size)
    cos, sin = scale * width / diagonal, scale * height / diagonal
    return (
        "/Artifact<</Type/Pagination/Subtype/Watermark>>BDC q/Faint gs 0 0 0 rg "
        f"{cos:.4f} {sin:.4f} {-sin:.4f} {cos:.4f} {width / 2:.2f} {height / 2:.2f} cm\n"
        f"{outlines(line, -line.width / 2, -size * 0.35)}f Q EMC\n"
    )
