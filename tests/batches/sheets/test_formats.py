import json
import random
import zipfile
from datetime import date
from decimal import Decimal

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from engross.batches.sheets import books, rows
from engross.schemas.errors import BadInput, InvalidRequest, LimitExceeded
from support.sheets import HEADER, contracts, drafts, findings_of, pupil, write_csv, write_xlsx

TEXT, NUMBER, DATE = {"type": "string"}, {"type": "number"}, {"type": "string", "format": "date"}


def test_leading_zeros_survive_in_csv_and_xlsx(tmp_path):
    as_csv = write_csv(tmp_path, "roll,hsn", '"00731",0401')
    as_xlsx = write_xlsx(tmp_path, ["roll", "hsn"], [(731, "00000"), "0401"])
    for sheet in (as_csv, as_xlsx):
        assert contracts(sheet, {"roll": TEXT, "hsn": TEXT}) == {"00731": {"roll": "00731", "hsn": "0401"}}


def test_a_byte_order_mark_does_not_stick_to_the_first_header(tmp_path):
    (sheet := tmp_path / "rows.csv").write_bytes(b"\xef\xbb\xbfstudent,fee\r\nIra Bhosle,900\r\n")
    found = contracts(sheet, {"student": TEXT, "fee": NUMBER}, "student")
    assert found == {"Ira Bhosle": {"student": "Ira Bhosle", "fee": 900}}


@pytest.mark.parametrize(("serial", "epoch"), [(43266, None), (41804, CALENDAR_MAC_1904)])
def test_serial_dates_are_read_in_the_workbooks_own_date_system(tmp_path, serial, epoch):
    def set_epoch(sheet):
        sheet.parent.epoch = epoch or sheet.parent.epoch

    sheet = write_xlsx(tmp_path, ["Roll", "Born"], [1, (serial, "dd/mm/yy")], change=set_epoch)
    assert contracts(sheet, {"born": DATE}) == {"1": {"born": "2018-06-15"}}


def test_a_workbooks_numbers_are_what_their_owner_sees(tmp_path):
    shown = {
        (731, '"NG-"0000'): "NG-0731",
        (56041, "000\\ 000"): "056 041",
        (1234567, "00000"): "1234567",
        (7.5, "0.00"): "7.50",
        (9198765432.0, "General"): "9198765432",
    }
    body = [[n, cell, 0.1 + 0.2, (0.075, "0.0%")] for n, cell in enumerate(shown)]
    sheet = write_xlsx(tmp_path, ["Roll", "Code", "Fee", "Tax %"], *body)
    found = contracts(sheet, {"code": TEXT, "fee": NUMBER, "tax_percent": NUMBER}).values()
    assert [row["code"] for row in found] == list(shown.values())
    assert {(row["fee"], row["tax_percent"]) for row in found} == {(Decimal("0.3"), Decimal("7.5"))}


def test_cells_that_a_spreadsheet_has_spoiled_or_hidden_are_refused_not_blank(tmp_path):
    def hide(sheet):
        sheet.row_dimensions[7].hidden = True

    sheet = write_xlsx(
        tmp_path,
        ["Roll", "Code", "Fee"],
        [1, "#N/A"],
        [2, "a", "=1+1"],
        [3, 1234567890123456789],
        [4, "9.19877E+11"],
        [5, "a", (0.05, "0%")],
        [6, "a"],
        [7, (1250, "#,##0.00")],
        change=hide,
    )
    found = findings_of(drafts(sheet, {"code": TEXT, "fee": NUMBER}))
    assert [finding.partition(";")[0] for finding in found] == [
        "row 2, column B (Code): holds a spreadsheet error",
        "row 3, column C (Fee): holds a formula with no result",
        "row 4, column B (Code): is a long number that the spreadsheet has shortened",
        "row 5, column B (Code): is a long number that the spreadsheet has shortened",
        "row 6, column C (Fee): is ambiguous: 5% may mean 5 or 0.05 here",
        "row 7: is hidden or filtered out",
        "row 8, column B (Code): is a formatted number where text is wanted",
    ]


def test_every_way_of_saving_the_same_rows_gives_the_same_data(tmp_path):
    second = "731,SS-1,2027-03-01,Ada Li,Wen Li,S2,Robotics,900"
    clean = contracts(write_csv(tmp_path, HEADER, pupil(731), second))
    assert [course["code"] for course in clean["731"]["courses"]] == ["M1", "S2"]

    untidy = [
        "Fees; spring term",
        "Roll,numbers",
        "",
        " ROLL ,reference,AGREED_ON,Student,Guardian,code,Title,fee,,",
    ]
    untidy += [pupil(731) + ",,", ",,,", untidy[-1], second.replace("Robotics", ' "Robotics"')]
    for separator in ",;\t|":
        assert contracts(write_csv(tmp_path, *(line.replace(",", separator) for line in untidy))) == clean

    def merge(sheet):
        for column in "ABCDEH":
            sheet.merge_cells(f"{column}3:{column}4")
        sheet.parent.create_sheet("Notes", 0).append(["Ask the office"])

    first = [731, "SS-1", date(2027, 3, 1), "Ada Li", "Wen Li", "M1", "Geometry", 900]
    sheet = write_xlsx(
        tmp_path, ["Fees"], HEADER.split(","), first, [None] * 5 + ["S2", "Robotics"], change=merge
    )
    assert contracts(sheet) == clean

    flat = [
        json.dumps(dict(zip(HEADER.split(","), row.split(","), strict=True))) for row in (pupil(731), second)
    ]
    whole = json.dumps({"roll": 731, **clean["731"], "grade": None}, default=int)
    for lines in (flat, ["\ufeff" + whole, "", whole]):
        assert contracts(write_csv(tmp_path, *lines, name="upload")) == clean


def test_a_broken_line_of_json_holds_back_only_its_own_contract(tmp_path):
    lines = [
        '{"roll": 1, "fee": 1}',
        '{"roll": 2, "fee": 2}',
        '{"roll": 1, "fee": ',
        "oops",
        '{"roll": 3, "feee": 3}',
    ]
    found = drafts(write_csv(tmp_path, *lines, name="rows.jsonl"), {"fee": NUMBER})
    assert {(draft.name, *(f.row for f in draft.findings)) for draft in found} == {
        ("1", 3),
        ("2",),
        ("", 4),
        ("3", 5),
    }


def test_a_file_that_cannot_be_read_is_refused_with_its_cause(tmp_path):
    text = f"{HEADER}\n{pupil(1, student='Zoë')}\n"
    causes = {
        b"": "is a header with the column 'Roll'",
        pupil(1).encode(): "is a header with the column 'Roll'",
        HEADER.encode(): "no rows",
        f'{HEADER}\n1,"Ada\n{pupil(2)}'.encode(): "Row 2 has a quotation mark",
        text.encode("cp1252"): "--encoding",
        text.encode("utf-16"): "--encoding",
        b"\xd0\xcf\x11\xe0\xa1\xb1": "password",
        b"PK\x03\x04 cut short": "damaged",
        b'{\n "roll": 1\n}': "one whole object on each line",
    }
    for content, cause in causes.items():
        (sheet := tmp_path / "rows").write_bytes(content)
        with pytest.raises(InvalidRequest, match=cause) as refusal:
            drafts(sheet)
        assert "Ada" not in str(refusal.value)
    for encoding in ("cp1252", "utf-16"):
        sheet.write_bytes(text.encode(encoding))
        assert contracts(sheet, encoding=encoding)["1"]["student"] == "Zoë"


def test_a_workbook_with_several_tables_asks_which_is_meant(tmp_path):
    def add_another(sheet):
        sheet.parent.copy_worksheet(sheet)["A2"] = 2

    sheet = write_xlsx(tmp_path, ["Roll"], [1], change=add_another)
    with pytest.raises(InvalidRequest, match="--sheet: Sheet, Sheet Copy"):
        drafts(sheet, {})
    assert list(contracts(sheet, {}, sheet="sheet copy")) == ["2"]


def rewritten(sheet, change):
    with zipfile.ZipFile(sheet) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    with zipfile.ZipFile(sheet, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name, content in parts.items():
            target.writestr(name, change(content) if name.endswith("sheet1.xml") else content)
    return sheet


def test_sheets_past_the_limits_are_refused(tmp_path):
    noise = random.Random(1).randbytes(2_200_000).hex().encode()
    for filler, limit in {b" " * 5_000_000: "unpacks to more", noise: "A row of the sheet"}.items():
        sheet = write_xlsx(tmp_path, ["Roll"], [1])
        with pytest.raises(LimitExceeded, match=limit):
            drafts(
                rewritten(sheet, lambda xml, filler=filler: xml.replace(b"</row>", filler + b"</row>", 1)), {}
            )
    with pytest.raises(LimitExceeded, match="A row of the sheet"):
        drafts(write_csv(tmp_path, "Roll" + "," * 5_000_000), {})
    with pytest.raises(LimitExceeded, match="500 columns"):
        drafts(write_csv(tmp_path, "Roll" + ",x" * 500, "1"), {})
    with (sheet := tmp_path / "large.csv").open("wb") as file:
        file.truncate(rows.MAX_FILE_BYTES + 1)
    with pytest.raises(LimitExceeded, match="64 MiB"):
        drafts(sheet, {})
    with pytest.raises(LimitExceeded, match="200,000 rows"):
        drafts(write_csv(tmp_path, "Roll", *["1"] * (rows.MAX_ROWS + 1)), {})
    for limit in (books.MAX_UNPACKED_BYTES, books.MAX_SETTINGS_BYTES):
        with zipfile.ZipFile(sheet := write_xlsx(tmp_path, ["Roll"], [1]), "a") as archive:
            styles = archive.getinfo("xl/styles.xml")
            styles.file_size = styles.compress_size = limit + 1
            archive.comment = b"Setting this has the sizes written."
        with pytest.raises(LimitExceeded, match=f"unpacks to more than {limit >> 20} MiB"):
            drafts(sheet, {})


def test_a_damaged_sheet_never_gives_anything_but_findings_or_a_clear_error(tmp_path):
    chance = random.Random(7)

    def damaged(content):
        at = chance.randrange(len(content))
        return (
            content[:at]
            + bytes([chance.choice(b'",\n<>{}[]:019-.A\0\xff')])
            + content[at + chance.randrange(3) :]
        )

    line = {"roll": 1, "reference": "A", "agreed_on": "2027-03-01", "student": "A", "guardian": "W"}
    texts = [
        f"{HEADER}\n{pupil(1)}\n",
        json.dumps(line | {"courses": [{"code": "M", "title": "G", "fee": 1}]}),
    ]
    intact = write_xlsx(tmp_path, HEADER.split(","), [1, *pupil(1).split(",")[1:-1], 900]).read_bytes()
    refused = 0
    for turn in range(300):
        (sheet := tmp_path / "rows").write_bytes(damaged(texts[turn % 2].encode()) if turn % 5 else intact)
        try:
            refused += bool(findings_of(drafts(sheet if turn % 5 else rewritten(sheet, damaged))))
        except BadInput:
            refused += 1
    assert 100 < refused < 300
