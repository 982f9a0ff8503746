"""The calls that a rendering child answers. This module imports nothing of the service's."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from engross import documents

Checks = Literal["all", "template", "none"]
"""What a render holds to this release's rules. A job's data was judged when it was admitted, and a
contract that is rendered again must come out as it did."""

_MAX_TEMPLATES = 512
_templates: dict[str, documents.Template] = {}
"""By version, the least recently used first."""


def warm_up() -> None:
    for name in ("Template", "render", "measure"):
        getattr(documents, name)


def name_of(files: Mapping[str, bytes]) -> str:
    return documents.Template(files, strict=False).name


def render(
    version: str, files: Mapping[str, bytes] | None, data: bytes, watermark: str | None, checks: Checks
) -> tuple[bytes, str] | None:
    """The PDF and the renderer build, or None if this child needs the version's files first."""
    template = loaded(version, files)
    if template is None:
        return None
    if checks != "none":
        template.refuse_mistakes()
    pdf = documents.render(template, data, watermark=watermark, strict=checks == "all")
    return pdf, documents.renderer_build()


def loaded(version: str, files: Mapping[str, bytes] | None) -> documents.Template | None:
    template = _templates.pop(version, None)
    if template is None:
        if files is None:
            return None
        template = documents.Template(
            {path: _shared(content) for path, content in files.items()}, strict=False
        )
    _templates[version] = template
    if len(_templates) > _MAX_TEMPLATES:
        del _templates[next(iter(_templates))]
    return template


def build() -> str:
    return documents.renderer_build()


def measure(pdf: bytes) -> int:
    return documents.measure(pdf).page_count


@lru_cache(maxsize=256)
def _shared(content: bytes) -> bytes:
    """One copy of a font, however many templates pin it."""
    return content
