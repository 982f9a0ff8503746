from engross.documents.text.memo import Memo


def test_a_value_is_computed_once():
    memo = Memo(lambda key: [key], len)
    assert memo["a"] is memo["a"]


def test_all_memos_together_hold_a_bounded_amount_of_text():
    memos = [Memo(str.upper, len) for _ in range(50)]
    for index in range(1000):
        key = f"{index:x<10000}"
        assert memos[index % 50][key] == key.upper()
    assert sum(len(key) for memo in memos for key in memo) <= 1_010_000
