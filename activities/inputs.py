"""Reading a workflow's input. It comes raw, since Temporal would retry one of the wrong shape for ever."""

from temporalio.common import RawValue

from engross.schemas import data
from engross.schemas.errors import InvalidRequest


def fields_in(raw: RawValue) -> data.Data:
    if raw.payload.metadata.get("encoding") != b"json/plain":
        raise InvalidRequest(
            "The workflow takes one JSON object. "
            "If yours is encoded, give the worker the same codec in ENGROSS_PAYLOAD_CODEC."
        )
    return data.parse(raw.payload.data, "the workflow's input")
