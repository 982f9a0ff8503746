"""The Markdown that templates are written in: CommonMark, with tables, tick boxes and footnotes."""

import re
from functools import cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from engross.documents.template.leftovers import LEFTOVERS, note_undrawn
from engross.documents.template.outline import MARKER, SWITCH_MARKER

MAX_NESTING = 8

_LOGIC = f"(?:{SWITCH_MARKER.pattern})*"
_TICK_BOX = re.compile(rf"(?P<before>{_LOGIC})\[(?P<inside>{_LOGIC}(?:[ xX]{_LOGIC}){{1,2}})\](?!\S)")


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """A link that markdown-it distrusts would be printed as its markup. `Inline` refuses it instead."""
        return True

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        """A value's marker in a host would be turned into Punycode, where `Inline` could not find it."""
        return quote(url, safe="%/:?#@!$&'()*+,;=") if MARKER.search(url) else super().normalizeLink(url)


@cache
def parser(*, footnotes: bool) -> MarkdownIt:
    # Past maxNesting markdown-it drops text without a word, so MAX_NESTING must be met first.
    markdown = _Markdown("commonmark", {"maxNesting": 10 * MAX_NESTING, "store_labels": True})
    markdown.enable(["table", "strikethrough"])
    markdown.core.ruler.before("text_join", "tick_boxes", _find_tick_boxes)
    markdown.core.ruler.before("text_join", LEFTOVERS, note_undrawn)
    if footnotes:
        from mdit_py_plugins.footnote import footnote_plugin

        markdown.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    return markdown


def _find_tick_boxes(state: StateCore) -> None:
    """The plugin for task lists would not let logic decide a tick, and would take `\\[x]` for a box."""
    for item, paragraph, words in zip(state.tokens, state.tokens[1:], state.tokens[2:], strict=False):
        if item.type == "list_item_open" and paragraph.type == "paragraph_open" and words.children:
            first = words.children[0]
            if first.type == "text" and (box := _TICK_BOX.match(first.content)):
                first.content = first.content[box.end() :]
                words.children.insert(0, Token("tick_box", "", 0, content=box["before"] + box["inside"]))
