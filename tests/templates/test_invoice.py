"""The built-in GST invoice."""

import random
import re
from decimal import Decimal

import pytest

from engross.documents import measure, render, tree
from engross.schemas.errors import InvalidRequest
from support.templates import blocks_of, builtin, page_texts, plain


def invoice(*items, **changes):
    rows = [{"description": "Kit", "hsn_sac": "0401", "gst_percent": 18} | item for item in items]
    return builtin("invoice").samples["standard"] | {"items": rows} | changes


def figures(data):
    """The printed rows, each by its column's name, and the printed totals."""
    blocks = blocks_of(builtin("invoice"), data)
    table = next(block for block in blocks if isinstance(block, tree.Table))
    names = [plain(cell).removesuffix(" (₹)") for cell in table.header[4:]]
    rows = [dict(zip(names, map(number, row[4:]), strict=True)) for row in table.rows]
    totals = blocks[-1].blocks[0].columns[1][0]
    return rows, {plain(name): number(amount) for name, amount in totals.rows}


def number(cell):
    return Decimal(re.sub("[₹,]", "", plain(cell).split("\n")[0]))


def amounts(**printed):
    return {name.replace("_", " ").replace("d off", "d-off"): Decimal(text) for name, text in printed.items()}


@pytest.mark.parametrize(
    ("sample", "present", "absent"),
    [
        ("standard", ["Tax invoice", "CGST", "SGST", "Total ₹13,594.00", "ninety-four rupees only"], "IGST"),
        ("interstate", ["K&M Stationers", "IGST", "Maharashtra (27)", "Total ₹1,47,460.00"], "CGST"),
        ("bill-of-supply", ["Bill of supply", "exempt from GST", "Total ₹38,042.00"], "Taxable"),
        ("credit-note", ["Credit note", "Against invoice NG/27-28/0042 of 5 April 2027"], "Tax invoice"),
    ],
)
def test_each_kind_of_document_says_what_it_must(sample, present, absent):
    pdf = render(builtin("invoice"), builtin("invoice").samples[sample])
    assert measure(pdf).page_count == 1
    [page] = page_texts(pdf)
    assert [words for words in [*present, "GSTIN 29AAATN0142G1ZV"] if words not in page] == []
    assert absent not in page


def test_half_a_paisa_rounds_up():
    _, totals = figures(invoice({"rate": "100.50"}, round_to_rupee=False))
    assert totals == amounts(Taxable_value="100.50", CGST="9.05", SGST="9.05", Round_off="0", Total="118.60")


def test_a_price_that_includes_tax_stays_the_price_with_a_visible_round_off():
    _, totals = figures(invoice({"rate": 100}, prices_include_tax=True, round_to_rupee=False))
    assert totals == amounts(Taxable_value="84.75", CGST="7.63", SGST="7.63", Round_off="-0.01", Total="100")


@pytest.mark.parametrize(
    ("changes", "taxes"),
    [
        ({}, ["CGST", "SGST"]),
        ({"place_of_supply": "38"}, ["IGST"]),
        ({"recipient": {"name": "A", "address": "B", "sez": True}}, ["IGST"]),
        (
            {"place_of_supply": "04", "supplier": {"name": "A", "address": "B", "gstin": "04AAATN0142G1Z7"}},
            ["CGST", "UTGST"],
        ),
    ],
)
def test_the_place_of_supply_chooses_the_taxes(changes, taxes):
    _, totals = figures(invoice({"rate": 100}, **changes))
    assert {name: tax for name, tax in totals.items() if "GST" in name} == dict.fromkeys(
        taxes, 18 / len(taxes)
    )


@pytest.mark.parametrize("seed", range(24))
def test_printed_lines_always_add_up_to_the_printed_total(seed):
    pick = random.Random(seed)
    items = [
        {
            "rate": Decimal(pick.randrange(10**7)).scaleb(-3),
            "quantity": pick.choice([1, 3, 2.5]),
            "discount_percent": pick.choice([0, 7.5]),
            "gst_percent": pick.choice([0, 0.25, 5, 18, 40]),
        }
        for _ in range(pick.randint(1, 30))
    ]
    options = {"prices_include_tax": bool(seed & 1), "round_to_rupee": bool(seed & 2)}
    rows, totals = figures(invoice(*items, place_of_supply="27" if seed & 4 else "29", **options))
    total = totals.pop("Total")
    assert sum(totals.values()) == total
    assert abs(totals.pop("Round-off")) < 1
    for name, amount in totals.items():
        assert sum(row[name.removesuffix(" value")] for row in rows) == amount
    assert all(row["Amount"] == sum(row[name.removesuffix(" value")] for name in totals) for row in rows)


@pytest.mark.parametrize(
    ("data", "field"),
    [
        (
            invoice({"rate": 1}, recipient={"name": "A", "address": "B", "gstin": "27AAKFK0731M1Z6"}),
            "recipient.gstin",
        ),
        (invoice({"rate": 1}, kind="credit_note", reason="Returned"), "original"),
        (invoice({"rate": 1}, kind="bill_of_supply"), "items[0].gst_percent"),
        (invoice(items=[{"description": "Kit", "hsn_sac": "0401", "rate": 1}]), "items[0].gst_percent"),
        (invoice({"rate": 1, "hsn_sac": 401}), "items[0].hsn_sac"),
    ],
)
def test_data_that_would_make_a_wrong_invoice_is_refused(data, field):
    with pytest.raises(InvalidRequest) as caught:
        render(builtin("invoice"), data)
    assert [place for place, _ in caught.value.problems] == [field]


def test_large_amounts_stay_whole_over_many_pages():
    pdf = render(
        builtin("invoice"), invoice(*[{"rate": "30405060.70", "description": "Long words " * 9}] * 60)
    )
    assert measure(pdf).page_count > 1
    assert " ".join(page_texts(pdf)).count("3,04,05,060.70") == 120
