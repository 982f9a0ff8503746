"""What parties read, in each language: a folder of gettext catalogs, whose message ids are keys.

A folder's catalogs are read as one. A language or a message that is missing falls back to English.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

from babel import Locale
from babel.dates import format_datetime
from babel.messages.pofile import read_po

from engross.schemas.signatures import Direction

_FOLDER = Path(__file__).parent
_FALLBACK = "en"


@dataclass(frozen=True)
class Catalog:
    language: str
    """The tag of the language that the messages are in."""
    messages: dict[str, str]

    @property
    def direction(self) -> Direction:
        return direction_of(self.language)

    def text(self, key: str, /, **values: object) -> str:
        """Plain text, with each `{name}` filled in. Escape it for HTML."""
        return self.messages[key].format(**values)

    def moment(self, time: datetime, zone: str | None = None) -> str:
        """A date and time with its zone, which is UTC unless one is named."""
        locale = Locale.parse(self.language, sep="-")
        return format_datetime(time, "d MMMM y, HH:mm z", ZoneInfo(zone) if zone else UTC, locale)


def direction_of(language: str) -> Direction:
    return "rtl" if Locale.parse(language, sep="-").text_direction == "rtl" else "ltr"


@lru_cache(maxsize=64)
def catalog_for(language: str) -> Catalog:
    """`language` is a template's, such as `hi-IN`."""
    base = language.partition("-")[0].lower()
    if not (base.isalpha() and (_FOLDER / base).is_dir()):
        language = base = _FALLBACK
    return Catalog(language, _read(_FALLBACK) | _read(base))


def _read(language: str) -> dict[str, str]:
    messages: dict[str, str] = {}
    for path in sorted((_FOLDER / language).glob("*.po")):
        with path.open("rb") as file:
            messages |= {str(each.id): str(each.string) for each in read_po(file) if each.id and each.string}
    return messages
