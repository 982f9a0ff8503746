"""Numbers and money in words: ICU's spell-out, with CLDR's names for currencies.

ICU answers for any language, in English if it has no rules, and many of its rules are ungrammatical
("jedna tisíc"). So only the languages listed here are written.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, lru_cache

from babel import Locale, lists, numbers
from babel.core import get_global, parse_locale
from icu4py.messageformat import MessageFormat

from engross.documents.template.faults import Mistake, UnfitValue
from engross.documents.template.figures import minor_digits, rounded
from engross.documents.template.values import as_number, as_whole
from engross.documents.template.work import spend

_STEPS = 300
_MAX_DIGITS = 12
_MASCULINE, _FEMININE, _NEUTER = "cardinal-masculine", "cardinal-feminine", "cardinal-neuter"


class NoWords(Mistake):
    """The language, or the currency in that language, is not one that can be written right."""


@dataclass(frozen=True)
class _Language:
    counting: str = "numbering"
    """ICU's rule set for a number that stands alone."""
    genders: Mapping[str, str] = field(default_factory=dict)
    """Where a number agrees with its noun: each rule set's currencies. CLDR does not give their gender."""
    of: str = ""
    """What joins whole millions to their noun."""
    corrections: tuple[tuple[str, str], ...] = ()
    """Patterns that ICU misspells, and their replacements."""


_DOLLARS = "AUD CAD HKD NZD SGD USD"
_PESOS = "ARS CLP COP DOP MXN UYU"
_DINARS_AND_DIRHAMS = "AED BHD DZD JOD KWD MAD TND"
LANGUAGES = {
    "de": _Language(
        genders={_MASCULINE: f"CHF EUR JPY {_DOLLARS} {_DINARS_AND_DIRHAMS}", _NEUTER: "GBP"},
        corrections=(("eine Millionen", "eine Million"), ("eine Milliarden", "eine Milliarde")),
    ),
    "en": _Language("cardinal-verbose"),
    "es": _Language(
        genders={
            _MASCULINE: f"BOB BRL CHF CRC EUR GTQ JPY PEN PYG {_DOLLARS} {_PESOS} {_DINARS_AND_DIRHAMS}",
            _FEMININE: "GBP INR",
        },
        of="de",
    ),
    "fa": _Language(),
    "fi": _Language(),
    "fr": _Language(
        genders={
            _MASCULINE: f"CHF EUR JPY XAF XOF XPF {_DOLLARS} {_DINARS_AND_DIRHAMS}",
            _FEMININE: "GBP INR",
        },
        of="de",
        corrections=(
            ("-et-", " et "),
            (r"quatre-vingts? (?!mill)", "quatre-vingt-"),
            (r"(quatre-vingt|(?:deux|trois|quatre|cinq|six|sept|huit|neuf) cent) (?=milli)", r"\1s "),
            (r"(vingt|cent)s (?=mille)", r"\1 "),
        ),
    ),
    # ICU has other accepted spellings of these, which would change the text of signed contracts.
    "hi": _Language(corrections=(("पन्द्रह", "पंद्रह"), ("तिरे", "तिर"), ("उनासी", "उन्यासी"), ("नबे", "नवे"))),
    "id": _Language(),
    "it": _Language(
        genders={_MASCULINE: f"CHF EUR JPY {_DOLLARS} {_DINARS_AND_DIRHAMS}"},
        of="di",
        corrections=((r"tré(?=\w)", "tre"), (r"(?<=\w)tre\b", "tré")),
    ),
    "ja": _Language(corrections=(("〇", "零"),)),
    "ko": _Language("cardinal-sinokorean"),
    "nl": _Language(corrections=((r"duizend(?=\w)", "duizend "),)),
    "pl": _Language(genders={_MASCULINE: f"CHF GBP JPY PLN {_DOLLARS}", _NEUTER: "EUR"}),
    "pt": _Language(
        genders={_MASCULINE: f"AOA BRL CHF EUR JPY MZN {_DOLLARS}", _FEMININE: "GBP INR"},
        of="de",
    ),
    "ru": _Language(genders={_MASCULINE: f"BYN CHF EUR GBP KZT RUB {_DOLLARS}", _FEMININE: "INR JPY UAH"}),
    "tr": _Language(),
    "uk": _Language(genders={_MASCULINE: f"CHF GBP PLN {_DOLLARS}", _FEMININE: "INR UAH", _NEUTER: "EUR"}),
    "vi": _Language(),
}

_DOLLAR = ("dollar", "dollars", "cent", "cents")
_RUPEE = ("rupee", "rupees", "paisa", "paise")
_UNITS = {
    "en": {
        **dict.fromkeys(_DOLLARS.split(), _DOLLAR),
        **dict.fromkeys(["INR", "NPR", "PKR"], _RUPEE),
        "AED": ("dirham", "dirhams", "fils", "fils"),
        "EUR": ("euro", "euros", "cent", "cents"),
        "GBP": ("pound", "pounds", "penny", "pence"),
    },
    "hi": {"INR": ("रुपया", "रुपये", "पैसा", "पैसे")},
}
"""One and many of the main unit, then of the minor unit."""

_THOUSANDS = ((10**9, "billion"), (10**6, "million"), (1000, "thousand"))
_LAKHS = ((10**7, "crore"), (10**5, "lakh"), (1000, "thousand"))
_CRORE = 10**7
_SPANISH_HUNDREDS = re.compile("ientos(?!.*mill)")


def in_words(locale: Locale, value: object, currency: str | None = None) -> str:
    spend(_STEPS)
    rules = _language_of(locale).counting
    if as_number(value).adjusted() >= _MAX_DIGITS:
        raise UnfitValue(value, f"a number of at most {_MAX_DIGITS} digits")
    number = as_whole(value) if currency is None else rounded(value, minor_digits(currency))
    words = (
        _spell(locale, rules, abs(int(number)))
        if currency is None
        else _amount(locale, abs(Decimal(number)), currency)
    )
    minus = _from_icu(locale, rules, -1).removesuffix(_from_icu(locale, rules, 1)) if number < 0 else ""
    return minus + words


def _language_of(locale: Locale) -> _Language:
    if locale.language not in LANGUAGES or locale.script not in (None, _usual_script(locale.language)):
        raise NoWords(
            f"words cannot write this language; name one of {', '.join(LANGUAGES)}, "
            'as in words("INR", language="en")'
        )
    return LANGUAGES[locale.language]


@cache
def _usual_script(language: str) -> str | None:
    return parse_locale(get_global("likely_subtags")[language])[2]


def _amount(locale: Locale, amount: Decimal, currency: str) -> str:
    rules, places = _rules_for(locale, currency), minor_digits(currency)
    main, minor = divmod(int(amount.scaleb(places)), 10**places)
    if units := _UNITS.get(locale.language, {}).get(currency):
        parts = [f"{_spell(locale, rules, main)} {units[main != 1]}"] if main or not minor else []
        parts += [f"{_spell(locale, rules, minor)} {units[2 + (minor != 1)]}"] if minor else []
    else:  # As on a cheque, since CLDR has no names for minor units.
        parts = [_with_name(locale, _spell(locale, rules, main), main, currency)]
        parts += [f"{minor}/{10**places}"] if minor else []
    return lists.format_list(parts, locale=locale)


def _rules_for(locale: Locale, currency: str) -> str:
    language = _language_of(locale)
    if not language.genders:
        return language.counting
    for rules, currencies in language.genders.items():
        if currency in currencies.split():
            return rules
    known = ", ".join(sorted(" ".join(language.genders.values()).split()))
    raise NoWords(
        f'in this language words can write only {known}; name another, as in words("INR", language="en")'
    )


def _with_name(locale: Locale, words: str, number: int, currency: str) -> str:
    name = numbers.get_currency_name(currency, number, locale)
    if (of := _language_of(locale).of) and number and number % 10**6 == 0:
        name = f"d’{name}" if locale.language == "fr" and name[0] in "aeiou" else f"{of} {name}"
    return numbers.get_currency_unit_pattern(currency, number, locale).format(words, name)


def _spell(locale: Locale, rules: str, number: int) -> str:
    if locale.language == "en":
        return _english(locale, rules, number)
    if locale.language == "hi" and number >= 100 * _CRORE:  # Contracts count crores, and ICU arabs.
        crores, rest = divmod(number, _CRORE)
        return f"{_spell(locale, rules, crores)} करोड़" + (f" {_spell(locale, rules, rest)}" if rest else "")
    words = _from_icu(locale, rules, number)
    if locale.language == "pt" and "mil milhões" in words:  # ICU says "milhões" twice, and "um mil".
        millions = _from_icu(locale, _MASCULINE, number // 10**6)
        return re.sub("^.*milh(ão|ões)", f"{millions} milhões", words)
    if locale.language == "es" and rules == _FEMININE:  # ICU leaves hundreds of thousands masculine.
        return _SPANISH_HUNDREDS.sub("ientas", words)
    return words


def _english(locale: Locale, rules: str, number: int) -> str:
    """ICU sets the commas and "and" between groups unevenly, so it spells only the groups."""
    for scale, name in _LAKHS if locale.territory == "IN" else _THOUSANDS:
        count, rest = divmod(number, scale)
        if count:
            joint = " and" if rest < 100 and count < 1000 else ","
            tail = f"{joint} {_english(locale, rules, rest)}" if rest else ""
            return f"{_english(locale, rules, count)} {name}{tail}"
    return _from_icu(locale, rules, number)


def _from_icu(locale: Locale, rules: str, number: int) -> str:
    words = _format(str(locale), rules).format({"n": number}).replace("\N{SOFT HYPHEN}", "")
    for pattern, replacement in LANGUAGES[locale.language].corrections:
        words = re.sub(pattern, replacement, words)
    return words


@lru_cache(maxsize=32)
def _format(locale: str, rules: str) -> MessageFormat:
    """ICU ignores a rule set that it does not have, or whose name follows a space."""
    return MessageFormat(f"{{n,spellout,%spellout-{rules}}}", locale)
