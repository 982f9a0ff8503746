"""A contract with two parties and their choices, and ways to answer it."""

from datetime import UTC, datetime
from functools import cache

from engross.documents import render
from engross.schemas.signatures import Mark, Witness
from support.templates import make_template

BODY = """# Trip consent

The school takes {{ student }} to the coast.

{% choice "photos" by="guardian" %}The School may photograph {{ student }}.{% endchoice %}
{% choice "swimming" by="guardian" %}{{ student }} may swim.{% endchoice %}
{% choice "rules" by="student" %}I will keep the rules.{% endchoice %}

{% signature "school" name="Northfield School" %}For the school{% endsignature %}
{% signature "guardian" name=guardian email=address %}{{ guardian }}{% endsignature %}
{% signature "student" name=student %}{{ student }}{% endsignature %}
"""
DATA = {"student": "Tara Valsan", "guardian": "Meera Valsan", "address": "meera@mail.example"}
ANSWERED = datetime(2027, 1, 4, 9, 30, 15, 250000, UTC)
TYPED = Mark(typed_name="Meera Valsan")
DRAWN = Mark(strokes=[[(10, 80), (40, 5), (70, 80), (200, 40)], [(90, 10)]])
PAPER = Mark(on_paper=True)


@cache
def trip():
    return make_template(BODY)


@cache
def unsigned():
    return render(trip(), DATA)


def sealed(signer, pdf, field="guardian", mark=TYPED, name="Meera Valsan", **choices):
    return signer.seal(pdf, field, mark, choices, Witness(name=name, answered_at=ANSWERED))


def box(update, name):
    """A choice's object, in a `support.updates.Update`."""
    [reference] = (each for each in list.copy(update.form["/Fields"]) if each.get_object()["/T"] == name)
    found = reference.get_object()
    found.container_ref = reference.reference
    return found


def setting(name, entries="/V/Yes/AS/Yes"):
    return lambda update: update.put(box(update, name), entries)
