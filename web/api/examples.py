"""The examples of the OpenAPI description."""

from typing import Any

from engross.schemas.digests import digest_of

CONTRACT = {
    "template": "enrolment",
    "data": {
        "reference": "LA-0001",
        "agreed_on": "2027-03-01",
        "academic_year": "2027-28",
        "school": {"name": "Lakeview Academy", "address": "3 Shore Lane, Udaipur 313 001"},
        "student": {"name": "Ada Li"},
        "guardian": {"name": "Wen Li"},
        "courses": [{"code": "M1", "title": "Geometry", "fee": 12500.5}],
    },
}

ANSWER = {
    "document_digest": digest_of(b"the file that was shown"),
    "typed_name": "Wen Li",
    "agree": True,
    "choices": {"photos": False},
}

JOB = {
    "job_id": "job_658149a7c1e2d4be07c91a35f",
    "school": "lakeview",
    "key": "enr-1042",
    "status": "queued",
    "template": "enrolment",
    "template_version": digest_of(b"a template"),
    "input_digest": digest_of(b"its data"),
    "attempts": [],
    "admitted_at": "2027-03-01T09:30:00Z",
}


def answer(example: dict[str, Any], description: str) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"example": example}}}
