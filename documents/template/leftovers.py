"""Markup that would be printed as it stands: a mistyped tag, or Markdown that is not drawn.

Each pattern is narrow, since legal wording has braces, brackets and asterisks of its own.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import cast

from jinja2.lexer import TOKEN_COMMENT, TOKEN_DATA, TOKEN_RAW_BEGIN, TOKEN_STRING, TOKEN_VARIABLE_END
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from engross.documents.data_schema import MAX_PROBLEMS
from engross.documents.template.faults import Mistake
from engross.documents.template.outline import SWITCH_MARKER
from engross.documents.template.syntax import PAIRED_TAGS, tokens_of

LEFTOVERS = "leftovers"
"""In markdown-it's environment, the index of each faulty line with its fault."""
HTML = "<br>, <small>, <u>, <s>, <sup> and <sub>"
DAMAGED = "holds U+FFFD, which stands for a character that was lost; type the character again"

_HIDDEN, _VALUE, _ESCAPED_BRACE = "\ufdd2", "\ufdd3", "\ufdd4"
"""In place of text that is escaped or is not printed, of the end of a value, and of an escaped `{`."""
_ESCAPE = re.compile(r"(\\\{|&#123;|&#x7b;|&lbrace;|&lcub;)|\\[^\w\s]|<!--[^<]*?-->", re.IGNORECASE)
_CLOSING_TAGS = "|".join(f"end{name}" for name in ("if", "for", "with", "raw", *PAIRED_TAGS))
_BROKEN_TAG = re.compile(
    rf"\{{\s+%|(?<![\d{_VALUE}])(?<![\d{_VALUE}] )%\s*\}}|#\}}|\{{\s*(?:if|elif|for|set|with)\s[^{{}}\n]*%\}}"
    rf"|[%{{]-?\s*(?:{_CLOSING_TAGS}|else|pagebreak|clause)\s*-?[%}}]"
)
_ONE_BRACE = re.compile(r"\{\s*([^\W\d]\w*+)(?:\.\w+|\[[^\[\]{}\n]*\])*+\s*+(?:\|[^{}\n]*)?\}")
_BRACE = re.compile(rf"[{{}}{_ESCAPED_BRACE}]")
_TO_PRINT = r"to print a brace, write \{ or \}"

_HTML_TAGS = "a|b|i|u|p|s|br|hr|em|div|img|sub|sup|span|font|small|strong|center|table|t[dhr]|h[1-6]|[ou]l|li"
_UNDRAWN = [
    (re.compile(pattern, re.MULTILINE), fault)
    for pattern, fault in (
        (
            r"\[\^[^\s\[\]]+\]|\^\[[^\[\]]+\]",
            r"a footnote is [^name] in the body, with a paragraph `[^name]: text`; write \[ to print this",
        ),
        (r"!\[[^\[\]]*\][(\[]", r"this image is not read; write ![words](<images/a b.png>), or \["),
        (r"\]\(\s*<?(https?|mailto|tel):", r"this link is not read; write [words](https://…), or \]"),
        (
            r"^\[(![A-Za-z]+|TOC|\[_?TOC_?\])\]",
            r"an alert is not supported, and contents are {% contents %}; write \[ to print it",
        ),
        (r"^\*\[[^\[\]]+\]:", r"an abbreviation is not supported; spell it out, or write \*"),
        (
            r"^:::|(?<=\n): +\S",
            r"a container or a list of definitions is not supported; write \: to print it",
        ),
        (r"\{:? *\.[A-Za-z][^{}\n]*\}|\{: [^{}\n]*\}", r"attributes are not supported; write \{ to print it"),
        (
            r"(?<![=\w])==[^=\s]([^=\n]*[^=\s])?==(?!=)",
            r"highlighting is not supported; write \= to print it",
        ),
        (r"(?<![+\w])\+\+\w[^+\n]*(?<! )\+\+", r"to underline, write <u>words</u>; write \+ to print this"),
        (r"\^\w+\^|(?<=\w)~\w+~", r"raise or lower text with <sup> or <sub>; write \^ or \~ to print this"),
        (
            r"\$\$[^$\w]*+\w[^$]*\$\$|\\(newpage|pagebreak)\b",
            r"LaTeX is not supported; write \$ or \\ to print it",
        ),
        (
            r"(?<!\S)\*\*[^*\n\w]*+\w[^*\n]*\*\*(?!\*)|(?<= )\*\*[^\W\d]",
            r"this ** makes nothing bold; pair it, with spaces and punctuation outside, or write \*",
        ),
        (r"^#{1,6}[^\W\d]", r"a heading needs a space after its #; add one, or write \# to print it"),
        (r"^:?-{2,}:? *\|[ |:-]*$", "this line makes no table; give it as many cells as the header above it"),
        (r"&[a-z]{3,6}[0-9]{0,2};", r"HTML has no such entity; type the character, or write \& to print it"),
        (
            rf"<!--|</ *({_HTML_TAGS}) *>|</?({_HTML_TAGS}) +[a-z-]+=|</?(br|small)\b",
            rf"this HTML is not read, and only {HTML} are supported; write \< to print a bracket",
        ),
        ("\ufffd", DAMAGED),
    )
]


def broken_tags(source: str, names: Collection[str]) -> Iterator[Mistake]:
    """`names` are those that would mean something between double braces."""
    tokens = list(tokens_of(source))
    for line, kind, text in tokens:
        if kind == TOKEN_COMMENT and "{#" in text:
            yield Mistake("this comment runs on into the next, and hides the text between; close it", line)
        if kind == TOKEN_STRING and re.search(r"\ufffd|\\u(?i:fffd)", text):
            yield Mistake(DAMAGED, line)
    depth = 0
    for number, text in _bare_lines(tokens).items():
        fault = None
        for brace in _BRACE.finditer(text):
            if brace[0] == "}" and not depth and text.endswith(("}", "} ", _VALUE), 0, brace.start()):
                fault = "these braces close nothing; a value is written {{ name }}"
            depth = max(depth - 1, 0) if brace[0] == "}" else depth + 1
        if _BROKEN_TAG.search(text):
            fault = "this tag is mistyped; a tag is written {% name %}, and a comment {# words #}"
        elif any(found[1] in names for found in _ONE_BRACE.finditer(text)):
            fault = "a value needs two braces on each side, as in {{ name }}"
        if fault:
            yield Mistake(f"{fault}; {_TO_PRINT}", number)
        if not text.strip():
            depth = 0


def _bare_lines(tokens: list[tuple[int, str, str]]) -> dict[int, str]:
    """By number, each line without its tags and without what is escaped."""
    lines: dict[int, list[str]] = defaultdict(list)
    previous = None
    for line, kind, text in tokens:
        if kind == TOKEN_DATA and previous != TOKEN_RAW_BEGIN:
            shown = _ESCAPE.sub(lambda m: _ESCAPED_BRACE if m[1] else _HIDDEN + "\n" * m[0].count("\n"), text)
        else:
            shown = _VALUE if kind == TOKEN_VARIABLE_END else _HIDDEN
        for number, part in enumerate(shown.split("\n"), line):
            lines[number].append(part)
        previous = kind
    return {number: "".join(parts) for number, parts in lines.items()}


def note_undrawn(state: StateCore) -> None:
    """A rule for markdown-it, which must run while escaped characters are still tokens of their own."""
    found = state.env.setdefault(LEFTOVERS, [])
    for token in state.tokens:
        if token.type != "inline":
            continue
        first = cast(list[int], token.map)[0]
        text = SWITCH_MARKER.sub("", "".join(map(_printed, token.children or ())))
        for pattern, fault in _UNDRAWN:
            matches = islice(pattern.finditer(text), MAX_PROBLEMS)
            found += dict.fromkeys((first + text.count("\n", 0, match.start()), fault) for match in matches)


def _printed(token: Token) -> str:
    escapes_nothing = token.type == "text_special" and token.content in (token.markup, "\ufffd")
    if token.type == "text" or escapes_nothing:
        return token.content
    if token.type == "link_open" and token.meta.get("label", "").startswith("^"):
        return "[^1]"  # A footnote whose text is an address is read as a link.
    return "\n" if token.type in ("softbreak", "hardbreak") else _HIDDEN
