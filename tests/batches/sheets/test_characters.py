import random
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from support.sheets import contracts, drafts, findings_of, write_csv, write_xlsx

TEXT, AT = {"type": "string"}, {"at": {"type": "string", "format": "date-time"}}
FIELDS = {
    "roll": TEXT,
    "fee": {"type": "number"},
    "born": {"type": "string", "format": "date"},
    "bus": {"type": "boolean"},
    "email": {"type": "string", "format": "email"},
    "house": {"enum": ["red", "blue"]},
    "note": TEXT,
}


def test_invisible_characters_change_no_key_number_date_choice_or_yes(tmp_path):
    chance, cells = random.Random(3), ["007", "1250.50", "31 March 2012", "yes", "a@mail.example", "Red", ""]

    def pasted(cell):
        at = chance.randint(0, len(cell))
        return (
            cell[:at]
            + chance.choice("\u200b\u200c\u200d\u200e\u202a\u202c\u2060\u2069\ufeff\xad")
            + cell[at:]
        )

    clean = contracts(write_csv(tmp_path, ",".join(FIELDS), ",".join(cells)), FIELDS)
    rows = [",".join(map(pasted, cells)) for _ in range(100)]
    assert contracts(write_csv(tmp_path, ",".join(FIELDS), *rows), FIELDS) == clean


def test_joiners_that_shape_a_word_stay_and_so_do_the_marks_in_wording(tmp_path):
    keys = ["علی\u200cرضا", "علیرضا", "അവന്\u200d", "അവന്"]
    sheet = write_csv(tmp_path, "Roll,Note", *(f"\u200f{key},a\u200fb" for key in keys))
    assert contracts(sheet, FIELDS) == {key: {"roll": key, "note": "a\u200fb"} for key in keys}


def test_the_digits_of_any_script_are_read(tmp_path):
    rows = [
        "１,１２５０．５０,２０１２／０３／３１,ＹＥＳ",
        "٢,١٬٢٥٠٫٥٠٠,٣١/٠٣/٢٠١٢,١",
        '३,"१,२५०.५",३१-०३-२०१२,१',
    ]
    found = contracts(write_csv(tmp_path, "Key,Fee,Born,Bus", *rows), FIELDS, "Key")
    assert found == {key: {"fee": Decimal("1250.5"), "born": "2012-03-31", "bus": True} for key in "123"}


@pytest.mark.parametrize(
    ("cell", "read"),
    [
        (datetime.fromisoformat("2027-03-01T09:30"), "2027-03-01T09:30:00+01:00"),
        (datetime.fromisoformat("2027-07-01T00:00"), "2027-07-01T00:00:00+02:00"),
        ("31/07/2027 12:05 am", "2027-07-31T00:05:00+02:00"),
        ("2027-07-31T21:05:09", "2027-07-31T21:05:09+02:00"),
        ("2027-07-31T21:05:09Z", "2027-07-31T21:05:09Z"),
    ],
)
def test_a_time_is_that_time_in_the_templates_zone(tmp_path, cell, read):
    sheet = write_xlsx(tmp_path, ["Roll", "At"], [1, cell])
    assert contracts(sheet, AT, zone=ZoneInfo("Europe/Berlin")) == {"1": {"at": read}}


def test_a_time_that_is_no_single_instant_is_refused(tmp_path):
    rows = ["1,2027-03-28 02:30", "2,2027-10-31 02:30", "3,2027-03-01", "4,2027-03-01 25:00"]
    found = findings_of(drafts(write_csv(tmp_path, "Roll,At", *rows), AT, zone=ZoneInfo("Europe/Berlin")))
    assert ["skip or repeat" in each for each in found] == [True, True, False, False]
