"""Direction marks that came with the data, as they do when a number is copied from a phone.

They are taken out before the template runs, because `money` and `date` write marks that must stay.
"""

from typing import Any

from engross.documents.text.bidi import CONTROLS
from engross.schemas.data import Data
from engross.schemas.errors import InvalidRequest


def without_direction_marks(data: Data) -> Data:
    cleaned: Data = _cleaned(data) if _has_marks([data]) else data
    return cleaned


def _has_marks(holders: list[Any]) -> bool:
    for holder in holders:
        for value in (*holder, *holder.values()) if type(holder) is dict else holder:
            if type(value) is str:
                if not value.isascii() and CONTROLS.search(value):
                    return True
            elif type(value) in (dict, list):
                holders.append(value)
    return False


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return CONTROLS.sub("", value)
    if isinstance(value, list):
        return [_cleaned(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    fields = {_cleaned(name): _cleaned(inner) for name, inner in value.items()}
    if len(fields) < len(value):
        raise InvalidRequest("Two field names differ only by an invisible direction mark. Remove one.")
    return fields
