"""How an update is written. Readers mend broken syntax each in its own way, so none is allowed.

1. An update is its objects, one cross-reference table, a trailer and `startxref`, with only white space
   and comments between. There is no cross-reference stream, hybrid section or object stream.
2. The table lists exactly those objects, each where it starts and in generation 0. It frees none.
3. Every token is spelt as the standard has it, and every stream is as long as it says.
4. Nothing else in it looks like an object or a trailer, which a reader that repairs files searches for.
"""

import re
from io import BytesIO

from pyhanko.pdf_utils.generic import DictionaryObject, Reference, TrailerReference
from pyhanko.pdf_utils.reader import PdfFileReader

from engross.evidence.pdf.values import Refused, entry, number_of, value_of

_TRAILER_ENTRIES = {"/Size", "/Prev", "/Root", "/Info", "/ID"}
_MOST_NEW_NUMBERS = 100_000

_GAP = rb"(?:[ \t\r\n]++|%[^\r\n]*+)*+"
_WORD_END = rb"(?=[ \t\r\n/<>\[\]()%])"
_STRING = rb"\((?:[^\\()]++|\\.)*+\)"
for _ in range(4):  # Parentheses may nest.
    _STRING = rb"\((?:[^\\()]++|\\.|%s)*+\)" % _STRING
_NAME = rb"/(?:[^\0- \x7f-\xff/<>\[\](){}%#]|#(?!00)[0-9A-Fa-f]{2}){0,127}+"
_NUMBER = rb"[+-]?(?:\d{1,10}+(?:\.\d{0,40}+)?|\.\d{1,40}+)"
_WORD = rb"(?:%s|\d{1,7}+[ \r\n]++0[ \r\n]++R|%s|true|false|null)%s" % (_NAME, _NUMBER, _WORD_END)
_TOKENS = rb"(?:%s(?:<<|>>|\[|\]|<[0-9A-Fa-f \r\n]*+>|%s|%s))++%s" % (_GAP, _STRING, _WORD, _GAP)

_BETWEEN = re.compile(_GAP)
_OBJECT = re.compile(rb"([1-9]\d{0,6}) 0 obj%s%s(endobj|stream\r?\n)" % (_WORD_END, _TOKENS), re.DOTALL)
_END_OF_STREAM = re.compile(rb"[\r\n]{0,2}endstream[ \r\n]++endobj")
_ENDING = re.compile(
    rb"xref[ \r\n]++(?:\d++ \d++ ?[\r\n]++(?:\d{10} \d{5} [nf](?: \r| \n|\r\n))++)++"
    rb"trailer%sstartxref[ \r\n]++(\d++)[ \r\n]++%%%%EOF[\r\n]*+" % _TOKENS,
    re.DOTALL,
)
_LANDMARK = re.compile(rb"\d[\s\0]++\d++[\s\0]*+obj|trailer[\s\0]*+[<%]|startxref")
_REFERENCE = re.compile(rb"(?<!\d)(\d{1,10}+)\s++\d++\s++R(?![A-Za-z])")


def check_syntax(reader: PdfFileReader, pdf: bytes, revision: int, start: int, end: int) -> set[int]:
    """The numbers of the objects that `pdf[start:end]` writes."""
    section, table = reader.xrefs.get_xref_container_info(revision), reader.xrefs.get_xref_data(revision)
    if section.stream_ref or table.hybrid:
        raise Refused("it has a cross-reference stream, on which readers may disagree")
    if table.freed:
        raise Refused("an object was deleted")
    written: set[int] = set()
    position = _after_gap(pdf, start, end)
    while found := _OBJECT.match(pdf, position, end):
        number = int(found[1])
        if number in written or table.standard_xrefs.get(number) != (0, position):
            raise Refused(f"object {number} is not where its table says, so readers may disagree on it")
        written.add(number)
        position = found.end()
        if found[2] != b"endobj":
            stream = reader.get_historical_resolver(revision)(Reference(number))
            closing = _END_OF_STREAM.match(pdf, position + value_of(stream, "/Length"), end)
            if not closing:
                raise Refused(f"stream {number} is not as long as it says")
            position = closing.end()
        position = _after_gap(pdf, position, end)
    ending = _ENDING.fullmatch(pdf, position, end)
    if not (ending and int(ending[1]) == position == section.declared_startxref):
        raise Refused("it is not written as the standard has it, so readers may disagree on it")
    listed = written == table.standard_xrefs.keys()
    if not listed or _count_landmarks(pdf, start, end) != len(written) + 2:
        raise Refused("its table does not list exactly its objects, so readers may disagree on them")
    _check_trailer(reader, revision, pdf[position:end])
    return written


def numbers_referred_to(pdf: bytes) -> set[int]:
    """Found without parsing, which takes seconds for a long contract's tags."""
    return set(map(int, _REFERENCE.findall(pdf)))


def _check_trailer(reader: PdfFileReader, revision: int, ending: bytes) -> None:
    # The reader's own view fills in what a trailer leaves out from the earlier ones.
    trailer = DictionaryObject.read_from_stream(
        BytesIO(ending[ending.index(b"<<") :]), TrailerReference(reader)
    )
    earlier = reader.trailer.flatten(revision - 1)
    if unknown := trailer.keys() - _TRAILER_ENTRIES:
        raise Refused(f"the trailer has {min(unknown)}")
    if number_of(entry(trailer, "/Root")) != number_of(entry(earlier, "/Root")):
        raise Refused("the catalog was replaced")
    if "/Info" in earlier and "/Info" not in trailer:
        raise Refused("the title was removed")
    follows = entry(trailer, "/Prev") == reader.xrefs.get_startxref_for_revision(revision - 1)
    if not (follows and trailer["/Size"] <= earlier["/Size"] + _MOST_NEW_NUMBERS):
        raise Refused("its trailer does not follow from the one before")


def _after_gap(pdf: bytes, start: int, end: int) -> int:
    gap = _BETWEEN.match(pdf, start, end)
    return gap.end() if gap else start


def _count_landmarks(pdf: bytes, start: int, end: int) -> int:
    return sum(1 for _ in _LANDMARK.finditer(pdf, start, end))
