"""Links and QR codes with values in them. The template fixes where they lead, and values are escaped."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from jinja2 import nodes

from engross.documents import tree
from engross.documents.template.faults import Mistake, TooMuch, UnfitValue
from engross.documents.template.script import call
from engross.documents.template.values import as_text, concatenate
from engross.documents.template.work import spend, spend_on_text

MAX_ADDRESS = 2_000
"""In bytes, of a link or of a QR code's value."""
SMALLEST_MODULE = 0.25 * 72 / 25.4
"""In points. Below a quarter of a millimetre, an office printer and a phone lose the squares."""

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|mailto:|tel:", re.IGNORECASE)
_SETTLED = re.compile(r"[a-z][a-z0-9+.-]*://[^/?#\\\s]+[/?#]|mailto:[^?]+\?", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_QUIET_ZONE = 4
_STEPS_PER_MODULE = 5


def urlencode(value: object) -> str:
    text = as_text(value)
    spend_on_text(len(text) * 3)
    if text in (".", ".."):  # A browser climbs the path at these, however they are escaped.
        raise UnfitValue(value, "more than one or two dots")
    return quote(text, safe="@")


def address(parts: Sequence[str | nodes.Expr], line: int) -> nodes.Expr:
    """`parts` are the author's own text and values, the text first."""
    if not _SETTLED.match(str(parts[0])):
        raise Mistake(
            "data cannot choose a link's target; write its scheme and host in full, and put values after "
            "the / or ? that follows them",
            line,
        )
    return call(concatenate, *(part if _is_escaped(part) else call(urlencode, part) for part in parts))


def code_value(node: nodes.Expr, line: int) -> nodes.Expr:
    """An address that is put together in the tag is treated as a link's is."""
    parts = list(_joined(node))
    first = parts[0]
    has_values = any(isinstance(part, nodes.Expr) for part in parts)
    return address(parts, line) if has_values and isinstance(first, str) and _SCHEME.match(first) else node


def within_limit(text: str) -> str:
    if len(text.encode()) > MAX_ADDRESS:
        raise TooMuch(f"makes a link or a QR code of more than {MAX_ADDRESS:,} bytes; shorten it")
    return text


def qr_code(value: object, alt: object, width: float, align: tree.Align | None) -> tree.QrCode:
    import segno

    if not (text := within_limit(as_text(value))) or _CONTROL.search(text):
        raise UnfitValue(value, "text that is not empty, with no control character but tabs and line ends")
    code = segno.make_qr(text, error="m", encoding="utf-8", eci=not text.isascii())
    modules = [bytes(row) for row in code.matrix_iter(border=_QUIET_ZONE)]
    spend(len(modules) ** 2 * _STEPS_PER_MODULE)
    if width < len(modules) * SMALLEST_MODULE:
        needed = len(modules) // 4 + 1
        raise Mistake(f'this QR code is too dense to scan; shorten its value, or give it width="{needed}mm"')
    return tree.QrCode(text, modules, f"QR code: {text}" if alt is None else as_text(alt), width, align)


def _is_escaped(part: str | nodes.Expr) -> bool:
    return isinstance(part, str) or (isinstance(part, nodes.Filter) and part.name == "urlencode")


def _joined(node: nodes.Expr) -> Iterator[str | nodes.Expr]:
    match node:
        case nodes.Const(value=str(text)):
            yield text
        case nodes.Concat():
            for part in node.nodes:
                yield from _joined(part)
        case nodes.Add() if isinstance((left := list(_joined(node.left)))[0], str):
            yield from (*left, *_joined(node.right))
        case _:
            yield node
