"""A key's two spellings over HTTP: `abc`, and `"abc"`, as the draft standard for Idempotency-Key has it."""

import re

from engross.web.access import Visitor

_QUOTED = re.compile(r'"((?:[^"\\]|\\["\\])*)"')


def unquoted(key: str) -> str:
    quoted = _QUOTED.fullmatch(key)
    return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else key


async def stored_spelling(visitor: Visitor, sent: str) -> str:
    """The spelling that a job has, or else the plain one. Release 0.1.0 stored the quotes too.

    Where it made a job of each spelling, each still answers to its own.
    """
    plain = unquoted(sent)
    if not sent.isprintable() or re.fullmatch(r"job_[0-9a-f]{25}", sent):
        return plain
    spellings = [sent, plain, '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", plain))]
    taken = {job.key for job in await visitor.engross.contracts.find(spellings)}
    return next((key for key in spellings if key in taken), plain)
