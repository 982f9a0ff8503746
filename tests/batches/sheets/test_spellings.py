import random
from datetime import date, timedelta
from decimal import Decimal

import pytest
from babel.numbers import format_decimal

from engross.batches.sheets.spellings import CellError, date_in, number_in


def outcome(read, text, hint=None):
    try:
        return str(read(text, hint))
    except CellError as error:
        message = str(error)
    assert text not in message
    return "ambiguous" if "ambiguous" in message else "refused"


def test_a_number_is_read_when_it_has_one_reading_and_refused_otherwise():
    expected = {
        **dict.fromkeys(["12500.5", "12500,5", "12,500.5", "12.500,5", "12 500,5", "12'500.5"], "12500.5"),
        **dict.fromkeys(["₹1,25,000", "Rs. 1,25,000/-", "125000 INR", "१२५०००", "+125 000"], "125000.0"),
        **dict.fromkeys(["-7.5", "−7.5", "(7.5)", "-₹7.5"], "-7.5"),
        "9.9999e+03": "9999.9",
        "0.125": "0.125",
        ".5": "0.5",
        "1,250,000": "1250000.0",
        "1234.567": "1234.567",
        **dict.fromkeys(["1,250", "1.250", "12,500", "₹12,500"], "ambiguous"),
        **dict.fromkeys(["1,2,3", "12 50", "1e3", "NaN", "₹", "()", "9" * 200, "1,23.5", "5-"], "refused"),
    }
    assert {text: outcome(number_in, text) for text in expected} == expected
    assert (number_in("1,250", "point"), number_in("1,250", "comma")) == (1250, Decimal("1.25"))
    assert outcome(number_in, "12,55", "point") == "refused"


def test_a_date_is_read_when_it_has_one_reading_and_refused_otherwise():
    spellings = "2018-06-15|2018/6/15|15/06/2018|6/15/2018|15.6.2018|15-Jun-2018|15th June, 2018|20180615"
    expected = {
        **dict.fromkeys(spellings.split("|"), "2018-06-15"),
        **dict.fromkeys(["Friday, June 15, 2018", "2018-06-15 00:00:00", "6/15/2018 9:30 AM"], "2018-06-15"),
        "04/04/2027": "2027-04-04",
        **dict.fromkeys(["03/04/2027", "3.4.2027", "15/06/18", "15-Jun-18"], "ambiguous"),
        **dict.fromkeys(["43266", "2027-02-30", "June 2018", "2018-06-15T23:00:00Z", "1 ju 2018"], "refused"),
    }
    assert {text: outcome(date_in, text) for text in expected} == expected
    assert (date_in("03/04/2027", "dmy").month, date_in("03/04/2027", "mdy").month) == (4, 3)
    assert outcome(date_in, "6/15/2018", "dmy") == "refused"


@pytest.mark.parametrize(
    ("locale", "mark"), [("en_IN", "point"), ("de", "comma"), ("fr", "comma"), ("en_US", "point")]
)
def test_no_number_is_ever_misread(locale, mark):
    chance = random.Random(6)
    for _ in range(500):
        number = Decimal(chance.randrange(-(10 ** chance.randrange(1, 11)), 10**4)).scaleb(
            -chance.randrange(4)
        )
        text = format_decimal(number, locale=locale)
        assert number_in(text, mark) == number
        assert outcome(number_in, text) == "ambiguous" or number_in(text, None) == number


def test_no_date_is_ever_misread():
    for day in (date(2027, 1, 1) + timedelta(days) for days in range(731)):
        for order, text in {"dmy": f"{day:%d/%m/%Y}", "mdy": f"{day.month}-{day.day}-{day.year}"}.items():
            assert date_in(text, order) == day
            is_ambiguous = day.day <= 12 and day.day != day.month
            assert outcome(date_in, text) == ("ambiguous" if is_ambiguous else str(day))
