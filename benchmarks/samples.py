"""Data and a key for the benchmarks of the library. No two contracts have the same data."""

import random
import sys
from functools import cache
from itertools import accumulate
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import keys

AGREEMENT = Path(__file__).parents[1] / "tests" / "cases" / "agreement"

_SYLLABLES = "a an bha chi da dev el fa gu ha in ja ka li ma na o pa ra sa shi ta u va ya zo".split()  # noqa: SIM905
_LEVELS = ("Introductory", "Intermediate", "Advanced", "Applied", "Practical", "Foundations of", "Topics in")
_SUBJECTS = (
    "algebra, astronomy, biology, calculus, ceramics, chemistry, chess, choral singing, classical dance, "
    "computer science, creative writing, debate, drawing, earth science, economics, electronics, film, "
    "French, gardening, geography, geometry, Hindi, history, journalism, Kannada, logic, marine biology, "
    "music theory, painting, philosophy, photography, physics, public speaking, robotics, Sanskrit, "
    "sculpture, statistics, swimming, theatre, world literature"
)


_CONSONANTS = {
    "en": "b c d f g h l m n p r s t th st tr v w",
    "hi": "क ख ग च ज त द न प ब म य र ल व श स ह क्ष त्र प्र स्थ",
    "ar": "ب ت ج ح د ر س ش ع ف ق ك ل م ن ه",
}
_VOWELS = {"en": "a,e,i,o,u,ea,", "hi": ",ा,ि,ी,ु,े,ो,ं", "ar": ",,ا,و,ي"}
_SENTENCE_ENDS = {"en": ". ", "hi": "। ", "ar": ". ", "ja": "。"}
_VOCABULARY = 20_000


@cache
def _vocabulary(language):
    """Invented words, with the running total of their frequencies under Zipf's law."""
    pick = random.Random(language)
    if language == "ja":
        syllables, longest = [chr(code) for code in (*range(0x3042, 0x3093), *range(0x4E00, 0x5900))], 2
    else:
        syllables = [c + v for c in _CONSONANTS[language].split() for v in _VOWELS[language].split(",")]
        longest = 4
    words = ["".join(pick.choices(syllables, k=pick.randint(1, longest))) for _ in range(_VOCABULARY)]
    return words, list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))


class Samples:
    def __init__(self, seed=1):
        self.random = random.Random(seed)

    def name(self):
        words = ("".join(self.random.choices(_SYLLABLES, k=self.random.randint(2, 4))) for _ in range(2))
        return " ".join(words).title()

    def course(self):
        level, subject = self.random.choice(_LEVELS), self.random.choice(_SUBJECTS.split(", "))
        return f"{level} {subject}, group {self.random.randint(1, 99)}"

    def amount(self):
        return self.random.randint(50_000, 9_999_999) / 100

    def agreement(self, rows):
        """Codes and fees hardly ever repeat, and titles share only their words."""
        number = self.random.randint
        return {
            "reference": f"SS-{number(0, 999_999):06}",
            "agreed_on": f"2027-{number(1, 12):02}-{number(1, 28):02}",
            "student": self.name(),
            "guardian": self.name(),
            "grade": number(1, 12),
            "media_consent": number(0, 1) == 1,
            "courses": [
                {"code": f"{chr(number(65, 90))}{number(0, 9999):04}", "title": self.course(), "fee": fee}
                for fee in (self.amount() for _ in range(rows))
            ],
        }

    def enrolment(self, sample):
        return {**sample, "student": {**sample["student"], "name": self.name()}}

    def invoice(self, sample, rows):
        items = [
            {"description": self.course(), "hsn_sac": "999293", "rate": self.amount(), "gst_percent": 18}
            for _ in range(rows)
        ]
        recipient = {**sample["recipient"], "name": self.name()}
        return {
            **sample,
            "number": f"N/{self.random.randint(1, 99999)}",
            "recipient": recipient,
            "items": items,
        }

    def prose(self, language, paragraphs):
        """Each paragraph has 100 words and a number."""
        words, totals = _vocabulary(language)
        space = "" if language == "ja" else " "

        def paragraph():
            sentences = [space.join(self.random.choices(words, cum_weights=totals, k=20)) for _ in range(5)]
            sentences[2] += f" {self.random.randint(1, 9999)}"
            return _SENTENCE_ENDS[language].join([*sentences, ""])

        return {"paragraphs": [paragraph() for _ in range(paragraphs)]}


def key_file(folder):
    """A self-signed RSA-2048 key, as PKCS#12 without a password."""
    return keys.self_signed("Lakeview Academy", private=keys.rsa_key()).pkcs12(folder, password=None)
