from engross.documents.text.memo import Memo
from support.typesetting import passage


def test_a_value_is_computed_once():
    memo = Memo(lambda key: [key], len)
    assert memo["a"] is memo["a"]


def test_all_memos_together_hold_a_bounded_amount_of_text():
    memos = [Memo(str.upper, len) for _ in range(50)]
    for index in range(1000):
        key = f"{index:x<10000}"
        assert memos[index % 50][key] == key.upper()
    assert sum(len(key) for memo in memos for key in memo) <= 1_010_000


def test_a_long_text_is_kept_only_once_it_comes_again():
    wording = "The fee is due before the first day of teaching, and is repaid if the course is withdrawn."
    first, second, third = (passage(wording, language="en-NZ") for _ in range(3))
    assert first is not second
    assert second is third
