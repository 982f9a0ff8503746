"""Jinja's logic around blocks, rows, items and words."""

import random

import jinja2
import pytest

from engross.schemas.errors import InvalidTemplate
from support.templates import blocks_of, make_template, plain, refusal, sketch

YES, NO = {"x": True, "xs": ["a", "b"]}, {"x": False, "xs": []}
HEADER = "| H |\n|---|\n"


def table(*cells):
    return {"table": [["H"], *([cell] for cell in cells)]}


@pytest.mark.parametrize(
    ("body", "with_x", "without_x"),
    [
        ("One {% if x %}two {% endif %}three", ["One two three"], ["One three"]),
        ("One {% if x %}two{% endif %} three", ["One two three"], ["One three"]),
        ("{% if x %}One{% endif %}\n\nTwo", ["One", "Two"], ["Two"]),
        ("{% if x %}One{% endif %} two", ["One two"], ["two"]),
        ("One\n{% if x %}\ntwo\n{% endif %}\nthree", ["One two three"], ["One three"]),
        ("One\\\n{% if x %}\ntwo\\\n{% endif %}\nthree", ["One\ntwo\nthree"], ["One\nthree"]),
        ("One {% if x %}two\n\nthree{% endif %} four", ["One two", "three four"], ["One four"]),
        ("{% if x %}\n- item\n{% else %}\nNone\n{% endif %}", [[["•", "item"]]], ["None"]),
        ("{% if x %}\nText\n{% else %}\n# Head\n{% endif %}", ["Text"], ["# Head"]),
        ("{% if x %}## A{% else %}## B{% endif %}", ["## A"], ["## B"]),
        ("{% if x %}\n" + HEADER + "| a |\n{% else %}\nNone\n{% endif %}", [table("a")], ["None"]),
        (
            "{% if x %}\n" + HEADER + "| a |\n{% else %}\n" + HEADER + "| b |\n{% endif %}",
            [table("a")],
            [table("b")],
        ),
        ("> One\n{% if x %}\n> two\n{% endif %}", [{"quote": ["One two"]}], [{"quote": ["One"]}]),
        ("> {% if x %}One{% endif %}", [{"quote": ["One"]}], []),
        ("{% keep %}\n{% if x %}\nOne\n{% endif %}\n{% endkeep %}", [{"keep": ["One"]}], []),
        ("{% for v in xs %}{{ v }}{{ ', ' if not loop.last }}{% endfor %}", ["a, b"], []),
        ("{% for v in xs %}\n{{ v }}\n{% else %}\nNone\n{% endfor %}\nEnd", ["a", "b", "End"], ["None End"]),
        ("{% for v in xs %}{{ v }}\n\n{% endfor %}", ["a", "b"], []),
        ("{% for v in xs %}\n{{ v }}\\\n{% endfor %}", ["a\nb"], []),
        ("See\n{% for v in xs %}\n{{ v }},\n{% endfor %}\nonly.", ["See a, b, only."], ["See only."]),
        ("{% for v in xs %}- {{ v }}\n{% endfor %}", [[["•", "a"], ["•", "b"]]], []),
        ("{% with y = x %}{% if not y %}A{% elif xs %}B{% else %}C{% endif %}{% endwith %}", ["B"], ["A"]),
        ("{% keep %}{% set y = 'a' if x else 'b' %}{% endkeep %}{{ y }}", ["a"], ["b"]),
    ],
)
def test_logic_works_around_blocks_and_inside_a_line(body, with_x, without_x):
    assert sketch(body, YES) == with_x
    assert sketch(body, NO) == without_x


@pytest.mark.parametrize(
    "rows",
    [
        "{% for v in xs %}\n| {{ v }} |\n{% endfor %}\n",
        "{% for v in xs %}| {{ v }} |\n{% endfor %}",
        "{% for v in xs %}| {{ v }} |{% endfor %}\n",
        "{% for v in xs -%}\n| {{ v }} |\n{% endfor -%}\n",
        "{%- for v in xs %}\n| {{ v }} |\n{%- endfor %}\n",
        "  {% for v in xs %}\n  {# a note #}\n  {% set w = v %}\n| {{ w }} |\n  {% endfor %}\n",
    ],
)
def test_a_loop_over_rows_may_be_written_in_any_of_jinjas_ways(rows):
    assert sketch(HEADER + rows + "| z |", YES) == [table("a", "b", "z")]
    assert sketch(HEADER + rows + "| z |", NO) == [table("z")]


def test_a_column_may_be_optional():
    body = "| A {% if x %}| B {% endif %}| C |\n|:-|:-:|-:|\n| 1 {% if x %}| 2 {% endif %}| 3 |"
    assert sketch(body, YES) == [{"table": [["A", "B", "C"], ["1", "2", "3"]]}]
    [narrow] = blocks_of(make_template("{% widths 1, 2, 3 %}\n" + body), NO)
    assert [plain(cell) for cell in narrow.rows[0]] == ["1", "3"]
    assert (narrow.aligns, narrow.widths) == (["left", "right"], [1, 3])


def test_a_row_that_loses_its_header_or_a_cell_is_an_error():
    headless = "{% if x %}\n" + HEADER + "{% endif %}\n| a |"
    assert "line 5: this row is printed without" in refusal(InvalidTemplate, headless, NO)
    ragged = "| A | B |\n|-|-|\n| 1 {% if x %}| 2 {% endif %}|"
    assert "line 3: this row and its header" in refusal(InvalidTemplate, ragged, NO)


def test_emphasis_works_next_to_tags_and_values():
    [paragraph] = blocks_of(make_template("{% if x %}**Note:**{% endif %} *{{ xs[0] }}*,"), YES)
    styled = [(span.text, span.style.bold, span.style.italic) for span in paragraph.text]
    assert styled == [("Note:", True, False), (" ", False, False), ("a", False, True), (",", False, False)]


class RandomBody:
    """Nested logic around every kind of block, line, row and item."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def words(self):
        word = f"w{self.random.randrange(100)}"
        inline = "{% if " + self.random.choice("pq") + " %} **b**{% else %} c{% endif %}"
        return word + self.random.choice(["", " {{ v }}", inline, "{% for v in two %} {{ v }}{% endfor %}"])

    def some(self, make, depth, loops=True):
        lines = []
        for _ in range(self.random.randint(1, 2)):
            roll = self.random.random() if depth else 1
            if roll < 0.3:
                lines += [f"{{% if {self.random.choice('pq')} %}}", *self.some(make, depth - 1, loops)]
                lines += ["{% else %}", *self.some(make, depth - 1, loops)] if roll < 0.15 else []
                lines += ["{% endif %}"]
            elif roll < 0.5 and loops:
                rows = self.random.choice(["two", "none_of_them"])
                lines += [f"{{% for v in {rows} %}}", *self.some(make, depth - 1), "{% endfor %}"]
            else:
                lines += make()
        return lines

    def item(self, marker, indent=""):
        lines = [f"{indent}{marker} {self.words()}"]
        if not indent and self.random.random() < 0.4:
            lines += self.some(lambda: self.item("-", "   "), 1)
        return lines

    def block(self):
        kinds = [
            lambda: [f"## {self.words()}"],
            lambda: [self.words(), *self.some(lambda: [self.words()], 2)],
            lambda: self.some(lambda: self.item("1."), 2),
            lambda: ["| A | B |", "|-|-|", *self.some(lambda: [f"| {self.words()} | {self.words()} |"], 2)],
            lambda: [f"> {self.words()}", *self.some(lambda: [f"> {self.words()}"], 1)],
        ]
        return [*self.random.choice(kinds)(), ""]


@pytest.mark.parametrize("seed", range(60))
def test_parsing_once_gives_what_running_jinja_first_would(seed):
    maker = RandomBody(seed)
    body = "\n".join(["Start", "", *maker.some(maker.block, 2), *maker.block()])
    data = {"p": bool(seed % 2), "q": not seed % 3, "v": "v", "two": ["i", "j"], "none_of_them": []}
    markdown = jinja2.Environment().from_string(_without_tag_lines(body)).render(data)
    assert sketch(body, data) == sketch(markdown), body


def _without_tag_lines(body):
    return "".join(line if line.startswith("{%") else f"{line}\n" for line in body.split("\n"))
