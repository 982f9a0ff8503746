"""Errors as findings, each at the file and line that its message names."""

import re

from engross.documents import content
from engross.schemas.errors import EngrossError
from engross.schemas.templates import Finding

_FILE = r"body\.md|template\.toml|schema\.json|(?:samples|fonts|images)/[^:,\n]+?\.\w+(?![\w.])"
_PLACE = re.compile(rf"({_FILE}|[^:,\n]+\.(?i:md)(?=, line \d+$|$))(?:, line (\d+))?")
_LINE = re.compile(rf"({_FILE}|[^\s:,]+\.(?i:md)), line (\d+)")


def findings_of(error: EngrossError, sample: str | None = None, lead: str = "") -> list[Finding]:
    """`sample` is the file whose data met the error, and `lead` says how that data was changed."""
    findings = []
    for place, fault in error.problems or [("", error.summary)]:
        text = f"{place}: {fault}" if place else fault
        if at := _PLACE.fullmatch(place):
            text = f"{error.summary} The line {fault}." if error.code == "MissingGlyph" else fault
        else:
            at = _LINE.search(text) or (None if sample else _PLACE.search(f"{text} {error.summary}"))
            if error.code == "MissingGlyph":
                text = f"{text}. {error.summary}"
        file, line = at.groups() if at else (sample or content.MANIFEST, None)
        context = f"with {sample}{lead}: " if sample and (lead or file != sample) else ""
        findings.append(Finding(file=file, line=int(line) if line else None, message=context + text))
    return findings
