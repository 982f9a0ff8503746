"""Tables like forms: spans, borders, blocks in cells, and breaks across pages."""

import random

import pytest

from engross.documents.reading import html_of
from engross.schemas.errors import InvalidTemplate
from support.pages import PROSE, cells, fills_of, find, measured, words_of
from support.templates import page_texts, refusal

SPANNED = cells(
    [("columns=3 header=true", "Title")],
    [("rows=2 header=true", "Both"), "b", "c"],
    [('columns=2 shade="#ffeecc"', "\n- one\n- two\n\nMore\n")],
)


def table(rows, shares="1, 1, 1"):
    return f"{{% table {shares} %}}\n{rows}{{% endtable %}}"


def test_cells_span_and_hold_blocks_and_are_tagged_so():
    pdf = measured(table(SPANNED))
    both, b, c, bullet, more = (find(pdf, text) for text in ("Both", "b", "c", "one", "More"))
    assert both.top == pytest.approx(b.top) == c.top < bullet.top < more.top
    assert more.left == pytest.approx(b.left)
    uprights = [fill for fill in fills_of(pdf) if fill.width < 1 and fill.y0 < more.top < fill.y1]
    assert len({round(fill.x0) for fill in uprights}) == 3
    html = html_of(pdf)
    for cell in ('<th scope="col" colspan="3">', '<th scope="row" rowspan="2">', '<td colspan="2"><ul'):
        assert cell in html


def test_a_right_to_left_table_is_mirrored():
    pdf = measured(table(SPANNED), language="ar")
    assert find(pdf, "c").left < find(pdf, "b").left < find(pdf, "Both").left


@pytest.mark.parametrize(
    ("body", "settings", "has_uprights"),
    [
        (table(cells(["a"]), '1 borders="rows"'), "", False),
        ("| a | b |\n|-|-|\n| c | d |", "", False),
        ("| a | b |\n|-|-|\n| c | d |", '[style]\ntable_borders = "all"', True),
    ],
)
def test_borders_are_chosen(body, settings, has_uprights):
    assert any(fill.width < 1 for fill in fills_of(measured(body, settings=settings))) == has_uprights


def random_rows(chance, count):
    covered, rows = [0] * 3, []
    for index in range(count):
        row, column = [], 0
        while column < 3:
            across = 1
            if not covered[column]:
                across += column < 2 and not covered[column + 1] and chance.random() < 0.3
                down = 1 if column == 0 else min(chance.choice([1, 1, 2, 4]), count - index)
                text = f"at{index}x{column} " + PROSE * chance.choice([0, 0, 0, 1, 2, 9])
                row.append((f"columns={across} rows={down}", chance.choice(["", "## ", "- ", "> "]) + text))
                covered[column : column + across] = [down] * across
            column += across
        covered = [each - 1 for each in covered]
        rows.append(row)
    return rows


@pytest.mark.parametrize("seed", range(12))
def test_any_table_breaks_across_pages_under_its_header_and_loses_nothing(seed):
    rows = random_rows(random.Random(seed), 14)
    head = "{% row header=true %}{% cell columns=3 %}Heading{% endcell %}{% endrow %}\n"
    body = table(head + cells(*rows))
    pdf = measured(body)
    words = words_of(pdf)
    assert [word.text for word in words].count("fees.") == body.count("fees.")
    assert max(word.bottom for word in words) < 841.89 - 56
    assert all(text.startswith("Heading") for text in page_texts(pdf)[:-1])
    pages = {word.text: word.page for word in words}
    for row in rows:
        assert len({pages[text.lstrip("#-> ").split()[0]] for _, text in row}) == 1
    assert html_of(pdf).count("Heading") == 1


def test_rows_come_from_loops_and_spans_from_data():
    rows = (
        "{% for name in names %}\n    {% row %}\n"
        "      {% if loop.first %}{% cell rows=names | length %}All{% endcell %}{% endif %}\n"
        "      {% cell %}{{ name }}{% endcell %}\n    {% endrow %}\n{% endfor %}\n"
    )
    pdf = measured(table(rows, "1, 1"), {"names": ["{% cell %}", "", "Bo"]})
    assert page_texts(pdf)[0].startswith("All {% cell %} Bo")
    assert 'rowspan="3"' in html_of(pdf)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (table(cells(["a", "b"])), "line 2: this row leaves 1 of 3 columns"),
        (table(cells(["a", ("columns=3", "b")])), "line 2: this cell has no room"),
        (table(cells([("rows=2", "a"), "b", "c"])), "line 1: a cell of this table spans more rows"),
        (table(cells([("rows=2", "a")], []), "1"), "line 3: cells from above cover all"),
        (table("Loose\n"), "line 2: a table holds only rows"),
        (table("{% row %}a{% endrow %}"), "line 2: a row holds only cells"),
        ("{% cell %}a{% endcell %}", "line 1: {% cell %} belongs directly inside {% row %}"),
        (table(cells([("colums=3", "a")])), "did you mean columns?"),
        (table(cells([("shade=x", "a")]), "1"), "line 2: shade must be written out"),
        (table(cells(["{% pagebreak %}"]), "1"), "line 2: a page cannot break inside"),
        (table("", ""), "line 1: table needs each column's share"),
        (table("", '1 borders="some"'), 'line 1: borders: write "all"'),
    ],
)
def test_a_mistake_names_its_line(body, fault):
    assert fault in refusal(InvalidTemplate, body)
