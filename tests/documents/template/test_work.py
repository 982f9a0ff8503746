"""A template cannot run for ever, exhaust memory or reach Python."""

import tracemalloc

import pytest

from engross.documents import render
from engross.schemas.errors import BadInput, LimitExceeded
from support.templates import courses, make_template, refusal, sketch


def repeated(body, times):
    return f"{{% for i in range({times}) %}}{body}{{% endfor %}}"


def growing(start, step, end=""):
    return f"{{% set n = namespace(v={start}) %}}" + repeated(f"{{% set n.v = {step} %}}", 200) + end


def looped(body, times=50_000):
    return "{% set text = 'x' * 100000 %}{% set rows = range(9999) | list %}" + repeated(body, times)


BOMBS = {
    "a long range": "{% for i in range(10 ** 30) %}{% endfor %}",
    "loops in loops": "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
    "filtered loops": "{% for a in range(9999) %}{% for b in range(9999) if false %}{% endfor %}{% endfor %}",
    "repeated text": "{{ 'x' * 10000000000 }}",
    "a tower of powers": "{{ 9 ** (9 ** 9) }}",
    "a squared number": growing(9, "n.v * n.v"),
    "doubled text": growing("'x'", "n.v ~ n.v"),
    "a doubled list": growing("[1]", "n.v + n.v"),
    "replaced text": growing("'xx'", "n.v | replace('x', n.v)"),
    "joined text": growing("'xx'", "n.v | join(n.v)"),
    "a list held twice, compared": growing("[]", "[n.v, n.v]", "{{ 1 if n.v == n.v[0] }}"),
    "a list held twice, hashed": growing("()", "(n.v, n.v)", "{{ [n.v] | unique | length }}"),
    "a deep list, compared": growing("[]", "[n.v]", "{{ 1 if n.v == n.v }}"),
    "long text printed often": looped("{{ text }}"),
    "long words printed often": looped("word " * 2000),
    "a search on every turn": looped("{{ 1 if -1 in rows }}"),
    "a filter on every turn": looped("{{ rows | sort | first }}"),
    "a slice on every turn": looped("{{ rows[1:] | length }}"),
    "a slow filter on every turn": looped("{{ i | words }}"),
    "a test on every row": looped("{{ rows | select('in', rows) | length }}", 1),
}


@pytest.mark.parametrize("body", BOMBS.values(), ids=BOMBS)
def test_runaway_work_is_refused_with_its_line(body):
    assert "body.md, line 2" in refusal(LimitExceeded, f"Start\n{body}")


@pytest.mark.parametrize(
    "name", ["repeated text", "doubled text", "a doubled list", "replaced text", "joined text"]
)
def test_a_refusal_comes_before_the_memory_is_taken(name):
    template = make_template(BOMBS[name])
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceeded):
            render(template, {})
        assert tracemalloc.get_traced_memory()[1] < 40 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("step", ["(n.v, n.v)", "{'a': n.v, 'b': n.v} | items"])
def test_a_value_held_many_times_over_cannot_be_passed_off_as_a_name(step):
    assert "line 1" in refusal(BadInput, growing("()", step, "{{ 1 | money(n.v) }}"))


def test_the_footers_of_all_pages_share_the_documents_budget():
    footer = '[page]\nfooter = "{% for i in range(100000) %}{% endfor %}"'
    template = make_template("{% for i in range(n) %}\nA\n{% pagebreak %}\n{% endfor %}", settings=footer)
    assert render(template, {"n": 1})
    with pytest.raises(LimitExceeded, match=r"template\.toml, line 5"):
        render(template, {"n": 50})


def test_more_data_earns_more_work():
    body = "{% for row in rows %}{% if row.fee %}{% else %}" + "word " * 1000 + "{% endif %}{% endfor %}Done"
    assert sketch(body, {"rows": courses(5000)}) == ["Done"]
    assert "steps" in refusal(LimitExceeded, body.replace("in rows", "in range(5000)"))


@pytest.mark.parametrize(
    "body",
    [
        "> " * 200 + "lost",
        "".join(f"{'  ' * depth}- item\n" for depth in range(60)),
        "{% keep %}" * 9 + "a" + "{% endkeep %}" * 9,
        "{% for a in [1] %}" * 30 + "{% endfor %}" * 30,
        "{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}",
        "a" * (512 * 1024 + 1),
    ],
    ids=["quotes", "lists", "keeps", "loops", "brackets", "size"],
)
def test_a_body_too_deep_or_too_long_is_refused_on_loading(body):
    with pytest.raises(LimitExceeded, match=r"body\.md"):
        make_template(body)


@pytest.mark.parametrize(
    "expression",
    [
        "name.__class__.__name__",
        "name['__class__']['__name__']",
        "name | attr('__class__')",
        "'{0.__class__}'.format(name)",
        "'%s' % name",
        "[name] | map(attribute='__class__.__name__') | join",
        "namespace().__class__.__name__",
        "self._TemplateReference__context.name",
        "cycler.__init__.__globals__.os.sep",
        "lipsum()",
        "range.__name__",
        "__builder__",
        "rows.append(1)",
        "rows | random",
        "range(*rows) | join",
    ],
)
def test_python_is_out_of_reach(expression):
    assert "body.md, line 1" in refusal(BadInput, f"{{{{ {expression} }}}}", {"name": "a", "rows": [1]})
