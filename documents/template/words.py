"""Numbers and money in words."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from babel import Locale, numbers
from num2words import CONVERTER_CLASSES, num2words
from num2words.lang_EU import Num2Word_EU

from engross.documents.template.faults import Mistake, UnfitValue
from engross.documents.template.figures import minor_digits, rounded
from engross.documents.template.values import as_number, as_whole
from engross.documents.template.work import spend

_STEPS = 300
_MAX_DIGITS = 12
_CRORE = 10**7
_UNRELIABLE = ("am", "az", "ce", "cy", "tet")
"""In these num2words gives two numbers the same words, fails or never returns."""

_DOLLARS = ("dollar", "dollars", "cent", "cents")
_RUPEES = ("rupee", "rupees", "paisa", "paise")
_UNITS = {
    "en": {
        **dict.fromkeys(["USD", "AUD", "CAD", "NZD", "SGD", "HKD"], _DOLLARS),
        **dict.fromkeys(["INR", "NPR", "PKR"], _RUPEES),
        "AED": ("dirham", "dirhams", "fils", "fils"),
        "EUR": ("euro", "euros", "cent", "cents"),
        "GBP": ("pound", "pounds", "penny", "pence"),
    },
    "hi": {"INR": ("रुपया", "रुपये", "पैसा", "पैसे")},
}
"""One and many of the main unit, then of the minor unit."""
_AND = {"en": "and", "hi": "और"}

# num2words has no Hindi, in which each number below a hundred has a word of its own.
_HINDI = """
शून्य एक दो तीन चार पाँच छह सात आठ नौ
दस ग्यारह बारह तेरह चौदह पंद्रह सोलह सत्रह अठारह उन्नीस
बीस इक्कीस बाईस तेईस चौबीस पच्चीस छब्बीस सत्ताईस अट्ठाईस उनतीस
तीस इकतीस बत्तीस तैंतीस चौंतीस पैंतीस छत्तीस सैंतीस अड़तीस उनतालीस
चालीस इकतालीस बयालीस तैंतालीस चौवालीस पैंतालीस छियालीस सैंतालीस अड़तालीस उनचास
पचास इक्यावन बावन तिरपन चौवन पचपन छप्पन सत्तावन अट्ठावन उनसठ
साठ इकसठ बासठ तिरसठ चौंसठ पैंसठ छियासठ सड़सठ अड़सठ उनहत्तर
सत्तर इकहत्तर बहत्तर तिहत्तर चौहत्तर पचहत्तर छिहत्तर सतहत्तर अठहत्तर उन्यासी
अस्सी इक्यासी बयासी तिरासी चौरासी पचासी छियासी सत्तासी अट्ठासी नवासी
नब्बे इक्यानवे बानवे तिरानवे चौरानवे पंचानवे छियानवे सत्तानवे अट्ठानवे निन्यानवे
""".split()  # noqa: SIM905
_HINDI_SCALES = ((_CRORE, "करोड़"), (10**5, "लाख"), (1000, "हज़ार"), (100, "सौ"))


def in_words(locale: Locale, value: object, currency: str | None = None) -> str:
    spend(_STEPS)
    if as_number(value).adjusted() >= _MAX_DIGITS:
        raise UnfitValue(value, f"a number of at most {_MAX_DIGITS} digits")
    number = as_whole(value) if currency is None else rounded(value, minor_digits(currency))
    words = (
        _speller(locale)(abs(int(number)))
        if currency is None
        else _amount(locale, abs(Decimal(number)), currency)
    )
    return f"{_minus(locale)} {words}" if number < 0 else words


def _minus(locale: Locale) -> str:
    """Said here, because num2words loses the sign or fails in several languages."""
    if locale.language == "hi":
        return "ऋण"
    return str(getattr(CONVERTER_CLASSES[_library_language(locale)], "negword", "(-)")).strip()


def _amount(locale: Locale, amount: Decimal, currency: str) -> str:
    spell, places = _speller(locale), minor_digits(currency)
    if places == 2 and (idiomatic := _from_library(locale, amount, currency)):
        return idiomatic
    main, minor = divmod(int(amount.scaleb(places)), 10**places)
    if units := _UNITS.get(locale.language, {}).get(currency):
        parts = [f"{spell(main)} {units[main != 1]}"] if main or not minor else []
        parts += [f"{spell(minor)} {units[2 + (minor != 1)]}"] if minor else []
    else:  # As on a cheque, which needs no name for the minor unit.
        parts = [f"{spell(main)} {numbers.get_currency_name(currency, main, locale)}"]
        parts += [f"{minor}/{10**places}"] if minor else []
    return f" {_AND.get(locale.language, '+')} ".join(parts)


def _speller(locale: Locale) -> Callable[[int], str]:
    if locale.language == "hi":
        return _hindi
    if locale.language == "en":
        return _indian_english if locale.territory == "IN" else partial(num2words, lang="en")
    return partial(num2words, lang=_library_language(locale))


def _library_language(locale: Locale) -> str:
    language = {"nb": "no", "kk": "kz"}.get(locale.language, locale.language)
    # The regional forms of French count differently; those of other languages only name other money.
    if language in ("fr", "pt") and f"{language}_{locale.territory}" in CONVERTER_CLASSES:
        return f"{language}_{locale.territory}"
    if language not in CONVERTER_CLASSES or language in _UNRELIABLE:
        raise Mistake('words cannot write this language; name another, as in words("INR", language="en")')
    return language


def _from_library(locale: Locale, amount: Decimal, currency: str) -> str | None:
    """num2words gets gender and case right, for the money that it has names for in the language."""
    if locale.language in _UNITS:
        return None
    language = _library_language(locale)
    names = getattr(CONVERTER_CLASSES[language], "CURRENCY_FORMS", {})
    if currency not in names or names is Num2Word_EU.CURRENCY_FORMS:
        return None
    try:
        return str(num2words(amount, lang=language, to="currency", currency=currency))
    except TypeError, IndexError:  # Some of its languages take no currency, or lack a plural.
        return None


def _indian_english(number: int) -> str:
    """num2words stops at 999 crore, where Indian usage goes on counting crores."""
    crores, rest = divmod(number, _CRORE)
    if crores < 1000:
        return str(num2words(number, lang="en_IN"))
    return f"{_indian_english(crores)} crore" + (f", {_indian_english(rest)}" if rest else "")


def _hindi(number: int) -> str:
    for scale, name in _HINDI_SCALES:
        if number >= scale:
            count, rest = divmod(number, scale)
            return f"{_hindi(count)} {name}" + (f" {_hindi(rest)}" if rest else "")
    return _HINDI[number]
