"""The signature fields and choices of one document, and the rules that hold between them."""

import re
from collections.abc import Collection

from engross.documents import tree
from engross.documents.template.faults import Mistake, TooMuch, UnfitValue, suggestion
from engross.documents.template.values import Missing, as_text

FIELD_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,59}")
MAX_SIGNATURES = 200
MAX_CHOICES = 200
MAX_WORDING = 8_000
"""In characters. The box carries its whole wording as one string, whose length PDF/A limits."""


def check_owner(by: object, fields: Collection[str], line: int) -> None:
    if by == "school":
        raise Mistake("the school ticks nothing; give by= a party's signature field, or use {% if %}", line)
    if by not in fields:
        remedy = suggestion(str(by), fields) or "; print that {% signature %} whenever this choice is printed"
        raise Mistake(f"by= names no signature field of this document{remedy}", line)


class FormFields:
    def __init__(self) -> None:
        self._signatures: dict[str, tree.Signature] = {}
        self._choices: dict[str, tuple[tree.Choice, int]] = {}

    def signature(self, name: object, caption: tree.Text, signer: object, email: object) -> tree.Signature:
        name = self._new_name(name, "signature")
        if len(self._signatures) == MAX_SIGNATURES:
            raise TooMuch(f"makes more than {MAX_SIGNATURES} signature fields")
        address = None if isinstance(email, Missing) else _one_line(email)
        self._signatures[name] = tree.Signature(name, caption, _one_line(signer), address)
        return self._signatures[name]

    def choice(self, name: object, wording: tree.Text, by: object, line: int) -> tree.Choice:
        choice = tree.Choice(self._new_name(name, "choice"), as_text(by), wording)
        if len(self._choices) == MAX_CHOICES:
            raise TooMuch(f"makes more than {MAX_CHOICES} choices")
        self._choices[choice.name] = (choice, line)
        return choice

    def finish(self) -> None:
        """Give each field its choices, now that all fields and wordings are known."""
        for choice, line in self._choices.values():
            check_owner(choice.by, self._signatures, line)
            wording = tree.one_line(choice.wording)
            if not any(map(str.isalnum, wording)):
                raise Mistake("this choice has no wording; say between its tags what a tick means", line)
            if len(wording) > MAX_WORDING:
                raise TooMuch(f"this choice has more than {MAX_WORDING:,} characters; shorten it", line)
            self._signatures[choice.by].choices.append(choice.name)

    def _new_name(self, name: object, kind: str) -> str:
        if not isinstance(name, str) or not FIELD_NAME.fullmatch(name):
            raise UnfitValue(name, f"a {kind}'s name of letters, digits, - and _")
        if name in self._signatures or name in self._choices:
            taken_by = "signature" if name in self._signatures else "choice"
            other = f"a second {kind}" if taken_by == kind else f"a {taken_by}"
            raise Mistake(f"{other} has this name; give each its own")
        return name


def _one_line(value: object) -> str | None:
    return None if value is None else " ".join(as_text(value).split()) or None
