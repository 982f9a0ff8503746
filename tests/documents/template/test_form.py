"""The tags `signature` and `choice`, and the parties that they name."""

import pytest

from engross.documents import measure, render
from engross.documents.authoring.checking import check
from engross.documents.authoring.comparing import compare
from engross.documents.parties import parties_of, signing_of
from engross.documents.reading import form_of
from engross.schemas.errors import InvalidRequest, InvalidTemplate, LimitExceeded
from engross.schemas.signatures import MAX_PARTIES, Party
from support import sealing
from support.templates import (
    SIGNED_BY_SCHOOL,
    agreement,
    builtin,
    make_template,
    refusal,
    sketch,
    template_files,
)

GUARDIAN = '\n\n{% signature "guardian" %}G{% endsignature %}' + SIGNED_BY_SCHOOL
PHOTOS = '{% choice "photos" by="guardian" %}Photos{% endchoice %}'


def test_parties_come_in_the_documents_order_without_the_school():
    signing = signing_of(sealing.trip(), sealing.DATA)
    assert signing.parties == [
        Party(field="guardian", name="Meera Valsan", email="meera@mail.example", caption="Meera Valsan"),
        Party(field="student", name="Tara Valsan", caption="Tara Valsan"),
    ]
    assert (signing.school_name, signing.order, signing.direction) == ("Northfield School", "at once", "ltr")
    assert "Meera" not in repr(signing)


def test_the_manifest_gives_the_order_and_the_language():
    template = make_template(sealing.BODY, language="ar", settings='[parties]\nsign = "in order"')
    signing = signing_of(template, sealing.DATA)
    assert (signing.order, signing.language, signing.direction) == ("in order", "ar", "rtl")
    assert "line 5: parties.sign: must be" in refusal(InvalidTemplate, "A", settings='[parties]\nsign = "x"')


@pytest.mark.parametrize("address", [{}, {"address": None}, {"address": " "}])
def test_an_address_may_be_absent(address):
    assert parties_of(sealing.trip(), {"student": "T", "guardian": "M"} | address)[0].email is None


def test_a_name_that_is_asked_for_must_be_there():
    body = '{% signature "guardian" name=who.name %}G{% endsignature %}'
    assert "who.name: is missing" in refusal(InvalidRequest, body, {"who": {}})


def test_a_field_without_a_name_is_a_party_all_the_same():
    [party] = parties_of(agreement(), agreement().samples["short"])
    assert (party.field, party.name, party.email) == ("guardian", None, None)


def test_a_loop_gives_each_party_a_field_and_a_choice_wherever_they_stand():
    body = """{% for each in people %}
{% columns %}
> {% choice "news" ~ loop.index, by="p" ~ loop.index %}News for {{ each }}{% endchoice %}
{% column %}
- Signed:

  {% signature "p" ~ loop.index, name=each %}{% endsignature %}
{% endcolumns %}
{% endfor %}"""
    template, data = make_template(body + SIGNED_BY_SCHOOL), {"people": ["Asha", "Ravi"]}
    assert [(each.field, each.name) for each in parties_of(template, data)] == [
        ("p1", "Asha"),
        ("p2", "Ravi"),
    ]
    assert measure(pdf := render(template, data)).page_count == 1
    assert [each.wording for each in form_of(pdf).field("p2").choices] == ["News for Ravi"]
    with pytest.raises(LimitExceeded, match="At most 12 parties"):
        parties_of(template, {"people": ["A"] * (MAX_PARTIES + 1)})


@pytest.mark.parametrize(
    ("tag", "fault"),
    [
        ('{% choice "a" by="gaurdian" %}A{% endchoice %}', "names no signature field"),
        ('{% choice "a" by="gaurdian" %}A{% endchoice %}', "did you mean guardian?"),
        ('{% if false %}{% choice "a" by="nobody" %}A{% endchoice %}{% endif %}', "names no signature field"),
        ('{% choice "a" by="no" ~ "body" %}A{% endchoice %}', "names no signature field"),
        ('{% choice "a" by="school" %}A{% endchoice %}', "the school ticks nothing"),
        ('{% choice "a" by="sch" ~ "ool" %}A{% endchoice %}', "the school ticks nothing"),
        ('{% choice "a" %}A{% endchoice %}', "must say whose it is"),
        ('{% choice by="guardian" %}A{% endchoice %}', "takes a name"),
        ('{% choice "a.b" by="guardian" %}A{% endchoice %}', "takes a name"),
        ('{% choice by="guardian", "a" %}A{% endchoice %}', "only other options may follow"),
        ('{% choice "a" by="guardian" %} {% endchoice %}', "has no wording"),
        ('{% choice "a" by="guardian" by="guardian" %}A{% endchoice %}', "given twice"),
        ('{% choice "a" for="guardian" %}A{% endchoice %}', "has no option for; it takes by="),
        ('{% signature "a" emial="x" %}A{% endsignature %}', "did you mean email?"),
        (PHOTOS + PHOTOS, "a second choice has this name"),
        (PHOTOS + '{% signature "photos" %}{% endsignature %}', "a choice has this name"),
    ],
)
def test_a_mistake_is_named_with_its_line(tag, fault):
    message = refusal(InvalidTemplate, f"Terms\n\n{tag}{GUARDIAN}")
    assert "body.md, line 3" in message
    assert fault in message


def test_a_wording_is_never_cut_short():
    body = '{% choice "a" by="guardian" %}{{ words }}{% endchoice %}' + GUARDIAN
    pdf = render(make_template(body), {"words": (words := "क्षमा " * 1333 + "हो")})
    assert (len(words), form_of(pdf).field("guardian").choices[0].wording) == (8000, words)
    assert "more than 8,000 characters" in refusal(LimitExceeded, body, {"words": words + "x"})


def test_a_wording_is_one_paragraph_in_which_data_stays_text():
    body = '## {% clause "c" %} C\n\n'
    body += '{% choice "a" by="guardian" %}\nAs in **{% ref "c" %}**,\n{{ x }}\n{% endchoice %}'
    value = "**b** {% endchoice %} )/V/Yes <i>"
    assert sketch(body + GUARDIAN, {"x": value})[1] == {"a by guardian": f"As in 1, {value}"}
    [choice] = form_of(render(make_template(body + GUARDIAN), {"x": value})).field("guardian").choices
    assert (choice.wording, choice.ticked) == (f"As in 1, {value}", False)


def test_check_finds_a_choice_whose_party_can_drop_out_and_a_misspelt_address():
    schema = {"type": "object", "additionalProperties": False, "properties": {"second": {"type": "string"}}}
    field = (
        '\n{% if second is defined %}\n{% signature "guardian" name=second %}G{% endsignature %}\n{% endif %}'
    )
    options = {"schema": schema, "files": {"samples/a.json": '{"second": "Ravi"}'}}
    [finding] = check(template_files(PHOTOS + field + SIGNED_BY_SCHOOL, **options)).findings
    assert (finding.line, "names no signature field" in finding.message) == (1, True)
    misspelt = field.replace("name=second", "email=secnod") + SIGNED_BY_SCHOOL
    assert "did you mean second" in check(template_files(misspelt, **options)).findings[0].message


def test_diff_shows_a_choice_that_changes_hands_or_wording():
    sample = {"samples/a.json": '{"student": "T", "guardian": "M"}'}
    new = sealing.BODY.replace('"swimming" by="guardian"', '"swimming" by="student"').replace(
        "swim.", "dive."
    )
    diff = compare(template_files(sealing.BODY, files=sample), template_files(new, files=sample))
    added = [piece.text for each in diff.wording for piece in each.pieces if piece.change == "added"]
    assert added == ["student", "dive"]
    assert [page.side for page in diff.pictures] == ["old", "new"]


@pytest.mark.parametrize(
    ("given", "names"), [({}, ["photos"]), *(({"media_consent": x}, []) for x in (True, False))]
)
def test_the_enrolment_asks_for_media_consent_unless_the_data_settles_it(given, names):
    template = builtin("enrolment")
    data = template.samples["minimal"] | given
    assert [each.name for each in form_of(render(template, data)).field("guardian").choices] == names
    assert [each.name for each in parties_of(template, data)] == [data["guardian"]["name"]]
