"""From a version's files and data to blocks of plain text.

Loading: `syntax` has Jinja parse the logic; `outline` puts a marker in the Markdown for each tag and
value; `markup` has markdown-it read that once, and writes the calls that build it back between the
tags; `sandbox` compiles the result. Rendering runs those calls against a `builder.Builder`, so data
never meets a parser.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engross.documents.template.loading import Template
else:  # Admission reads a template's `uses`, and must load no PDF library for it.
    import lazy_loader

    __getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"loading": ["Template"]})

__all__ = ["Template"]
