"""Lines to sign on, typed as underscores above their captions, as signature fields."""

import re

from engross.documents.authoring.word.words import Style, markdown_of

_LINE = re.compile(r"_{5,}")
_GAP = re.compile(r"\s*\t\s*| {3,}")
_SCHOOLS = re.compile(
    r"\b(principal|head ?(teacher|master|mistress)|registrar|bursar|for .*(school|academy|college))\b",
    re.IGNORECASE,
)


def signature_fields(lines: str, captions: str) -> str | None:
    """None unless each line has a caption, and just one of them is the school's."""
    names = _GAP.split(captions.strip())
    if _LINE.sub("", lines).strip() or len(_LINE.findall(lines)) != len(names):
        return None
    if sum(1 for name in names if _SCHOOLS.search(name)) != 1:
        return None
    fields = []
    for number, name in enumerate(names, 1):
        field = "school" if _SCHOOLS.search(name) else f"party{number}"
        caption = markdown_of([(letter, Style()) for letter in name])
        fields.append(f'{{% signature "{field}" %}}{caption}{{% endsignature %}}')
    return "\n".join(fields)
