"""Money, numbers, words and dates in the template's language."""

import decimal
import random
from decimal import Decimal

import pytest
from babel.numbers import format_currency, get_currency_precision

from engross.schemas.errors import InvalidRequest, InvalidTemplate
from support.templates import blocks_of, make_template, plain, printed, refusal
from support.typesetting import passage

KOLKATA = 'timezone = "Asia/Kolkata"'


@pytest.mark.parametrize(
    ("language", "expression", "result"),
    [
        ("en-IN", "30405060.70 | money('INR')", "₹3,04,05,060.70"),
        ("en-IN", "'9.045' | money('INR')", "₹9.05"),
        ("en-IN", "-0.005 | money('INR')", "-₹0.01"),
        ("en-IN", "-0.004 | money('INR')", "₹0.00"),
        ("en-IN", "100000 | money('INR', symbol=false)", "1,00,000.00"),
        ("en-US", "30405060.7 | money('INR')", "₹30,405,060.70"),
        ("en-US", "1234.5 | money('JPY')", "¥1,235"),
        ("en-US", "1.2345 | money('KWD')", "KWD\xa01.235"),
        ("de-CH", "-1234.5 | money('CHF')", "CHF-1'234.50"),
        ("de", "1234.5 | money('EUR')", "1.234,50\xa0€"),
        ("en-IN", "1234567.12345 | number", "12,34,567.12345"),
        ("en-IN", "2.5 | number(0) ~ ' ' ~ 2.5 | number(2)", "3 2.50"),
        ("de", "-1234.5 | number", "-1.234,5"),
        ("en-IN", "162250 | words('INR')", "one lakh, sixty-two thousand, two hundred and fifty rupees"),
        ("en-IN", "1.005 | words('INR')", "one rupee and one paisa"),
        ("en-IN", "0.995 | words('INR')", "one rupee"),
        ("en-IN", "0.29 | words('INR')", "twenty-nine paise"),
        ("en-IN", "0 | words('INR')", "zero rupees"),
        ("en-IN", "-2.5 | words('INR')", "minus two rupees and fifty paise"),
        ("en-IN", "120000000005 | words", "twelve thousand crore, five"),
        ("en-GB", "1000000.02 | words('GBP')", "one million pounds and two pence"),
        ("en", "1200 | words('JPY')", "one thousand, two hundred Japanese yen"),
        ("en", "2.005 | words('KWD')", "two Kuwaiti dinars and 5/1000"),
        ("hi", "30405061.79 | words('INR')", "तीन करोड़ चार लाख पाँच हज़ार इकसठ रुपये और उन्यासी पैसे"),
        ("hi", "199 | words", "एक सौ निन्यानवे"),
        ("de", "21 | words('EUR')", "einundzwanzig Euro"),
        ("fr-BE", "70 | words", "septante"),
        ("es-CO", "21.29 | words('EUR')", "veintiún euros y 29/100"),
        ("ta", "2 | words('INR', language='en')", "two rupees"),
        ("en-IN", "'2027-03-01' | date", "1 March 2027"),
        ("en-US", "'2027-03-01' | date('full')", "Monday, March 1, 2027"),
        ("hi", "'2027-03-01' | date", "1 मार्च 2027"),
        ("en", "'2027-01-02' | date('dd/MM/yyyy')", "02/01/2027"),
    ],
)
def test_figures_words_and_dates_follow_the_language(language, expression, result):
    assert printed(expression, language=language) == result


@pytest.mark.parametrize("language", ["en-IN", "bn", "fr", "es", "nl", "sv", "ar-EG", "he", "fa", "ja"])
def test_money_agrees_with_babel(language):
    template = make_template("{{ amount | money(currency) }}", language=language)
    pick = random.Random(language)
    unseen = dict.fromkeys(map(ord, "\xa0\u200e\u2068\u2069"))
    for _ in range(60):
        currency = pick.choice(["INR", "EUR", "JPY", "KWD", "CHF"])
        amount = Decimal(pick.choice([-1, 1]) * pick.randrange(10**4, 10 ** pick.randint(5, 16))).scaleb(-4)
        exact = amount.quantize(Decimal(10) ** -get_currency_precision(currency), decimal.ROUND_HALF_UP)
        [paragraph] = blocks_of(template, {"amount": amount, "currency": currency})
        expected = format_currency(exact, currency, locale=language.replace("-", "_"))
        assert plain(paragraph.text).translate(unseen) == expected.translate(unseen)


@pytest.mark.parametrize("language", ["ar", "he"])
def test_a_minus_sign_stands_to_the_left_of_its_figures_in_right_to_left_text(language):
    [paragraph] = blocks_of(make_template('{{ -1234.5 | money("AED") }}', language=language), {})
    [line] = passage(paragraph.text, language=language).unbroken
    assert "-1,234.50" in "".join(run.text for run in line.left_to_right())


def test_a_fraction_needs_a_currency_to_be_put_in_words():
    assert "x: must be a whole number" in refusal(InvalidRequest, "{{ x | words }}", {"x": 1.5})


def test_an_instant_is_shown_in_the_templates_time_zone():
    instant = {"at": "2027-03-31T19:00:00Z"}
    assert printed("at | date", instant, settings=KOLKATA) == "1 April 2027"
    assert printed("at | time('HH:mm')", instant, settings=KOLKATA) == "00:30"
    assert printed("at | date('d MMM y, HH:mm xxx')", instant, settings=KOLKATA) == "1 Apr 2027, 00:30 +05:30"
    assert printed("at | date", instant) == "31 March 2027"


def test_summer_time_is_that_of_the_instant():
    london = 'timezone = "Europe/London"'
    times = [
        printed(f"'2027-{month}-01T12:00:00Z' | time('HH:mm xxx')", settings=london) for month in ("01", "07")
    ]
    assert times == ["12:00 +00:00", "13:00 +01:00"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
@pytest.mark.parametrize("day", ["2027-03-31", "2027-03-31T00:00:00"])
def test_a_plain_date_never_shifts(zone, day):
    assert printed("day | date", {"day": day}, settings=f'timezone = "{zone}"') == "31 March 2027"


@pytest.mark.parametrize("pattern", ["dd/MM/YYYY", "DD/MM/yyyy", "dd/mm/yyyy", "%d %b %y"])
def test_a_pattern_that_would_print_a_wrong_date_is_refused_on_loading(pattern):
    assert "dd/MM/yyyy" in refusal(InvalidTemplate, f"{{{{ day | date('{pattern}') }}}}")


@pytest.mark.parametrize("day", ["01/02/2027", "2027-02-30", 20270201])
def test_a_date_in_another_spelling_is_not_guessed(day):
    assert "day: must be a date such as" in refusal(InvalidRequest, "{{ day | date }}", {"day": day})
