"""From a version's files and data to blocks of plain text.

Loading: `syntax` has Jinja parse the logic; `outline` puts a marker in the Markdown for each tag and
value; `markup` has markdown-it read that once, and writes the calls that build it back between the
tags; `sandbox` compiles the result. Rendering runs those calls against a `builder.Builder`, so data
never meets a parser.
"""

from typing import TYPE_CHECKING

from engross.documents.lazy import loader

if TYPE_CHECKING:
    from engross.documents.template.loading import Template

__all__ = ["Template"]

# Admission reads a template's `uses`, and must load no PDF library for it.
__getattr__ = loader(__name__, Template="loading")
