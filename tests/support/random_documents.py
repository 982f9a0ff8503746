"""Seeded documents that mix every kind of block and every built-in script."""

import random

from engross.documents.tree import (
    Columns,
    Heading,
    Item,
    Keep,
    List,
    Paragraph,
    Quote,
    Rule,
    Span,
    Style,
    Table,
)
from support.typesetting import signature

_LATIN = "The fee is due before the first day of teaching, K&M (office) ₹1,20,500.00 12 a/b e-mail "
_OTHERS = "Nguyễn Αλέξης Ёлкина क्षितिज त्रिपाठी हैं। শ্রীকান্ত চৌধুরী கௌசல்யா ≤ ✓ "
_RIGHT_TO_LEFT = "ليلى عبد الرحمن مُحَمَّد لال، ١٢٣ רחוב הדקל שָׁלוֹם"
WORDS = [*(_LATIN * 3 + _OTHERS + _RIGHT_TO_LEFT).split(), "W" * 70, "\n"]
_STYLES = [Style()] * 4 + [
    Style(bold=True),
    Style(italic=True),
    Style(small=True),
    Style(link="https://a.example"),
]


class RandomDocument:
    """`blocks`, and in `printed` all the text that they hold."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self.printed = ""
        self.language = self._random.choice(["en-IN", "en-IN", "ar"])
        self.blocks = [*self._blocks(8, 0), signature("school", "School"), signature("other", "Other")]
        self.printed += "SchoolOther"

    def _text(self, most):
        choose = self._random
        counts = [choose.randint(0, most) for _ in range(choose.randint(1, 3))]
        spans = [Span(" ".join(choose.choices(WORDS, k=count)), choose.choice(_STYLES)) for count in counts]
        self.printed += "".join(span.text for span in spans)
        return spans

    def _blocks(self, most, depth):
        return [self._block(depth) for _ in range(self._random.randint(0 if depth else 3, most))]

    def _block(self, depth):
        choose = self._random
        align = choose.choice([None, None, "left", "center", "right"])
        match choose.randrange(9 if depth < 2 else 4):
            case 0:
                return Heading(choose.randint(1, 6), self._text(2), align)
            case 1:
                return Rule()
            case 4:
                items = [Item("•", self._blocks(2, depth + 1)) for _ in range(choose.randint(1, 3))]
                self.printed += "•" * len(items)
                return List(items, ordered=False)
            case 5:
                return choose.choice([Quote, Keep])(self._blocks(3, depth + 1))
            case 6 if not depth:
                return Columns([self._blocks(4, depth + 1) for _ in range(2)])
            case 7 | 8:
                count = choose.randint(1, 4 - 2 * depth)
                rows = [[self._text(choose.choice([1, 1, 9])) for _ in range(count)] for _ in range(5)]
                return Table(rows[0], rows[1:], [align] * count)
        return Paragraph(self._text(choose.choice([3, 40])), align)
