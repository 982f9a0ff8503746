"""template.toml: a template's name, language, page, fonts, style, parties and remote assets."""

import posixpath
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from babel import Locale, UnknownLocaleError
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from engross.documents.content import MANIFEST
from engross.documents.template.dates import time_zone
from engross.documents.template.faults import invalid, place, suggestion
from engross.documents.tree import Align, Borders, Colour, Look
from engross.schemas.digests import digest_of
from engross.schemas.signatures import Order
from engross.schemas.templates import RemoteAsset

_POINTS_PER = {"pt": 1.0, "mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72.0}
_LENGTH = re.compile(r"([0-9]{1,5}(?:\.[0-9]+)?)\s*(pt|mm|cm|in)", re.IGNORECASE)
_PAGE_SIZES = {
    "a3": "297mm x 420mm",
    "a4": "210mm x 297mm",
    "a5": "148mm x 210mm",
    "letter": "8.5in x 11in",
    "legal": "8.5in x 14in",
}
_SIDES: tuple[Align, ...] = ("left", "center", "right")
_MIN_TEXT_AREA = 72.0
_MAX_PAGE_SIDE = 14_400.0
_MAX_REMOTE_ASSETS = 20


def locale_of(language: str) -> Locale:
    try:
        if re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", language):
            return Locale.parse(language, sep="-")
    except ValueError, UnknownLocaleError:
        pass
    raise ValueError('a language is a tag such as "en-IN" or "hi"')


def asset_path(written: str, files: Mapping[str, bytes]) -> str:
    path = posixpath.normpath(unicodedata.normalize("NFC", written).replace("\\", "/"))
    if path not in files:
        raise ValueError(
            f"{written} is not a font or image in the template's folder{suggestion(path, files)}"
        )
    return path


def positive_points(length: object) -> float:
    if not (points := _points(length)):
        raise ValueError("a size must be above 0")
    return points


def _points(length: object) -> float:
    if not (match := _LENGTH.fullmatch(str(length).strip())):
        raise ValueError('a length is a number and pt, mm, cm or in, such as "20mm"')
    return float(match[1]) * _POINTS_PER[match[2].lower()]


def _text_size(length: object) -> float:
    if not 4 <= (size := _points(length)) <= 72:
        raise ValueError("must be from 4pt to 72pt")
    return size


def _page_size(size: object) -> tuple[float, float]:
    sides = re.split("[x×]", _PAGE_SIZES.get(str(size).lower(), str(size)))
    if len(sides) != 2 or max(map(_points, sides)) > _MAX_PAGE_SIDE:
        raise ValueError('must be A3, A4, A5, Letter, Legal, or a size such as "140mm x 210mm" up to 200in')
    return _points(sides[0]), _points(sides[1])


def _margins(margin: object) -> tuple[float, float, float, float]:
    lengths = [_points(length) for length in re.split(r"(?<=[a-zA-Z])\s+", str(margin).strip())]
    if len(lengths) not in (1, 2, 4):
        raise ValueError(
            "takes one length, two (top and bottom, then sides) or four (clockwise from the top)"
        )
    top, right, bottom, left = (lengths * 4)[:4]
    return top, right, bottom, left


def colour_of(colour: object) -> Colour:
    if not (match := re.fullmatch("#([0-9a-f]{3}|[0-9a-f]{6})", str(colour).lower())):
        raise ValueError('must be a colour such as "#1c3b5e"')
    red, green, blue = bytes.fromhex(match[1] if len(match[1]) == 6 else "".join(d * 2 for d in match[1]))
    return red / 255, green / 255, blue / 255


def _running(given: object) -> dict[Align | None, str]:
    """By where each part stands. One text takes the whole width."""
    if isinstance(given, str):
        return {None: given} if given else {}
    if isinstance(given, dict):
        texts = {"center" if side == "centre" else side: text for side, text in given.items()}
        parts: dict[Align | None, str] = {side: texts[side] for side in _SIDES if side in texts}
        if len(parts) == len(given) and all(isinstance(text, str) for text in parts.values()):
            return {side: text for side, text in parts.items() if text}
    raise ValueError("must be a text, or a table with a text for any of left, center and right")


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise ValueError('must be up to 100 letters, digits, dots, - and _, such as "summer-school"')
    return name


def _title(title: str) -> str:
    if not title.strip() or len(title) > 300 or re.search(r"[\x00-\x1f\ufffe\uffff]|\{[{%]", title):
        raise ValueError("must be one line of plain text, of up to 300 characters and without Jinja")
    return title


def _language(language: str) -> str:
    locale_of(tag := language.replace("_", "-"))
    return tag


def _font(path: str, info: ValidationInfo) -> str:
    return asset_path(path, info.context or {})


def _remote_path(path: str) -> str:
    if not re.fullmatch(r"(fonts|images)(/\w[\w -]*)+(\.[\w-]+)+", path):
        raise ValueError('must be a quoted path in images/ or fonts/, such as "images/logo.png"')
    return unicodedata.normalize("NFC", path)


_RemoteAssets = Annotated[
    dict[Annotated[str, AfterValidator(_remote_path)], RemoteAsset], Field(max_length=_MAX_REMOTE_ASSETS)
]
_Colour = Annotated[Colour, PlainValidator(colour_of)]
_Running = Annotated[dict[Align | None, str], PlainValidator(_running)]
_Font = Annotated[str, AfterValidator(_font)]
_TextSize = Annotated[float, PlainValidator(_text_size)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Page(_Table):
    size: Annotated[tuple[float, float], PlainValidator(_page_size)] = _page_size("A4")
    orientation: Literal["portrait", "landscape"] = "portrait"
    margin: Annotated[tuple[float, float, float, float], PlainValidator(_margins)] = _margins("20mm")
    header: _Running = {}
    footer: _Running = {}
    first_header: _Running | None = None
    first_footer: _Running | None = None

    @property
    def turned_size(self) -> tuple[float, float]:
        return (max(self.size), min(self.size)) if self.orientation == "landscape" else self.size

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        (width, height), (top, right, bottom, left) = self.turned_size, self.margin
        if min(width - left - right, height - top - bottom) < _MIN_TEXT_AREA:
            raise ValueError("the margins leave less than an inch for the text; make them narrower")
        return self


class Fonts(_Table):
    regular: _Font | None = None
    bold: _Font | None = None
    italic: _Font | None = None
    bold_italic: _Font | None = None
    fallback: list[_Font] = []


class Style(_Table):
    font_size: _TextSize | None = None
    line_height: Annotated[float, Field(ge=1.2, le=3)] | None = None
    paragraph_gap: Annotated[float, PlainValidator(_points)] | None = None
    heading_sizes: Annotated[list[_TextSize], Field(max_length=6)] = []
    text_colour: _Colour | None = None
    accent_colour: _Colour | None = None
    muted_colour: _Colour | None = None
    rule_colour: _Colour | None = None
    shade_colour: _Colour | None = None
    border_colour: _Colour | None = None
    align: Literal["start", "justify"] | None = None
    hyphenate: bool | None = None
    table_borders: Borders | None = None

    @property
    def look(self) -> Look:
        """Headings that are not given a size grow with the text."""
        usual = Look()
        scale = (self.font_size or usual.font_size) / usual.font_size
        sizes = (
            *self.heading_sizes,
            *(size * scale for size in usual.heading_sizes[len(self.heading_sizes) :]),
        )
        given = {name: value for name, value in self if value is not None}
        given["heading_sizes"] = sizes
        return replace(usual, **given)


class Parties(_Table):
    sign: Order = "at once"


class Manifest(_Table):
    name: Annotated[str, AfterValidator(_name)]
    title: Annotated[str, AfterValidator(_title)]
    language: Annotated[str, AfterValidator(_language)]
    timezone: Annotated[str, AfterValidator(lambda name: time_zone(name).key)] | None = None
    page: Page = Page()
    fonts: Fonts = Fonts()
    style: Style = Style()
    parties: Parties = Parties()
    remote: _RemoteAssets = {}


class _Remotes(BaseModel):
    """The part of the manifest that must be read before the files that it names are there."""

    remote: _RemoteAssets = {}


def read_manifest(source: str, files: Mapping[str, bytes]) -> Manifest:
    for path, asset in remote_assets(source).items():
        fault = None
        if path not in files:
            fault = "is not fetched yet; commit the folder, and load its `engross template export`"
        elif digest_of(files[path]) != asset.sha256:
            fault = "does not have this sha256; correct that, or delete the file to have it fetched"
        if fault:
            raise invalid((place(MANIFEST, line_of("remote", source)), f"{path} {fault}"))
    return _read(Manifest, source, files)


def remote_assets(source: str) -> dict[str, RemoteAsset]:
    return _read(_Remotes, source, {}).remote


def _read[M: BaseModel](model: type[M], source: str, files: Mapping[str, bytes]) -> M:
    try:
        return model.model_validate(tomllib.loads(source), context=files)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        raise invalid(
            (place(MANIFEST, int(line[1]) if line else None), f"is not valid TOML: {error}")
        ) from None
    except RecursionError:
        raise invalid((MANIFEST, "is nested too deeply")) from None
    except ValidationError as error:
        raise invalid(*(_problem(details, source) for details in error.errors())) from None


def line_of(key: str, source: str) -> int | None:
    """Where a key's value starts. tomllib keeps no positions, and our keys are unique across tables."""
    found = re.search(
        rf"""^[ \t\[]*(\w+\.)?{re.escape(key)}[ \t]*(\]|=[ \t]*(("{{3}}|'{{3}})\n)?)""", source, re.MULTILINE
    )
    return source.count("\n", 0, found.end()) + 1 if found else None


def _problem(details: ErrorDetails, source: str) -> tuple[str, str]:
    *tables, key = (part for part in details["loc"] if isinstance(part, str) and part != "[key]")
    fault = details["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if details["type"] == "missing":
        fault = "is missing; add it" + ("" if tables else " at the top of the file")
    elif details["type"] == "extra_forbidden":
        table: Any = Manifest.model_fields[tables[0]].annotation if tables else Manifest
        known = RemoteAsset.model_fields if tables[:1] == ["remote"] else table.model_fields
        fault = f"is not a setting here{suggestion(key, known)}"
    line = line_of(key, source) or (line_of(tables[0], source) if tables else None)
    return place(MANIFEST, line), f"{'.'.join([*tables, key])}: {fault}"
