import pytest

from engross.documents.layout.strips import Field
from engross.documents.tree import Columns, Item, List, Look, PageBreak, Paragraph, Quote
from engross.schemas.errors import InvalidTemplate, LayoutFault
from support.typesetting import heading, lines, marks, pages_of, paragraph, passage, signature, text

PAGE = {"size": (500, 300), "margin": 20}


def places(blocks, **settings):
    """Each line's left edge and baseline."""
    (page,) = pages_of(blocks, **PAGE, **settings)
    return {words.line.text: (words.x, y) for y, words in marks(page.body)}


def test_a_paragraph_is_aligned_as_asked_or_by_its_direction():
    found = places(
        [paragraph("a"), paragraph("א"), Paragraph(text("b"), "center"), Paragraph(text("c"), "right")]
    )
    assert found["a"][0] == 20
    assert found["א"][0] == pytest.approx(480 - passage("א").width)
    assert found["b"][0] == pytest.approx(250 - passage("b").width / 2)
    assert found["c"][0] == pytest.approx(480 - passage("c").width)


def test_the_look_sets_size_and_spacing():
    found = places(
        [paragraph("a\nb"), paragraph("c")], look=Look(font_size=20, line_height=1.5, paragraph_gap=9)
    )
    assert (found["b"][1] - found["a"][1], found["c"][1] - found["b"][1]) == pytest.approx((30, 39))


def test_lines_move_apart_for_marks_that_would_touch():
    tall = "o" + "\u0301" * 6
    found = places([paragraph(f"a\n{tall}")])
    assert found[tall][1] - found["a"][1] > 18


def test_markers_share_their_items_baseline_and_items_share_an_indent():
    inner = List([Item("•", [paragraph("inner")])], ordered=False)
    found = places([List([Item("9.", [heading("nine"), inner]), Item("10.12", [paragraph("ten")])], True)])
    assert [found[marker][1] for marker in ("9.", "•", "10.12")] == [
        found[w][1] for w in ("nine", "inner", "ten")
    ]
    assert (
        20 + passage("10.12").width < found["ten"][0] == found["nine"][0] == found["•"][0] < found["inner"][0]
    )


def test_an_empty_item_keeps_its_marker():
    assert list(places([List([Item("1.", []), Item("2.", [paragraph("b")])], True)])) == ["1.", "2.", "b"]


def test_columns_start_level_and_what_follows_clears_the_tallest():
    found = places([Columns([[paragraph("a")], [paragraph("b"), paragraph("c")]], [1, 3]), paragraph("d")])
    assert found["a"][1] == found["b"][1] < found["c"][1] < found["d"][1]
    assert found["b"][0] == pytest.approx(20 + (460 - 18) / 4 + 18)


def test_columns_taller_than_a_page_continue_on_the_next():
    pages = pages_of([Columns([[paragraph("a\n" * 30)], [paragraph("b\n" * 50)]])], **PAGE)
    printed = "".join(line for page in pages for line in lines(page.body))
    assert (len(pages), printed.count("a"), printed.count("b")) == (3, 30, 50)


def test_signatures_stand_side_by_side_as_far_as_they_fit_with_captions_below():
    (page,) = pages_of([signature("a"), signature("b"), signature("c")], **PAGE)
    (a_top, a), (b_top, b), (c_top, c) = marks(page.body, Field)
    caption_baseline, caption = marks(page.body)[0]
    assert (a.width, a.height) == (190, 56)
    assert a_top == b_top < a_top + 56 < caption_baseline < c_top
    assert caption.x == a.x == c.x < a.x + 190 < b.x


def test_a_signature_name_can_be_used_only_once():
    with pytest.raises(InvalidTemplate, match='"school" appears twice'):
        pages_of([signature("school"), Columns([[signature("school")]])])


def test_a_page_break_inside_columns_is_refused_and_not_dropped():
    with pytest.raises(InvalidTemplate, match="inside columns"):
        pages_of([Columns([[paragraph("a"), PageBreak()], [paragraph("b")]])])


def test_nesting_that_leaves_no_width_is_a_fault():
    block = paragraph("a")
    for _ in range(40):
        block = Quote([block])
    with pytest.raises(LayoutFault, match="less nesting"):
        pages_of([block], **PAGE)
