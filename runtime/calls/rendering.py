"""The calls that a rendering child answers. This module imports nothing of the service's."""

from collections.abc import Mapping
from functools import lru_cache

from engross import documents

_MAX_TEMPLATES = 512
_templates: dict[str, documents.Template] = {}
"""By version, the least recently used first."""


def warm_up() -> None:
    for name in ("Template", "render", "measure"):
        getattr(documents, name)


def check(files: Mapping[str, bytes]) -> str:
    """Run the static checks, and return the template's name."""
    return documents.Template(files).name


def render(
    version: str, files: Mapping[str, bytes] | None, data: bytes, watermark: str | None
) -> tuple[bytes, str] | None:
    """The PDF and the renderer build, or None if this child needs the version's files first."""
    template = _templates.pop(version, None)
    if template is None:
        if files is None:
            return None
        template = documents.Template({path: _shared(content) for path, content in files.items()})
    _templates[version] = template
    if len(_templates) > _MAX_TEMPLATES:
        del _templates[next(iter(_templates))]
    return documents.render(template, data, watermark=watermark), documents.renderer_build()


def measure(pdf: bytes) -> int:
    return documents.measure(pdf).page_count


@lru_cache(maxsize=256)
def _shared(content: bytes) -> bytes:
    """One copy of a font, however many templates pin it."""
    return content
