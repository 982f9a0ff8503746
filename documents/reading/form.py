"""A PDF's signature fields and choices."""

from collections.abc import Iterator
from typing import Any

from engross.documents.reading.file import is_ticked, language_of, opened
from engross.schemas.signatures import Choice, Form, SignatureField


def form_of(pdf: bytes) -> Form:
    with opened(pdf) as reader:
        listed = (each.get_object() for each in reader.root_object["/AcroForm"]["/Fields"])
        # A timestamp lives in a field with no area and no tag.
        fields = {str(each["/T"]): each for each in listed if "/StructParent" in each or any(each["/Rect"])}
        language, direction = language_of(reader)
        return Form(
            title=str(getattr(reader.metadata, "title", None) or ""),
            language=language,
            direction=direction,
            fields=[
                SignatureField(
                    name=name,
                    caption=str(field.get("/TU", name)),
                    signed="/V" in field,
                    choices=list(_choices(name, fields)),
                )
                for name, field in fields.items()
                if field["/FT"] == "/Sig"
            ],
        )


def _choices(owner: str, fields: dict[str, Any]) -> Iterator[Choice]:
    for name, box in fields.items():
        if box.get("/EngrossParty") == owner:
            yield Choice(name=name, by=owner, wording=str(box["/TU"]), ticked=is_ticked(box))
