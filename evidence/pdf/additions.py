"""What may be appended to a PDF after the school has signed. Anything that is not listed is refused.

Each update is compared with the revision before it, entry by entry and by value.

1. It is written so that every reader finds the same objects (`syntax`). Each of its references leads to an
   object, and it defines none that an earlier reference was left waiting for.
2. It signs one field, or adds validation data, or both. No validation data is taken away.
3. The catalog may change `/DSS`, `/Extensions` and `/Version`. The document's properties may name another
   producer and time of change (`metadata`).
4. With a signature, the form may gain that one field, `/SigFlags`, `/DA`, and fonts and forms in `/DR`.
5. An empty signature field may gain its value, its appearance and a lock. Its box stays, or shrinks to
   nothing. A signed field never changes, nor does one that an earlier signature has locked.
6. A new field is a signature and its own widget. It is invisible, or on blank paper of exactly one page.
   A document timestamp is always new and invisible.
7. An appearance cannot draw outside its box (`boxes`).
8. A page may gain the new field at the end of its `/Annots`.
9. A box is ticked only in the update that signs the field which locks it, and only its state changes.
10. Every other object keeps its value.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pyhanko.pdf_utils.generic import IndirectObject, NameObject, Reference, StreamObject, TextStringObject
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.validation import EmbeddedPdfSignature

from engross.evidence.pdf import boxes, choices, metadata, syntax
from engross.evidence.pdf.boxes import Rectangle
from engross.evidence.pdf.signatures import is_document_timestamp, locks
from engross.evidence.pdf.values import (
    Comparison,
    Refused,
    entry,
    items,
    number_of,
    parts,
    resolved,
    value_of,
)
from engross.schemas.errors import VerificationFailed
from engross.schemas.evidence import SignatureBox

_CATALOG_ENTRIES = {"/AcroForm", "/Metadata", "/DSS", "/Extensions", "/Version"}
_FORM_ENTRIES = {"/Fields", "/SigFlags", "/DA", "/DR"}
_FORM_RESOURCES = {"/Font", "/XObject", "/Encoding", "/ProcSet"}
_SIGNING_ENTRIES = {"/V", "/AP", "/F", "/Ff", "/Rect", "/Lock", "/DA", "/DR", "/MK"}
_NEW_FIELD_ENTRIES = _SIGNING_ENTRIES | {"/Type", "/Subtype", "/FT", "/T", "/TU", "/P"}
_VALIDATION_DATA = ("/Certs", "/OCSPs", "/CRLs")


def check_additions(reader: PdfFileReader, pdf: bytes, ends: Sequence[int]) -> dict[str, SignatureBox]:
    """Raise unless each update keeps the rules. Returns where the later signatures show, by field."""
    signed = reader.embedded_signatures[0].signed_revision
    if signed == len(ends) - 1:
        return {}
    contract = _Contract(reader, signed, pdf[: ends[signed]])
    shown: dict[str, SignatureBox] = {}
    rewritten: set[int] = set()
    for revision in range(signed + 1, len(ends)):
        try:
            written = syntax.check_syntax(reader, pdf, revision, ends[revision - 1], ends[revision])
            rewritten |= written
            shown |= _Update(contract, revision, written, rewritten).check()
        except Refused as refusal:
            raise VerificationFailed(
                f"The document was changed after signing. In addition {revision - signed}, {refusal}."
            ) from None
    return shown


class _Contract:
    """The file as the school signed it."""

    def __init__(self, reader: PdfFileReader, revision: int, pdf: bytes) -> None:
        self.reader, self.pdf = reader, pdf
        signed = reader.get_historical_resolver(revision)
        self.revision = revision
        self.catalog: int = signed.root_ref.idnum
        self.page_tree = entry(signed.root, "/Pages")
        self.pages = [each.idnum for each in items(value_of(self.page_tree, "/Kids"))]
        """engross hangs every page on the root of the tree."""
        descriptions = entry(signed.trailer_view, "/Info"), entry(signed.root, "/Metadata")
        self.boxes = choices.boxes_by_owner(signed.root)
        self.open_to_change = set(map(number_of, (*descriptions, entry(signed.root, "/AcroForm"))))

    def has(self, number: int) -> bool:
        return _is_defined(self.reader, number, self.revision)

    @cached_property
    def referred_to(self) -> set[int]:
        return syntax.numbers_referred_to(self.pdf)


class _Update:
    def __init__(self, contract: _Contract, revision: int, written: set[int], rewritten: set[int]) -> None:
        self._contract, self._reader, self._revision = contract, contract.reader, revision
        self._written, self._rewritten = written, rewritten
        self._before = self._reader.get_historical_resolver(revision - 1)
        self._after = self._reader.get_historical_resolver(revision)
        self._fields = [each.idnum for each in items(value_of(self._before.root, "/AcroForm", "/Fields"))]
        self._anchors = {contract.catalog, contract.page_tree.idnum, *contract.pages, *self._fields}
        self._comparison = Comparison(rewritten, self._anchors)

    def check(self) -> dict[str, SignatureBox]:
        self._check_references()
        signature = self._signature()
        self._check_catalog(is_signed=signature is not None)
        field = _field_number(signature) if signature else None
        new_field = None if field in self._fields else field
        self._check_form(new_field, is_signed=signature is not None)
        pages = self._pages_that_gain(new_field)
        own_boxes = self._contract.boxes.get(signature.field_name, []) if signature and not new_field else []
        self._check_the_rest(field, own_boxes)
        if signature is None or field is None:
            return {}
        self._check_not_locked(signature, signature.field_name)
        for number in own_boxes:
            self._check_tick(signature, *self._versions(number))
        box = self._check_new_field(field, pages) if new_field else self._check_filled_field(field)
        if is_document_timestamp(signature) and (box or not new_field):
            raise Refused("a timestamp takes the place of a visible signature")
        return {signature.field_name: box} if box else {}

    def _versions(self, number: int) -> tuple[Any, Any]:
        return self._before(Reference(number)), self._after(Reference(number))

    def _is_new(self, number: int | None) -> bool:
        return number in self._written and not _is_defined(self._reader, number, self._revision - 1)

    def _allow(self, what: str, old: Any, new: Any, entries: set[str]) -> set[str]:
        changed = self._comparison.changed_entries(old, new)
        if refused := changed - entries:
            raise Refused(f"{min(refused)} of {what} was changed")
        return changed

    def _check_references(self) -> None:
        for number in self._written:
            value = self._after(Reference(number))
            if self._is_new(number) and number in self._contract.referred_to:
                raise Refused(f"object {number} is defined, which the signed file lacked and referred to")
            if isinstance(value, IndirectObject) or (
                isinstance(value, dict) and value_of(value, "/Type") in ("/ObjStm", "/XRef")
            ):
                raise Refused(f"object {number} is of a kind on which readers may disagree")
            for target in map(number_of, parts(value)):
                if target is not None and not _is_defined(self._reader, target, self._revision):
                    raise Refused(f"object {number} refers to one that does not exist")

    def _signature(self) -> EmbeddedPdfSignature | None:
        found = [each for each in self._reader.embedded_signatures if each.signed_revision == self._revision]
        if len(found) > 1:
            raise Refused("two fields are signed at once")
        return found[0] if found else None

    def _check_catalog(self, *, is_signed: bool) -> None:
        old, new = self._before.root, self._after.root
        changed = self._allow("the catalog", old, new, _CATALOG_ENTRIES)
        if "/Version" in changed and value_of(new, "/Version") not in ("/1.7", "/2.0"):
            raise Refused("the version of PDF was changed")
        had, has = _validation_data(old), _validation_data(new)
        if not had <= has:
            raise Refused("validation data was taken away")
        infos = (entry(each.trailer_view, "/Info") for each in (self._before, self._after))
        metadata.check_info(self._comparison, *infos)
        metadata.check_xmp(self._comparison, value_of(old, "/Metadata"), value_of(new, "/Metadata"))
        if not is_signed and had == has:
            raise Refused("the file was saved again, with a change that is not a signature")

    def _check_form(self, new_field: int | None, *, is_signed: bool) -> None:
        old, new = (value_of(each.root, "/AcroForm") for each in (self._before, self._after))
        changed = self._allow("the form", old, new, _FORM_ENTRIES if is_signed else set())
        fields = list(map(number_of, items(entry(new, "/Fields"))))
        if fields != ([*self._fields, new_field] if new_field else self._fields):
            raise Refused("the form's fields were changed, beyond the one that is signed")
        if "/SigFlags" in changed and value_of(new, "/SigFlags") != 3:
            raise Refused("/SigFlags of the form was changed")
        if "/DA" in changed and "/DA" in old:
            raise Refused("/DA of the form was changed")
        self._allow("the form's resources", entry(old, "/DR"), entry(new, "/DR"), _FORM_RESOURCES)
        had, has = (value_of(each, "/DR", "/Font") or {} for each in (old, new))
        self._allow("the form's fonts", had, has, has.keys() - had.keys())

    def _pages_that_gain(self, new_field: int | None) -> list[int]:
        gaining = []
        for index, number in enumerate(self._contract.pages):
            if number not in self._rewritten:
                continue
            old, new = self._versions(number)
            self._allow(f"page {index + 1}", old, new, {"/Annots"})
            had, has = (items(entry(each, "/Annots")) for each in (old, new))
            if new_field and has and number_of(has[-1]) == new_field:
                has.pop()
                gaining.append(index)
            if list(map(number_of, had)) != list(map(number_of, has)):
                raise Refused(f"the annotations of page {index + 1} were changed")
        return gaining

    def _check_the_rest(self, signed_field: int | None, own_boxes: list[int]) -> None:
        """What earlier updates wrote is compared again, since it may lead to an object that this one writes.

        Of the objects that updates added, only fields need a look of their own. Any other matters only
        through one of these, or one of the school's, that leads to it.
        """
        contract = self._contract
        ruled = {contract.catalog, *contract.pages, *contract.open_to_change, signed_field, *own_boxes}
        for number in sorted(self._rewritten - ruled):
            if number in self._fields:
                old, new = self._versions(number)
                self._allow(f'the field "{value_of(old, "/T")}"', old, new, set())
            elif contract.has(number) and not self._comparison.same(*self._versions(number)):
                raise Refused(f"object {number}, which is part of what was signed, was replaced")

    def _check_tick(self, signature: EmbeddedPdfSignature, old: Any, new: Any) -> None:
        name = value_of(old, "/T")
        if self._allow(f'the choice "{name}"', old, new, {"/V", "/AS"}):
            self._check_not_locked(signature, name)
            if not choices.shows_its_value(new):
                raise Refused(f'the choice "{name}" is neither plainly ticked nor plainly empty')

    def _check_not_locked(self, signature: EmbeddedPdfSignature, name: str) -> None:
        if is_document_timestamp(signature):
            return
        for earlier in self._reader.embedded_signatures:
            if earlier.signed_revision < self._revision and locks(earlier, name):
                done = "signed" if name == signature.field_name else "ticked"
                raise Refused(f'"{name}" is {done}, which "{earlier.field_name}" had locked')

    def _check_filled_field(self, number: int) -> SignatureBox | None:
        old, new = self._versions(number)
        what = f'the field "{value_of(old, "/T")}"'
        self._allow(what, old, new, set() if "/V" in old else _SIGNING_ENTRIES - ({"/Lock"} & old.keys()))
        box, now = Rectangle.of(entry(old, "/Rect")), Rectangle.of(entry(new, "/Rect"))
        if now != box and not now.is_point:
            raise Refused(f"the box of {what} was moved")
        self._check_widget(new)
        return _place(self._contract.pages.index(entry(old, "/P").idnum), box)

    def _check_new_field(self, number: int, pages: list[int]) -> SignatureBox | None:
        field = self._after(Reference(number))
        if unknown := field.keys() - _NEW_FIELD_ENTRIES:
            raise Refused(f"a new field has {min(unknown)}")
        kinds = [value_of(field, key) for key in ("/Subtype", "/FT", "/Type") if key in field]
        names = [each if isinstance(each, NameObject) else None for each in kinds]
        if not self._is_new(number) or names not in (["/Widget", "/Sig"], ["/Widget", "/Sig", "/Annot"]):
            raise Refused("a new field is not a signature's own widget")
        name, taken = value_of(field, "/T"), {self._before(Reference(each))["/T"] for each in self._fields}
        if not isinstance(name, TextStringObject) or not name or "." in name or name in taken:
            raise Refused("a new field has no name of its own")
        self._check_widget(field)
        box = Rectangle.of(entry(field, "/Rect"))
        if box.is_point and not pages:
            return None
        page = self._contract.pages[pages[0]] if len(pages) == 1 else None
        if page is None or ("/P" in field and number_of(entry(field, "/P")) != page):
            raise Refused("a new field is not on exactly one page")
        if not box.is_point:
            boxes.check_blank(self._contract.pdf, pages[0], self._before(Reference(page)), box)
        return _place(pages[0], box)

    def _check_widget(self, widget: Any) -> None:
        if not self._is_new(number_of(entry(widget, "/V"))):
            raise Refused("a field is given a signature that is not new")
        if value_of(widget, "/MK"):
            raise Refused("a signature asks the reader to draw a frame")
        boxes.check_confined(widget, self._anchors)


def _field_number(signature: EmbeddedPdfSignature) -> int:
    reference = signature.sig_field.container_ref
    if not isinstance(reference, Reference):
        raise Refused("a field is not an object of its own")
    return reference.idnum


def _place(page_index: int, box: Rectangle) -> SignatureBox | None:
    return None if box.is_point else SignatureBox(page=page_index + 1, **box._asdict())


def _is_defined(reader: PdfFileReader, number: int, revision: int) -> bool:
    return reader.xrefs.get_historical_ref(Reference(number), revision) is not None


def _validation_data(catalog: Any) -> set[tuple[str, bytes | str]]:
    store = value_of(catalog, "/DSS") or {}
    streams = [(kind, resolved(each)) for kind in _VALIDATION_DATA for each in items(entry(store, kind))]
    unknown = store.keys() - {"/Type", "/VRI", *_VALIDATION_DATA}
    if unknown or not all(isinstance(each, StreamObject) for _, each in streams):
        raise Refused("something else is stored among the validation data")
    signatures = value_of(store, "/VRI") or {}
    return {*((kind, each.data) for kind, each in streams), *(("/VRI", key) for key in signatures)}
