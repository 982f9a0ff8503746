"""An annex as HTML: a picture of each page, and then its words."""

from collections.abc import Callable
from html import escape
from typing import Any

MARK = "/EngrossAnnex"
MAX_PICTURE_BYTES = 1024 * 1024
"""Of the annexes' pages together. Past it, a page is given by its name and its words."""
MAX_SCAN_BYTES = 4 * 1024 * 1024
"""The same for a page that has no words, and so has nothing else to show."""


class Annexes:
    def __init__(self, data_address: Callable[[Any], str]) -> None:
        self._data_address = data_address
        self._picture_bytes = 0

    def section(self, tags: list[Any]) -> str:
        return f'<section class="annex">\n{"".join(map(self._element, tags))}</section>\n'

    def _element(self, tag: Any) -> str:
        if tag["/S"] == "/P":
            words = escape(tag["/EngrossText"], quote=False).replace("\n", "<br>\n")
            return f'<p dir="auto">{words}</p>\n'
        name, picture = escape(tag["/Alt"]), ""
        if self._picture_bytes < (MAX_PICTURE_BYTES if tag["/Pg"][MARK]["/Characters"] else MAX_SCAN_BYTES):
            address = self._data_address(tag["/Pg"]["/Resources"]["/XObject"]["/I0"])
            self._picture_bytes += len(address)
            picture = f'<img src="{address}" alt="{name}">'
        return f"<figure>{picture}<figcaption>{name}</figcaption></figure>\n"
