"""Numbers and amounts in words. The expected wordings are model-written."""

import random
from decimal import Decimal

import pytest

from engross.documents.authoring.comparing import compare
from engross.documents.template.words import LANGUAGES
from engross.schemas.errors import InvalidTemplate
from support.templates import blocks_of, make_template, plain, printed, refusal, template_files

REGIONAL = ["en-IN", "de-CH", "es-MX", "fr-BE", "fr-CH", "pt-PT"]


@pytest.mark.parametrize(
    ("language", "amount", "currency", "words"),
    [
        ("en", "1100", "USD", "one thousand, one hundred dollars"),
        ("en", "2000005", "EUR", "two million and five euros"),
        ("en-IN", "10101001", "INR", "one crore, one lakh, one thousand and one rupees"),
        ("hi", "1500000053", "INR", "एक सौ पचास करोड़ तिरपन रुपये"),
        ("tr", "121500", "TRY", "yüz yirmi bir bin beş yüz Türk lirası"),
        ("tr", "120500.5", "TRY", "yüz yirmi bin beş yüz Türk lirası ve 50/100"),
        ("de", "-1", "EUR", "minus ein Euro"),
        ("de", "101000", "EUR", "einhunderteintausend Euro"),
        ("de", "101000000", "GBP", "einhunderteine Million Britische Pfund"),
        ("es", "21000", "EUR", "veintiún mil euros"),
        ("es", "2000000", "EUR", "dos millones de euros"),
        ("es", "200200001", "GBP", "doscientos millones doscientas mil una libras esterlinas"),
        ("fr", "21", "GBP", "vingt et une livres sterling"),
        ("fr", "280000000", "EUR", "deux cent quatre-vingts millions d’euros"),
        ("fr-BE", "80081", "EUR", "quatre-vingt mille quatre-vingt-un euros"),
        ("it", "23023", "EUR", "ventitremilaventitré euro"),
        ("nl", "1021", "EUR", "duizend eenentwintig euro"),
        ("pt", "2", "GBP", "duas Libras esterlinas"),
        ("pt-PT", "1000000000", "EUR", "mil milhões de euros"),
        ("pt-PT", "2001000005", "EUR", "dois mil e um milhões e cinco euros"),
        ("pl", "1", "EUR", "jedno euro"),
        ("pl", "22", "PLN", "dwadzieścia dwa złote polskie"),
        ("ru", "21005", "RUB", "двадцать одна тысяча пять российских рублей"),
        ("uk", "22", "UAH", "двадцять дві українські гривні"),
        ("fi", "2", "EUR", "kaksi euroa"),
        ("ja", "280000", "JPY", "二十八万円"),
        ("ko", "0", "KRW", "영 대한민국 원"),
    ],
)
def test_a_number_agrees_with_its_currency(language, amount, currency, words):
    assert printed(f"{amount} | words('{currency}')", language=language) == words


@pytest.mark.parametrize("language", [*LANGUAGES, *REGIONAL])
def test_different_amounts_never_have_the_same_words(language):
    """Words most often go missing around a 0 or a 1, so each number comes with such neighbours."""
    pick = random.Random(language)
    numbers = set(range(130))
    for _ in range(20):
        digits = "".join(pick.choices("0001112589", k=pick.randint(4, 12)))
        numbers |= {int(digits[:at] + d + digits[at + 1 :]) for at in range(len(digits)) for d in "012"}
    fractions = {Decimal(text) for text in ("0.5", "0.05", "1.28", "1.29", "-1.29", "-0.5", "100.01")}
    template = make_template(
        "{% for a in all %}\n{{ a | words(c or none) }}\n{% endfor %}", language=language
    )
    for currency, amounts in (
        ("", {-1, *numbers}),
        ("EUR", numbers | fractions),
        ("USD", numbers | fractions),
    ):
        words = [plain(block.text) for block in blocks_of(template, {"all": list(amounts), "c": currency})]
        assert len({text.replace(" ", "") for text in words}) == len(amounts)
        assert language.startswith("en") or not any("hundred" in text for text in words)


@pytest.mark.parametrize("language", ["kn", "te", "mr", "bn", "ta", "ar", "cs", "hi-Latn"])
@pytest.mark.parametrize("use", ["words", "words('INR')", "words(currency)", "words(currency=c)"])
def test_a_language_that_cannot_be_written_right_is_refused_on_loading(language, use):
    with pytest.raises(InvalidTemplate, match=r'line 2: .*language="en"'):
        make_template(f"Fees\n{{{{ x | {use} }}}}", language=language)


def test_a_currency_of_unknown_gender_is_refused():
    assert "can write only" in refusal(InvalidTemplate, "{{ 1 | words(c) }}", {"c": "SEK"}, language="de")


def test_a_version_whose_words_are_now_refused_can_be_compared_with_its_correction():
    old, new = (
        template_files(f"{{{{ 2 | {use} }}}}", language="kn", files={"samples/a.json": "{}"})
        for use in ("words", "words(language='en')")
    )
    diff = compare(old, new, pictures=False)
    assert diff.wording
    assert diff.samples[0].error.startswith("The old version fails with InvalidTemplate")
