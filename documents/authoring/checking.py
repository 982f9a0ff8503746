"""Finding a template's mistakes before a family does."""

import re
from collections.abc import Iterator

from engross.documents import content
from engross.documents.authoring.findings import findings_of
from engross.documents.authoring.stretching import Stretcher
from engross.documents.authoring.uses import EACH, Path, spelled, uses_in
from engross.documents.data_schema import Shape
from engross.documents.measuring import measure
from engross.documents.rendering import render
from engross.documents.template import Template
from engross.documents.template.faults import invalid, suggestion
from engross.documents.template.manifest import line_of, read_manifest
from engross.schemas.errors import EngrossError, InvalidTemplate
from engross.schemas.templates import Files, Finding, Report

_MAX_STRETCHED = 5
"""Samples, the smallest first."""
_NO_SAMPLE = ("samples", "has no sample; add example data as samples/NAME.json")


def check(files: Files, *, stretch: bool = True) -> Report:
    """Raises for a template that does not load. Any other mistake is a finding."""
    template = Template(files)
    findings = list(_undeclared_fields(template))
    if not template.samples:
        findings.append(Finding(file=_NO_SAMPLE[0], message=_NO_SAMPLE[1]))
    page_counts, faults = _try_samples(template)
    if stretch:
        faults += _try_extremes(template, list(page_counts))
    # A field that is misspelt fails every sample too, and one fault is often met by many.
    explained = {finding.place for finding in findings}
    for fault in faults:
        key = fault.place if fault.line else re.sub(r"^with .*?: ", "", fault.message)
        if key not in explained:
            explained.add(key)
            findings.append(fault)
    return Report(findings=findings, page_counts=page_counts)


def prove_samples(files: Files) -> None:
    """Refuse a version unless it has samples, and each makes a document that could be signed."""
    _, faults = _try_samples(with_samples(files))
    if faults:
        problems = [(fault.place, fault.message) for fault in faults]
        raise InvalidTemplate("The version fails on its own samples. Correct it and commit again:", problems)


def with_samples(files: Files) -> Template:
    template = Template(files)
    if not template.samples:
        raise invalid(_NO_SAMPLE)
    return template


def _try_samples(template: Template) -> tuple[dict[str, int], list[Finding]]:
    page_counts, faults = {}, []
    for name, data in template.samples.items():
        try:
            page_counts[name] = measure(render(template, data)).page_count
        except EngrossError as error:
            faults += findings_of(error, f"samples/{name}.json")
    return page_counts, faults


def _try_extremes(template: Template, samples: list[str]) -> Iterator[Finding]:
    stretcher = Stretcher(template.schema, [template.samples[name] for name in samples])
    for name in sorted(samples, key=lambda name: len(str(template.samples[name])))[:_MAX_STRETCHED]:
        for change, data in stretcher.extremes(template.samples[name]):
            try:
                measure(render(template, data))
            except EngrossError as error:
                yield from findings_of(error, f"samples/{name}.json", f" and {change}")
    for path in stretcher.untried:
        message = f'{spelled(path)} was not tried; put it in a sample, or give it "examples"'
        yield Finding(file=content.SCHEMA, message=message, severity="warning")


def _undeclared_fields(template: Template) -> Iterator[Finding]:
    settings = template.files[content.MANIFEST].decode()
    page = read_manifest(settings, template.files).page
    sources = [(content.BODY, 1, uses_in(template.files[content.BODY].decode()))]
    for key, source in (("header", page.header), ("footer", page.footer)):
        sources.append((content.MANIFEST, line_of(key, settings) or 1, uses_in(source, ("page", "pages"))))
    for file, first_line, uses in sources:
        faults = ((use.line, _lacking(template.schema.shape, use.path)) for use in uses)
        for line, fault in dict.fromkeys(faults):
            if fault:
                yield Finding(file=file, line=first_line + line - 1, message=fault)


def _lacking(shape: Shape, path: Path) -> str | None:
    for depth, step in enumerate(path, 1):
        if step == EACH:
            if "array" not in shape.types or shape.items[0]:
                return None  # The keys of an object, the letters of a text, or items that differ by place.
            shape = shape.items[1]
        elif (inner := shape.field(step)).parts or step in shape.properties:
            shape = inner
        else:
            hint = suggestion(step, shape.properties) or "; declare it there, or correct the name"
            return f"{spelled(path[:depth])} is not a field in {content.SCHEMA}{hint}"
    return None
