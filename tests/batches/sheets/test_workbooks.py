"""`cases/sheets/pupils.*` are one workbook, as LibreOffice saves it in each format."""

import random
import struct
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest

from engross.schemas.errors import BadInput, InvalidRequest, LimitExceeded
from support.sheets import drafts, findings_of

CASES = Path(__file__).parents[2] / "cases" / "sheets"
FIELDS = {
    "name": {"type": "string"},
    "code": {"type": "string"},
    "fee": {"type": "number"},
    "tax_percent": {"type": "number"},
    "born": {"type": "string", "format": "date"},
    "at": {"type": "string", "format": "date-time"},
    "bus": {"type": "boolean"},
}


def changed(folder, kind, changes):
    with zipfile.ZipFile(CASES / f"pupils.{kind}") as source, zipfile.ZipFile(folder / "rows", "w") as target:
        for name in source.namelist():
            content = source.read(name)
            for old, new in changes.items():
                content = content.replace(old.encode(), new.encode())
            target.writestr(name, content)
    return folder / "rows"


def strict(folder):
    old, new = "schemas.openxmlformats.org", "purl.oclc.org/ooxml"
    changes = {
        f"{old}/spreadsheetml/2006/main": f"{new}/spreadsheetml/main",
        f"{old}/officeDocument/2006/relationships": f"{new}/officeDocument/relationships",
        't="n"><v>40999<': 't="d"><v>2012-03-31<',
    }
    return changed(folder, "xlsx", changes)


@pytest.mark.parametrize("kind", ["xlsx", "strict", "ods", "xls"])
def test_every_format_of_workbook_is_read_alike(tmp_path, kind):
    found = drafts(strict(tmp_path) if kind == "strict" else CASES / f"pupils.{kind}", FIELDS)
    assert {draft.name: draft.data for draft in found if not draft.findings} == {
        "00731": {
            "name": "Zoë  Li\nतारा",
            "code": "NG-0731",
            "fee": Decimal("1250.5"),
            "tax_percent": Decimal("7.5"),
            "born": "2012-03-31",
            "at": "2027-03-01T09:30:00+00:00",
            "bus": True,
        },
        "007": {"name": "Ira", "code": "0401", "fee": 900, "bus": False},
        "8": {"name": "Ira", "fee": 900},
    }
    assert [finding.partition(";")[0] for finding in findings_of(found)] == [
        "row 6: is hidden or filtered out",
        "row 7, column D (Fee): holds a spreadsheet error",
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</table:table-row>", "", "damaged"),
        ("<text:p>Ira", '<text:p><text:s text:c="9999999999"/>', "A row of the sheet"),
        ('office:value="731"', 'office:value="731" table:number-columns-repeated="9999999"', "500 columns"),
        ('table:visibility="collapse"', 'table:number-rows-repeated="9999999999"', "200,000 rows"),
        ("<manifest:file-entry", "<manifest:encryption-data", "has a password"),
    ],
)
def test_an_ods_file_that_cannot_be_used_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises((InvalidRequest, LimitExceeded), match=cause):
        drafts(changed(tmp_path, "ods", {old: new}), FIELDS)


def test_an_xls_file_that_cannot_be_used_is_refused_with_its_cause(tmp_path):
    intact = (CASES / "pupils.xls").read_bytes()
    short_links = 512 * (1 + struct.unpack_from("<i", intact, 60)[0])
    causes = {
        intact[:3000]: "damaged",
        intact[:short_links] + bytes(4) + intact[short_links + 4 :]: "damaged",
        intact.replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x00\x00"): "has a password",
        b"<html><table><tr><td>Roll": "web page",
    }
    for content, cause in causes.items():
        (sheet := tmp_path / "rows.xls").write_bytes(content)
        with pytest.raises(InvalidRequest, match=cause):
            drafts(sheet, FIELDS)


def test_a_damaged_xls_file_is_read_or_refused_in_silence(tmp_path, capfd):
    chance, refused = random.Random(5), 0
    for _ in range(150):
        content = bytearray((CASES / "pupils.xls").read_bytes())
        for _ in range(4):
            content[chance.randrange(len(content))] = chance.randrange(256)
        (sheet := tmp_path / "rows.xls").write_bytes(content)
        try:
            drafts(sheet, FIELDS)
        except BadInput:
            refused += 1
    assert 10 < refused < 150
    assert capfd.readouterr() == ("", "")
