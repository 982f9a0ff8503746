"""Finding a template's mistakes before a family does. Every way in for a template comes through here."""

import re
from collections.abc import Iterator

from engross import documents
from engross.documents import content
from engross.documents.authoring.extremes import ExtremeSamples
from engross.documents.authoring.findings import findings_of
from engross.documents.data_schema import MAX_PROBLEMS
from engross.documents.template import Template
from engross.documents.template.annexes import pages_of
from engross.documents.template.faults import invalid, place
from engross.documents.template.uses import spelled
from engross.schemas.data import Data
from engross.schemas.errors import EngrossError, InvalidRequest, InvalidTemplate
from engross.schemas.templates import Depth, Files, Finding, Report

_MAX_MADE_EXTREME = 5
"""Samples, the smallest first."""
_NO_SAMPLE = ("samples", "has no sample; add example data as samples/NAME.json")


def check(files: Files, *, extremes: bool = True) -> Report:
    """Raises for a template that does not load. Any other mistake is a finding.

    The logic always runs on the samples' extremes. With `extremes` their pages are drawn too.
    """
    return _report(Template(files, strict=False), draw_samples=True, draw_extremes=extremes)


def require_sound(files: Files, depth: Depth) -> Template:
    """Refuse a template for any error that `check` finds down to this depth."""
    template, draw = Template(files, strict=False), depth == "pages"
    if depth == "wording":
        findings = list(_in_wording(template))
    else:
        findings = _report(template, draw_samples=draw, draw_extremes=draw).findings
    if errors := [(place(f.file, f.line), f.message) for f in findings if f.severity == "error"]:
        raise invalid(*errors[:MAX_PROBLEMS])
    return template


def with_samples(files: Files) -> Template:
    template = Template(files, strict=False)
    if not template.samples:
        raise invalid(_NO_SAMPLE)
    return template


def _report(template: Template, *, draw_samples: bool, draw_extremes: bool) -> Report:
    findings = list(_in_wording(template))
    if draw_samples and not template.samples:
        findings.append(Finding(file=_NO_SAMPLE[0], message=_NO_SAMPLE[1]))
    page_counts, faults = {}, []
    for name, data in template.samples.items():
        try:
            template.schema.admit(data)
            page_counts[name] = _try(template, data, draw_samples)
        except EngrossError as error:
            faults += findings_of(error, f"samples/{name}.json")
    faults += _try_extremes(template, list(page_counts), draw_extremes)
    # A field that is misspelt fails every sample too, and one fault is often met by many.
    explained = {finding.place for finding in findings if finding.severity == "error"}
    for fault in sorted(faults, key=lambda fault: fault.severity != "error"):
        key = fault.place if fault.line else re.sub(r"^with .*?: ", "", fault.message)
        if key not in explained:
            explained.add(key)
            findings.append(fault)
    return Report(findings=findings, page_counts=page_counts)


def _in_wording(template: Template) -> Iterator[Finding]:
    undeclared = {(where, each.fault): each.kind for where, each in template.undeclared()}
    for problem in dict.fromkeys([*template.mistakes, *undeclared]):
        [finding] = findings_of(InvalidTemplate("", [problem]))
        yield _as_warning(finding) if undeclared.get(problem) == "open" else finding
    for path, file, line in dict.fromkeys(template.wording.annexes):
        pages = enumerate(pages_of(path, template.files), 1)
        if bare := ", ".join(str(number) for number, page in pages if not page.passages):
            message = f"{path} has no text to search on page {bare}; if it is a scan, run OCR on it first"
            yield Finding(file=file, line=line, message=message, severity="warning")


def _try(template: Template, data: Data, draw: bool) -> int:
    """The count of pages, if they are drawn."""
    if draw:
        return documents.measure(documents.render(template, data, strict=False)).page_count
    document = template.document(template.schema.apply(data))
    for running in filter(None, (document.header, document.footer)):
        for page, pages in ((1, 1), (1, 2), (2, 2)):
            running(page, pages)
    return 0


def _try_extremes(template: Template, samples: list[str], draw: bool) -> Iterator[Finding]:
    extreme_samples = ExtremeSamples(template.schema, [template.samples[name] for name in samples])
    for name in sorted(samples, key=lambda name: len(str(template.samples[name])))[:_MAX_MADE_EXTREME]:
        for change, data, is_invented in extreme_samples.extremes(template.samples[name]):
            try:
                _try(template, data, draw)
            except EngrossError as error:
                findings = findings_of(error, f"samples/{name}.json", f" and {change}")
                # A made-up text is rightly refused where a loose schema means an amount or a date.
                is_fair = is_invented and isinstance(error, InvalidRequest)
                yield from map(_as_warning, findings) if is_fair else findings
    for path in extreme_samples.untried:
        message = f'{spelled(path)} was not tried; put it in a sample, or give it "examples"'
        yield Finding(file=content.SCHEMA, message=message, severity="warning")


def _as_warning(finding: Finding) -> Finding:
    return finding.model_copy(update={"severity": "warning"})
