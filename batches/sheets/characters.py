"""Characters that look like nothing, and those that are another form of an ASCII one."""

import re
import unicodedata

_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe0e\ufe0f\ufeff\uffa0\U000e0000-\U000e007f]"
)
_JOINERS = re.compile("[\u200c\u200d]+")
_SHAPED = re.compile("[\u0600-\u109f\u1780-\u1cff\ua800-\uabff\ufb50-\ufdff\ufe70-\ufefc]")
"""The blocks of Arabic, Mongolian, and the scripts of South and South-East Asia."""
_VIRAMA = 9
_DIGIT = re.compile(r"\d")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans("٪‐‑", "%--")


def visible(text: str) -> str:
    """Without direction marks, zero-width spaces and the like. A joiner stays where it shapes a word."""
    if text.isascii():
        return text
    return _JOINERS.sub(_if_needed, _INVISIBLE.sub("", text)).strip()


def narrow(text: str) -> str:
    """`visible`, with ASCII for full-width characters and for the digits of every script."""
    if text.isascii():
        return text
    return _DIGIT.sub(lambda digit: str(int(digit[0])), visible(text).translate(_NARROW))


def _if_needed(joiner: re.Match[str]) -> str:
    before = joiner.string[joiner.start() - 1 : joiner.start()]
    after = joiner.string[joiner.end() : joiner.end() + 1]
    is_needed = _is_shaped(before) and (_is_shaped(after) or unicodedata.combining(before) == _VIRAMA)
    return joiner[0] if is_needed else ""


def _is_shaped(character: str) -> bool:
    return bool(_SHAPED.match(character)) and unicodedata.category(character)[0] in "LM"
