"""If `verify` says intact, readers draw what they drew before, outside the boxes that it names.

The updates are drawn by chance from what the standard offers, and the readers judge them. Neither knows the
verifier's rules. Set ENGROSS_ORACLE_SEEDS for a longer run.
"""

import math
import os
import random
import subprocess

import pymupdf
from PIL import Image, ImageChops

from engross.documents.pdf.file import deflated
from engross.evidence.pdf import verify_pdf
from support import keys, programs, sealing
from support.signing import contract, signer_for
from support.updates import BLANK, PAINT, certified_with, signed_with

SEEDS = int(os.environ.get("ENGROSS_ORACLE_SEEDS", "150"))
SUBTYPES = ["Widget", "Polygon", "Square", "Ink", "Line", "FreeText", "Stamp", "Text", "Highlight", "Link"]
SHAPES = (
    "/Vertices[50 600 500 600 500 780]/InkList[[50 600 500 780]]/L[50 600 500 780]/C[1 0 0]/IC[1 0 0]"
    "/QuadPoints[50 780 500 780 50 600 500 600]/Contents(Paid)"
)
CONTENTS = [
    b"",
    PAINT,
    b"900 w 0 0 m 99 99 l S",
    b"Q Q Q " + PAINT,
    b"0 w -999 -999 m 999 999 l S",
    b"q " + PAINT,
]
FRAMES = [
    "/BBox[0 0 150 20]",
    "/BBox[0 20 150 0]",
    "/BBox[-900 -900 900 900]",
    "/BBox[0 0 0 0]",
    "/BBox[0 0 9 0]",
    "",
]
FORM_EXTRAS = [
    "",
    "/Matrix[0 1 -1 0 50 50]",
    "/Matrix[1 0 0 1 -300 400]",
    "/Matrix[1 1 1 1 0 0]",
    "/Group<</S/Transparency/I true/K true/CS/DeviceCMYK>>",
    "/Resources<</ExtGState<</G<</ca 0.5>>>>>>",
    "/Resources<</ExtGState<</G<</BM/Difference>>>>>>",
]
OF_A_WIDGET = [
    "/DA(/Helv 90 Tf 1 0 0 rg)",
    "/Ff 1",
    "/MK<<>>",
    "/MK<</BG[1 0 0]/BC[1 0 0]/R 90>>",
    "/BS<</W 90>>/C[1 0 0]",
    "/Border[0 0 90]",
    "/AP null",
    "/P null",
]
OF_THE_FORM = [
    "/NeedAppearances true",
    "/DA(/Helv 0 Tf 1 g)",
    "/DR<</Font<</F0<</Subtype/Type1/BaseFont/Symbol>>>>>>",
    "/SigFlags 0",
    "/XFA[]",
    "/Q 1",
]
OF_THE_CATALOG = [
    "/Version/2.0",
    "/Extensions<<>>",
    "/OutputIntents null",
    "/OCProperties<</OCGs[]/D<</BaseState/OFF>>>>",
]
OF_A_PAGE = [
    "/Rotate 90",
    "/UserUnit 2",
    "/CropBox[0 0 500 500]",
    "/Resources<<>>",
    "/Tabs/S",
    "/Group<</S/Transparency/CS/DeviceGray>>",
]


OF_A_TICK = [
    *["/V/Yes/AS/Yes"] * 6,
    "/V/Yes",
    "/AS/Yes",
    "/V/Off/AS/Off",
    "/V(Yes)/AS/Yes",
    "/V/On/AS/On",
    "/V/Yes/AS null",
    "/V/Yes/AS/Yes/F 2",
    "/V/Yes/AS/Yes/AP null",
    "/V/Yes/AS/Yes/Rect[0 0 500 800]",
    "/MK<</CA(4)/BG[0 0 0]>>",
]


def any_box(chance):
    left, bottom = chance.uniform(0, 560), chance.uniform(0, 800)
    width, height = (chance.choice([2, 9, 30, 120]) for _ in range(2))
    return tuple(round(each, 2) for each in (left, bottom, left + width, bottom + height))


def any_change(chance):
    def rectangle():
        box = any_box(chance)
        return "/Rect[{} {} {} {}]".format(*chance.choice([box, box[:2] * 2, (*box[:2], box[0], 800)]))

    def draw(u):
        frame, extras = (
            chance.choice(FRAMES[:3] * 3 + FRAMES),
            chance.choice(FORM_EXTRAS[:3] * 2 + FORM_EXTRAS),
        )
        u.draw(b"/G gs " * ("ExtGState" in extras) + chance.choice([PAINT] * 3 + CONTENTS), frame + extras)

    def disguise(u):
        """A shape that has no box, and is drawn all the same."""
        u.put(u.widget, f"/Subtype/{chance.choice(SUBTYPES)}{SHAPES}/Rect[0 0 0 0]/AP null")

    def move_to_own_object(u):
        size = " ".join(map(str, u.page()["/MediaBox"]))
        u.put(u.page(), f"/MediaBox {u.add(chance.choice([f'[{size}]', '[0 0 595 700]']))}")

    def copy_contents(u):
        content = u.page()["/Contents"].data + chance.choice([b"", b"", PAINT])
        u.put(u.page(), f"/Contents {u.add('<</Filter/FlateDecode>>', deflated(content))}")

    return chance.choice(
        [
            *[draw] * 10,
            *[disguise] * 2,
            move_to_own_object,
            copy_contents,
            lambda u: u.put(
                u.widget, f"/F {chance.choice([4, 132, 1 << chance.randrange(10), chance.randrange(1024)])}"
            ),
            lambda u: u.put(u.widget, f"/Subtype/{chance.choice(SUBTYPES)}{chance.choice([SHAPES, ''])}"),
            lambda u: u.put(u.widget, chance.choice(OF_A_WIDGET)),
            lambda u: u.put(u.widget, rectangle()),
            lambda u: u.put(u.field("school"), chance.choice([rectangle(), "/F 2", "/F 4", "/AP null"])),
            lambda u: u.annotate(u.add(f"<</Subtype/{chance.choice(SUBTYPES)}{rectangle()}{SHAPES}>>")),
            lambda u: u.put(u.form, chance.choice(OF_THE_FORM)),
            lambda u: u.put(u.root, chance.choice(OF_THE_CATALOG)),
            lambda u: u.put(u.page(), chance.choice(OF_A_PAGE)),
            lambda u: u.replace(u.page().raw_get("/Contents"), "<<>>", PAINT),
        ]
    )


def any_update(pdf, chance, fields):
    changes = [any_change(chance) for _ in range(chance.choice([1, 1, 1, 1, 2]))]

    def change(update):
        for each in changes:
            each(update)

    field = chance.choice(fields)
    fields[:] = [each for each in fields if each != field]
    if field is None:
        return certified_with(pdf, change)
    return signed_with(
        pdf, change, field, chance.choice([None, BLANK, BLANK, any_box(chance), any_box(chance)])
    )


def by_poppler(pdf):
    pdftoppm = programs.installed("pdftoppm", "poppler-utils")
    rest = subprocess.run([pdftoppm, "-r", "72", "-"], input=pdf, capture_output=True, check=True).stdout
    while rest:
        _, size, _, rest = rest.split(b"\n", 3)
        width, height = map(int, size.split())
        yield Image.frombytes("RGB", (width, height), rest[: 3 * width * height])
        rest = rest[3 * width * height :]


def by_mupdf(pdf):
    with pymupdf.open(stream=pdf) as document:
        for page in document:
            yield page.get_pixmap().pil_image()


def differences(before, after, boxes):
    """The pages that differ outside the boxes, each of which may spill by a pixel when it is smoothed."""
    for number, (old, new) in enumerate(zip(before, after, strict=True), 1):
        difference = ImageChops.difference(old, new)
        for box in (each for each in boxes if each.page == number):
            across = math.floor(box.left) - 1, math.ceil(box.right) + 1
            down = math.floor(old.height - box.top) - 1, math.ceil(old.height - box.bottom) + 1
            difference.paste(0, (across[0], down[0], across[1], down[1]))
        if old.size != new.size or difference.getbbox():
            yield number


def test_an_intact_file_looks_the_same_outside_the_boxes_that_are_named():
    signed = signer_for(keys.issue()).sign(contract())
    before = {reader: list(reader(signed)) for reader in (by_poppler, by_mupdf)}
    accepted, wrong = 0, []
    for seed in range(SEEDS):
        chance, pdf, fields = random.Random(seed), signed, [None, "guardian", "guardian", "first", "second"]
        for _ in range(2):
            pdf = any_update(pdf, chance, fields)
            if not (found := verify_pdf(pdf, [])).intact:
                break
            accepted += 1
            boxes = [each.box for each in found.signers if each.box]
            for reader, pages in before.items():
                wrong += [(seed, reader.__name__, page) for page in differences(pages, reader(pdf), boxes)]
    print(f"{accepted} updates were accepted from {SEEDS} seeds.")
    assert wrong == []
    assert accepted > SEEDS / 4


def test_readers_show_a_tick_exactly_where_an_intact_file_is_said_to_have_one():
    signed = signer_for(keys.issue()).sign(sealing.unsigned())
    before = {reader: list(reader(signed)) for reader in (by_poppler, by_mupdf)}
    shown = 0
    for seed in range(SEEDS):
        chance, pdf = random.Random(seed), signed
        for field in chance.sample(["guardian", "guardian", "student", "extra", None], 2):
            if field and f'"{field}"' in verify_pdf(pdf, []).steps[2].detail:
                break
            change = sealing.setting(chance.choice(["photos", "swimming", "rules"]), chance.choice(OF_A_TICK))
            pdf = signed_with(pdf, change, field) if field else certified_with(pdf, change)
            if not (found := verify_pdf(pdf, [])).intact:
                break
            ticks = [tick.box for each in found.signers for tick in each.choices if tick.ticked]
            boxes = [*ticks, *(each.box for each in found.signers if each.box)]
            shown += len(ticks)
            for reader, pages in before.items():
                after = list(reader(pdf))
                assert not list(differences(pages, after, boxes)), seed
                for tick in ticks:
                    assert list(differences(pages, after, [each for each in boxes if each != tick])), seed
    assert shown > SEEDS / 20
