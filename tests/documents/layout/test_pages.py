from collections import Counter

import pytest

from engross.documents.layout.strips import Field
from engross.documents.tree import Columns, Keep, PageBreak, Rule
from engross.documents.typesetter import MAX_PAGES
from engross.schemas.errors import LayoutFault, LimitExceeded
from support.random_documents import RandomDocument
from support.typesetting import heading, lines, marks, page_numbers, pages_of, paragraph, signature, text

FIVE_LINES = {"size": (300, 5 * 14 + 80), "margin": 40}
SWEEP = range(30, 111)


def numbered(count, word="line"):
    return paragraph("\n".join(f"{word} {number}" for number in range(1, count + 1)))


def bodies(blocks, **settings):
    return [lines(page.body) for page in pages_of(blocks, **settings)]


@pytest.mark.parametrize(("count", "split"), [(5, [5]), (6, [4, 2]), (7, [5, 2]), (11, [5, 4, 2])])
def test_a_paragraph_never_leaves_its_last_line_alone(count, split):
    assert [len(body) for body in bodies([numbered(count)], **FIVE_LINES)] == split


def test_a_paragraph_never_leaves_its_first_line_alone():
    assert [len(body) for body in bodies([numbered(3), numbered(4)], **FIVE_LINES)] == [3, 4]


def test_a_heading_always_shares_a_page_with_the_start_of_its_paragraph():
    pages_with_heading = set()
    for filler in SWEEP:
        pages = bodies([numbered(filler), heading("Refunds"), heading("Early", 3), numbered(5, "refund")])
        (number,) = [number for number, body in enumerate(pages) if "Refunds" in body]
        assert {"Early", "refund 1", "refund 2"} <= set(pages[number])
        pages_with_heading.add(number)
    assert pages_with_heading == {0, 1, 2}


@pytest.mark.parametrize(
    "ending",
    [
        [signature("school"), signature("guardian")],
        [
            Rule(),
            Keep([heading("Signatures"), signature("school"), signature("guardian"), signature("third")]),
        ],
        [Columns([[signature("school")], [signature("guardian")]])],
    ],
    ids=["bare", "kept under a heading", "in columns"],
)
def test_signatures_stay_whole_with_their_names_and_some_closing_text(ending):
    counts = set()
    for filler in SWEEP:
        *earlier, last = pages_of([numbered(filler), numbered(4, "closing"), *ending])
        assert not any(marks(page.body, Field) for page in earlier)
        assert {"closing 3", "closing 4", "For school", "For guardian"} <= set(lines(last.body))
        assert max(top + strip.height for top, strip in last.body) <= 841.89 - 56 + 1e-6
        counts.add(len(earlier))
    assert counts == {0, 1, 2}


def test_a_kept_group_moves_to_the_next_page_whole():
    blocks = [numbered(2), Keep([paragraph("a"), paragraph("b"), paragraph("c")])]
    assert bodies(blocks, **FIVE_LINES) == [["line 1", "line 2"], ["a", "b", "c"]]


def test_a_kept_group_taller_than_a_page_starts_where_it_is():
    assert [len(body) for body in bodies([paragraph("a"), Keep([numbered(8)])], **FIVE_LINES)] == [4, 5]


def test_page_breaks_start_pages_but_never_blank_ones():
    blocks = [PageBreak(), paragraph("a"), PageBreak(), PageBreak(), paragraph("b"), PageBreak()]
    assert bodies(blocks) == [["a"], ["b"]]


@pytest.mark.parametrize("tail", [Rule(), paragraph(""), paragraph(" \n \n ")])
def test_nothing_blank_earns_a_last_page(tail):
    assert len(bodies([numbered(5), tail], **FIVE_LINES)) == 1


def test_an_empty_document_has_one_page():
    assert bodies([]) == [[]]


def test_every_footer_knows_the_final_count_of_pages():
    pages = pages_of([numbered(14)], footer=page_numbers, **FIVE_LINES)
    assert [lines(page.footer) for page in pages] == [["1 of 3"], ["2 of 3"], ["3 of 3"]]


def test_a_header_or_footer_that_outgrows_its_margin_pushes_the_body_aside():
    def tall_on_the_last_page(page, pages):
        return text("a\nb\nc\nd\ne\nf" if page == pages else "a")

    for page in pages_of([numbered(120)], tall_on_the_last_page, tall_on_the_last_page):
        header, body, footer = ([y for y, _ in marks(part)] for part in (page.header, page.body, page.footer))
        assert 18 < min(header) <= max(header) < min(body) - 10
        assert max(body) + 10 < min(footer) <= max(footer) < 841.89 - 18


def test_a_footer_that_leaves_no_room_is_a_fault():
    with pytest.raises(LayoutFault, match="taller than the room"):
        pages_of([paragraph("a")], footer=lambda *_: text("a\n" * 100))


def test_a_signature_that_no_page_can_hold_is_a_fault():
    with pytest.raises(LayoutFault, match="Shorten the caption"):
        pages_of([signature("school", "a\n" * 100)])


def test_the_count_of_pages_has_a_limit():
    page = [paragraph("a"), PageBreak()]
    assert len(pages_of(page * MAX_PAGES)) == MAX_PAGES
    with pytest.raises(LimitExceeded, match="2,000 pages"):
        pages_of(page * (MAX_PAGES + 1))


def test_any_document_keeps_each_character_once_and_inside_the_margins():
    for seed in range(120):
        document = RandomDocument(seed)
        printed = ""
        for page in pages_of(document.blocks, size=(420, 400), margin=30, language=document.language):
            for y, words in marks(page.body):
                assert 30 < y < 370, seed
                assert 30 - 1e-6 <= words.x <= 390 - words.line.width + 1e-6, seed
                printed += words.line.text if words.tag else ""
        assert Counter("".join(printed.split())) == Counter("".join(document.printed.split())), seed
