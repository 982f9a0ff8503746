"""Tiny fonts made to order. Every glyph is a bar, so a picture shows which font drew it."""

from io import BytesIO

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection, TTFont
from fontTools.ttLib.tables.TupleVariation import TupleVariation


def bar_font(characters, bar=800, *, blank="", cff=False, variable=False, licence=0, colour=False):
    """Glyphs one em wide, with a bar of `bar` thousandths. A variable one is that thin at weight 100."""
    names = {ord(character): f"u{ord(character):04X}" for character in f" {characters}{blank}"}
    order = [".notdef", *names.values()]
    drawn = {names[ord(character)] for character in characters}
    builder = FontBuilder(2000, isTTF=not cff)
    builder.setupGlyphOrder(order)
    builder.setupCharacterMap(names)
    pens = {name: T2CharStringPen(2000, None) if cff else TTGlyphPen(None) for name in order}
    for name in drawn:
        pens[name].moveTo((0, 0))
        for corner in ((0, 1400), (2 * bar, 1400), (2 * bar, 0)):
            pens[name].lineTo(corner)
        pens[name].closePath()
    if cff:
        builder.setupCFF("Bars", {}, {name: pen.getCharString() for name, pen in pens.items()}, {})
    else:
        builder.setupGlyf({name: pen.glyph() for name, pen in pens.items()})
    builder.setupHorizontalMetrics(dict.fromkeys(order, (2000, 0)))
    builder.setupHorizontalHeader(ascent=1600, descent=-400)
    builder.setupNameTable({"familyName": "Bars", "styleName": "Regular", "psName": "Bars"})
    builder.setupOS2(fsType=licence)
    builder.setupPost()
    if variable:
        builder.setupFvar([("wght", 100, 100, 900, "Weight")], [])
        wider = TupleVariation({"wght": (0, 1, 1)}, [(0, 0), (0, 0), (1600, 0), (1600, 0), *[(0, 0)] * 4])
        builder.setupGvar({name: [wider] for name in drawn})
    if colour:
        builder.setupCOLR({name: [(name, 0)] for name in drawn})
        builder.setupCPAL([[(1, 0, 0, 1)]])
    return _saved(builder)


def collection_of(*fonts):
    collection = TTCollection()
    collection.fonts = [TTFont(BytesIO(font)) for font in fonts]
    return _saved(collection)


def _saved(font):
    file = BytesIO()
    font.save(file)
    return file.getvalue()
