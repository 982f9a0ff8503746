import json
import random

import pytest

from engross.documents.content import builtin_folder
from engross.schemas import data
from engross.schemas.errors import InvalidRequest
from support.sheets import HEADER, contracts, drafts, findings_of, pupil, write_csv


def builtin_sample(name):
    return data.parse((builtin_folder(name) / "samples" / "standard.json").read_bytes())


def test_an_offices_enrolment_sheet_gives_the_standard_sample(tmp_path):
    sample = builtin_sample("enrolment")
    sheet = write_csv(
        tmp_path,
        "Neem Grove School: enrolments",
        "S.No.,Admission Number,Reference,Student,Grade,DOB,Guardian's name,Relationship,Address,E-mail,"
        "Course code,Title,Fee,Instalments,"
        "Scholarship,Scholarship %,Transport route,Transport fee,Media consent",
        "1,00731,NG-2027-1042,Tara Valsan,9,23/08/2012,Meera Valsan,mother,"
        '"22 Lake View Street\r\nBengaluru 560 034",'
        'meera.valsan@mail.example,ENG-9,English language and literature,"₹24,000.00",3,'
        'Founders’ Merit Scholarship,15%,"Route 4, from Lake View Street",16800,Yes',
        "2,,,,,,,,,,MAT-9,Mathematics,26500",
        "3,00732,NG-2027-1043,Ada Li,KG,,Wen Li,,,,ART-0,Painting,900",
        '4,00731,,Tara Valsan,,,,,,,SCI-9,"Science, with laboratory work",31250',
        "5,00731,,,,,,,,,HIN-9,Hindi (हिन्दी),18000",
        "6,,,,,,,,,,ROB-1,Robotics,14750",
        "7",
    )
    common = {"school": sample["school"], "Agreed on": "15 March 2027", "academic_year": "2027–28"}
    found = contracts(
        sheet,
        "enrolment",
        "admission number",
        common=common | {"due_on": "2027-05-31"},
        columns={"dob": "student.born_on"},
        ignore=["s no"],
    )
    assert found["00731"] == sample
    assert found["00732"]["student"] == {"name": "Ada Li", "grade": "KG", "admission_number": "00732"}
    assert "transport" not in found["00732"]


def test_an_offices_invoice_sheet_gives_the_standard_sample(tmp_path):
    sample = builtin_sample("invoice")
    sheet = write_csv(
        tmp_path,
        "Number;Issued on;Due on;Recipient;Address;Place of supply;"
        "Description;HSN/SAC;Quantity;Unit;Rate;Discount %;GST %;Kind",
        "NG/27-28/0042;05.04.2027;20.04.2027;Meera Valsan;"
        '"22 Lake View Street\nBengaluru 560 034, Karnataka";29;'
        "Holiday robotics workshop, five days;999293;;;8.500;10",
        "NG/27-28/0042;;;;;;Robotics starter kit;9023;1;set;3.249,50",
        "NG/27-28/0042;;;;;;Workshop T-shirt;6109;2;pcs;349;;5",
        "NG/27-28/0043;05.04.2027;;Wen Li;Delhi;7;Milk;0401;;;20;;0;Bill of Supply",
    )
    common = {"supplier": sample["supplier"], "payment": sample["payment"], "items.gst_percent": "18"}
    found = contracts(sheet, "invoice", "Number", common=common, dates="dmy", decimal="comma")
    assert found["NG/27-28/0042"] == sample
    other = found["NG/27-28/0043"]
    assert (other["kind"], other["place_of_supply"], other["items"][0]["gst_percent"]) == (
        "bill_of_supply",
        "07",
        0,
    )


def test_lists_can_be_rows_numbered_columns_or_json_and_headers_can_be_titles(tmp_path):
    course = {"properties": {"code": {"type": "string", "title": "Subject"}, "fee": {"type": "number"}}}
    schema = {
        "courses": {"type": "array", "items": course},
        "terms": {"type": "array", "items": {"type": "string"}},
    }
    expected = {"1": {"courses": [{"code": "01", "fee": 5}, {"code": "02", "fee": 5}], "terms": ["a", "b"]}}
    as_json = json.dumps(expected["1"]["courses"]).replace('"', '""')
    for lines in (
        ["Roll,Subject,Fee,Term 1,Term 2", "1,01,5,a,b", "1,02,5,a,b"],
        ["Roll,Course 10 code,Fee 10,courses[2].code,Course fee 2,Terms", "1,02,5,01,5,a", "1,,,,,b"],
        ["Roll,Courses,Terms", f'1,"{as_json}","[""a"", ""b""]"'],
    ):
        assert contracts(write_csv(tmp_path, *lines), schema) == expected
    [finding] = findings_of(drafts(write_csv(tmp_path, "Roll,Courses,Fee", f'1,"{as_json}",5'), schema))
    assert finding.startswith("row 2, column B (Courses): is given whole, and in parts")


def test_every_column_that_is_unknown_ambiguous_or_repeated_is_named(tmp_path):
    sheet = write_csv(tmp_path, "Roll,Refrence,Fee,Student,Student name,Phone,Empty", "1,a,1,Ada,Ada,555")
    with pytest.raises(InvalidRequest) as refusal:
        drafts(sheet, "enrolment", common={"school": {"name": "Lakeview", "address": "Udaipur"}, "due": "x"})
    problems = {place: fault.partition(";")[0] for place, fault in refusal.value.problems}
    assert problems.pop("column B (Refrence)") == "is not a field of the template (the nearest is reference)"
    assert problems.pop("column C (Fee)") == "may mean courses.fee or transport.fee"
    assert problems.pop("column E (Student name)") == "fills student.name, as column D (Student) does"
    assert problems.pop("column F (Phone)").startswith("is not a field")
    assert problems.pop("common value due").startswith("is not a field")
    assert set(problems) == {"reference", "agreed_on", "academic_year", "guardian", "courses"}


def test_a_guardians_phone_is_never_taken_for_the_schools(tmp_path):
    sheet = write_csv(tmp_path, "Roll,School name,Address,Guardian,Phone", "1,a,b,c,d")
    with pytest.raises(InvalidRequest) as refusal:
        drafts(sheet, "enrolment")
    assert [place for place, _ in refusal.value.problems if "column" in place] == ["column E (Phone)"]


def test_bad_cells_are_named_by_row_and_column_without_their_values_and_spare_the_rest(tmp_path):
    sheet = write_csv(
        tmp_path,
        HEADER,
        pupil(1),
        pupil(2, '"7,531"').replace("2027-03-01", "03/04/2027"),
        pupil(3),
        "3,,,,,S2,,-7531",
        pupil(4),
        pupil(5),
        pupil(4, 901, student="Secret"),
        pupil(5),
        pupil(6, "7,531"),
        pupil(7).replace("Wen Li", ""),
    )
    found = drafts(sheet)
    assert [finding.partition(";")[0] for finding in findings_of(found)] == [
        "row 3, column C (Agreed on): is ambiguous: the day or the month may come first",
        "row 3, column H (Fee): is ambiguous: its separator may mark thousands or decimals",
        "row 5, column G (Title): is missing",
        "row 5, column H (Fee): must be at least 0",
        "row 8, column D (Student): differs from row 6, which has the same key",
        "row 9: repeats row 7",
        "row 10, column I: has no header",
        "row 11, column E (Guardian): is missing",
    ]
    assert not any(value in str(findings_of(found)) for value in ("531", "03/04", "Secret", "Ada"))
    assert [draft.name for draft in found if not draft.findings] == ["1"]


def test_a_row_without_a_key_never_adds_to_or_goes_missing_from_the_wrong_contract(tmp_path):
    sheet = write_csv(
        tmp_path,
        HEADER,
        ",,,,,A1,Art,1",
        pupil(1),
        pupil("", student="Bo Li"),
        ",,,,,B2,Ballet,1",
        pupil(2),
        pupil("", 901),
        pupil(3),
        ",,,,,Total,Total,3603",
        pupil("Grand total"),
    )
    assert [(draft.name, draft.rows, bool(draft.findings)) for draft in drafts(sheet)] == [
        ("", [2], True),
        ("1", [3], False),
        ("", [4], True),
        ("", [5], True),
        ("2", [6, 7], True),
        ("3", [8], False),
        ("", [9], True),
        ("", [10], True),
    ]


def test_the_key_may_be_nested_in_json_lines(tmp_path):
    sample = builtin_sample("enrolment")
    sheet = write_csv(tmp_path, data.serialize(sample).decode(), name="rows.jsonl")
    assert contracts(sheet, "enrolment", "student.admission_number") == {"00731": sample}


def test_however_rows_are_shuffled_each_course_lands_once_in_its_own_contract(tmp_path):
    chance = random.Random(3)
    rows = [(chance.randrange(40), fee) for fee in range(300)]
    chance.shuffle(rows)
    found = contracts(write_csv(tmp_path, HEADER, *(pupil(*row) for row in rows)))
    fees = {name: [course["fee"] for course in values["courses"]] for name, values in found.items()}
    assert fees == {str(roll): [fee for other, fee in rows if other == roll] for roll, _ in rows}


@pytest.mark.parametrize("field", ["parent_name", "parents_name"])
def test_a_possessive_header_finds_its_field_with_or_without_the_s(tmp_path, field):
    sheet = write_csv(tmp_path, "Roll,Parent’s Name", "1,Wen Li")
    assert contracts(sheet, {field: {"type": "string"}}) == {"1": {field: "Wen Li"}}
