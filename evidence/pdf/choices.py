"""The boxes that a party may tick: those that their field locked in the file that the school signed."""

from typing import Any

from pyhanko.pdf_utils.generic import NameObject, Reference
from pyhanko.pdf_utils.reader import PdfFileReader

from engross.evidence.pdf.boxes import Rectangle
from engross.evidence.pdf.values import entry, items, resolved, value_of
from engross.schemas.evidence import SignatureBox, Tick


def boxes_by_owner(catalog: Any) -> dict[str, list[int]]:
    """The boxes' object numbers, by the name of a signature field."""
    fields = items(value_of(catalog, "/AcroForm", "/Fields"))
    boxes = {value_of(each, "/T"): each.idnum for each in fields if value_of(each, "/FT") == "/Btn"}
    return {
        value_of(each, "/T"): [
            boxes[name] for name in map(resolved, items(value_of(each, "/Lock", "/Fields"))) if name in boxes
        ]
        for each in fields
        if value_of(each, "/Lock", "/Action") == "/Include"
    }


def shows_its_value(box: Any) -> bool:
    """A reader draws `/AS`, and a program reads `/V`."""
    value, state = value_of(box, "/V"), value_of(box, "/AS")
    are_names = isinstance(value, NameObject) and isinstance(state, NameObject)
    return are_names and value == state and value in ("/Yes", "/Off")


def ticks_of(reader: PdfFileReader, signed_revision: int, field: str) -> list[Tick]:
    """As they stand in the whole file, whose additions have been checked."""
    catalog = reader.get_historical_resolver(signed_revision).root
    numbers = boxes_by_owner(catalog).get(field, [])
    pages = [each.idnum for each in items(value_of(catalog, "/Pages", "/Kids"))]
    return [
        Tick(
            name=str(value_of(box, "/T")),
            wording=str(value_of(box, "/TU") or ""),
            ticked=value_of(box, "/V") == "/Yes",
            box=SignatureBox(
                page=pages.index(entry(box, "/P").idnum) + 1, **Rectangle.of(entry(box, "/Rect"))._asdict()
            ),
        )
        for box in (reader.get_object(Reference(number, 0, reader)) for number in numbers)
    ]
