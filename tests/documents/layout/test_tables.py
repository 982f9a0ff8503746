import pytest

from engross.documents.layout.strips import Fill
from engross.schemas.errors import LayoutFault
from support.typesetting import heading, lines, marks, pages_of, paragraph, table

SMALL = {"size": (300, 200), "margin": 20}
PROSE = "Laboratory chemistry for students who have not worked in a laboratory before. "


def courses(count):
    return table(["Code", "Fee"], [[f"C{number}", "₹900"] for number in range(count)])


def first_page(block, **settings):
    return pages_of([block], **settings)[0].body


@pytest.mark.parametrize("count", [0, 3, 11, 200, 2000])
def test_every_row_appears_once_under_a_header_on_each_page(count):
    pages = [lines(page.body) for page in pages_of([courses(count)])]
    assert all(page[:2] == ["Code", "Fee"] for page in pages)
    assert [code for page in pages for code in page[2::2]] == [f"C{number}" for number in range(count)]


def test_a_repeated_header_is_not_read_out_again():
    first, second, *_ = pages_of([courses(20)], **SMALL)
    assert [marks(page.body)[0][1].tag is None for page in (first, second)] == [False, True]


def test_neither_the_header_nor_the_last_row_is_ever_alone():
    for filler in range(1, 12):
        for count in range(2, 12):
            pages = pages_of([paragraph("a\n" * filler), heading("Fees"), courses(count)], **SMALL)
            pages = [lines(page.body) for page in pages]
            assert all("₹900" in page for page in pages if "Code" in page or "Fees" in page)
            assert pages[-1].count("₹900") >= 2


def test_a_row_taller_than_a_page_continues_with_each_line_once():
    terms = [f"Term {number}" for number in range(1, 151)]
    pages = pages_of([paragraph("Items"), table(["Item", "Description"], [["1", "\n".join(terms)]])])
    assert "Term 1" in lines(pages[0].body)
    assert [line for page in pages for line in lines(page.body) if line.startswith("Term")] == terms
    assert all("Description" in lines(page.body) for page in pages)


def test_a_row_that_fits_on_a_page_is_not_split():
    pages = pages_of([table(["H"], [["a\n" * 7], ["b\n" * 7]])], **SMALL)
    assert ["".join(lines(page.body)) for page in pages] == ["Haaaaaaa", "Hbbbbbbb"]


def test_short_columns_stay_on_one_line_beside_a_long_one():
    row = ["12 March 2027", PROSE * 5, "₹ 1,20,500.00"]
    assert {row[0], row[2]} <= set(lines(first_page(table(["Due", "Course", "Fee"], [row]))))


def test_a_column_is_widened_for_its_longest_word_when_there_is_room():
    word = "accounts.receivable@lakeview.example"
    assert word in lines(first_page(table(list("ABCD"), [[PROSE, PROSE, PROSE, word]])))


def test_an_endless_word_wraps_without_squeezing_the_amounts():
    found = lines(first_page(table(["Note", "Fee"], [["x" * 300, "₹1,20,500.00"]])))
    assert "₹1,20,500.00" in found
    assert "".join(found).count("x") == 300


def test_an_author_can_set_widths_and_alignment():
    block = table(["", "", ""], [["a", "b", "c"]], ["left", "center", "right"], widths=[1, 2, 2])
    a, b, c = (words for _, words in marks(first_page(block, size=(540, 200), margin=20)))
    padding = a.x - 20
    assert b.x + b.line.width / 2 == pytest.approx(220)
    assert c.x + c.line.width == pytest.approx(520 - padding)


def test_a_table_with_an_empty_header_has_no_header_row():
    assert len(marks(first_page(table(["", ""], [["a", "b"]])), Fill)) == 1


def test_a_right_to_left_template_starts_its_columns_on_the_right():
    code, fee = (words for _, words in marks(first_page(courses(0), language="ar")))
    assert code.x > fee.x


def test_more_columns_than_can_hold_a_letter_is_a_fault():
    with pytest.raises(LayoutFault, match="fewer columns"):
        pages_of([table(["W"] * 60, [])], **SMALL)
