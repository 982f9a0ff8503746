"""The tags that enclose a part of the document: a table, a row, a cell, a language and a landscape.

Each function writes the calls that open its part, has `inner` write what the tag encloses, and closes it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import get_args

from engross.documents import tree
from engross.documents.template import arguments, languages
from engross.documents.template.builder import Builder
from engross.documents.template.faults import Mistake
from engross.documents.template.manifest import colour_of
from engross.documents.template.nesting import Container
from engross.documents.template.place import Place
from engross.documents.template.script import Script
from engross.documents.template.syntax import Tag

Inner = Callable[[Place], None]

HOLDS = {"table": "row", "row": "cell"}


def table(tag: Tag, place: Place, script: Script, inner: Inner) -> None:
    if not tag.args:
        raise Mistake("table needs each column's share of the width, as in {% table 1, 3 %}", tag.line)
    [borders] = arguments.options(tag, "borders")
    place = replace(place.inside(Container("table"), tag.line), is_header=False)
    widths = arguments.widths(tag, len(tag.args))
    script.write(Builder.grid, place.within, widths, arguments.written(borders, _borders, "borders", tag))
    inner(place)
    script.write(Builder.end_grid, tag.line)


def row(tag: Tag, place: Place, script: Script, inner: Inner) -> None:
    _expect_inside("table", tag, place)
    [header] = arguments.options(tag, "header")
    is_header = arguments.written(header, arguments.flag, "header", tag)
    place = replace(place.inside(Container("row"), tag.line), is_header=is_header)
    script.write(Builder.grid_row, place.within, is_header)
    inner(place)
    script.write(Builder.end_grid_row, tag.line)


def cell(tag: Tag, place: Place, script: Script, inner: Inner) -> None:
    _expect_inside("row", tag, place)
    columns, rows, header, shade, align = arguments.options(
        tag, "columns", "rows", "header", "shade", "align"
    )
    is_header = arguments.written(header, arguments.flag, "header", tag) if header else place.is_header
    colour = arguments.written(shade, _shade, "shade", tag) if shade else is_header
    side = arguments.alignment(tag._replace(args=[align])) if align else None
    place = replace(place.inside(Container("cell"), tag.line), is_header=is_header, align=side)
    script.write(Builder.grid_cell, place.within, columns, rows, is_header, colour)
    inner(place)


def landscape(tag: Tag, place: Place, script: Script, inner: Inner) -> None:
    arguments.nothing(tag)
    if place.within:
        raise Mistake("{% landscape %} has pages of its own; move it out of what encloses it", tag.line)
    place = place.inside(Container("landscape"), tag.line)
    script.write(Builder.landscape, place.within)
    inner(place)


def language(tag: Tag, place: Place, script: Script, inner: Inner, own: str) -> None:
    """`own` is the template's language."""
    spoken = arguments.sole(tag, languages.tag_of)
    within = place.inside(Container("language"), tag.line).within
    script.write(Builder.language, within, spoken)
    script.write(Builder.speak, spoken, languages.count_of(spoken, own))
    inner(replace(place, within=within, language=spoken))
    script.write(Builder.end_text)
    script.write(Builder.speak, place.language, languages.count_of(place.language or own, own))


def _expect_inside(outer: str, tag: Tag, place: Place) -> None:
    arguments.nothing(tag)
    if place.kind != outer:
        raise Mistake(f"{{% {tag.name} %}} belongs directly inside {{% {outer} %}}; move it there", tag.line)


def _borders(value: object) -> object:
    if value is not None and value not in get_args(tree.Borders):
        raise ValueError('write "all", "rows" or "none"')
    return value or "all"


def _shade(value: object) -> tree.Colour | bool:
    return value if isinstance(value, bool) else colour_of(value)
