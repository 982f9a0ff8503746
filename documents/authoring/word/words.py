"""A paragraph's characters as one line of Markdown, with its placeholders as Jinja."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}|\{%[^{}]*%\}|«\w+»|<<\w[\w '’]*>>")
"""The last two are how Word shows a mail-merge field, and how people type one."""
_BLANK = re.compile(r"«\w[^«»]{1,40}»|\[[^\W\d][^\[\]]{2,40}]|\{[^{}]{2,40}}|(?:[^\W_]{1,30}:? ?)?_{4,}")
"""Perhaps a placeholder, perhaps wording."""
_STRAIGHT = str.maketrans("“”„‘’\xa0\n", '"""\'\'  ')
_LABEL = re.compile(r"[^|()\[\]\"+*<>=~]+|[\w ]+'s [\w ]+")
_SCOPE = re.compile(r"^\{%(p|tr|tc|r) ")
"""docxtpl's way to say what a tag encloses. Here its place says that."""
_MARKUP = re.compile(r"[\\`*_\[\]<|~#]|&(?=#|\w+;)|!$")
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+>=])")
_APART = "<!-- -->"
"""Prints nothing. Markdown reads a * as emphasis only between certain neighbours."""


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    link: str | None = None


Character = tuple[str, Style]


def markdown_of(characters: Sequence[Character]) -> str:
    line, last = "", Style()
    for style, group in groupby(_pieces(characters), key=lambda piece: piece[1]):
        text = "".join(piece for piece, _ in group)
        words = text.strip()
        if style == Style() or not words:
            touches = last != Style() and _needs_gap(line.rstrip("*")[-1], text[0])
            line, last = line + _APART * touches + text, Style()
            continue
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        touches = bool(line) and not before and (last != Style() or _needs_gap(words[0], line[-1]))
        stars = "*" * (2 * style.bold + style.italic)
        words = f"{stars}{words}{stars}"
        if style.link:
            words = f"[{words}]({quote(style.link, safe=':/?#@!$&+,;=%')})"
        line, last = line + _APART * touches + before + words + after, Style() if after else style
    line = re.sub(r" *\n *", "<br>", re.sub(r"[ \t]+", " ", line).strip())
    return _BLOCK_START.sub(r"\1\\\2", line)


def is_logic(line: str) -> bool:
    return bool(re.fullmatch(r"(\{%[^{}]*%\}\s*)+", line))


def unfilled_blanks(text: str) -> list[str]:
    return _BLANK.findall(_PLACEHOLDER.sub(" ", text))


def _needs_gap(inside: str, outside: str) -> bool:
    """A value or a tag counts as punctuation on the inside, and as a word on the outside."""
    return not inside.isalnum() and not (outside.isspace() or outside in ".,;:)(")


def _pieces(characters: Sequence[Character]) -> Iterator[Character]:
    """Word splits a placeholder wherever its author paused, so they are looked for across styles."""
    text, done = "".join(character for character, _ in characters), 0
    for found in _PLACEHOLDER.finditer(text):
        yield from _escaped(characters[done : found.start()])
        jinja = _jinja(found[0])
        name_at = found.start() + len(found[0]) - len(found[0].lstrip("{«< "))
        yield jinja, Style() if is_logic(jinja) else characters[name_at][1]
        done = found.end()
    yield from _escaped(characters[done:])


def _escaped(characters: Sequence[Character]) -> Iterator[Character]:
    for style, group in groupby(characters, key=lambda character: character[1]):
        text = "".join(character for character, _ in group)
        yield _MARKUP.sub(r"\\\g<0>", text).replace("{", "&#123;"), style


def _jinja(placeholder: str) -> str:
    written = placeholder.translate(_STRAIGHT)
    if written.startswith("{%"):
        return _SCOPE.sub("{% ", written)
    label, bar, filters = (part.strip() for part in written.strip("{}«»<>").partition("|"))
    is_code = re.search(r" (if|[-/]) ", label) or all(map(str.isidentifier, label.split(".")))
    if _LABEL.fullmatch(label) and not is_code:
        label = _field_name(label)
    return f"{{{{ {' '.join(filter(None, (label, bar, filters)))} }}}}"


def _field_name(label: str) -> str:
    """`Parent's Name` gives `parents_name`."""
    letters = unicodedata.normalize("NFKC", label).lower().replace("'", "")
    name = "_".join("".join(letter if f"a{letter}".isidentifier() else " " for letter in letters).split())
    return name if name.isidentifier() else f"field_{name}"
