"""The chain in the database."""

import asyncio
from contextlib import closing, suppress

import pytest
from sqlalchemy.exc import IntegrityError

from engross.storage import audit
from engross.storage.database import Database
from support.records import execute
from support.site import SCHOOL


async def test_writers_that_share_nothing_but_the_database_keep_one_unbroken_chain(site):
    before = site.stores.chains.head(SCHOOL).length

    def write(writer):
        with closing(Database(site.stores.database.url)) as database:
            for number in range(20):
                with suppress(InterruptedError), database.write() as connection:
                    audit.append(connection, SCHOOL, "test.written", f"writer-{writer}", number=number)
                    if number % 4 == 0:
                        raise InterruptedError

    await asyncio.gather(*(asyncio.to_thread(write, writer) for writer in range(6)))

    report = await site.engross.audit.verify()
    assert (report.fault, report.entries) == (None, before + 6 * 15)
    written = sorted((body["actor"], body["number"]) for body in site.entries("test.written"))
    assert written == [(f"writer-{w}", number) for w in range(6) for number in range(20) if number % 4]


async def test_the_database_itself_refuses_to_change_history(working):
    await working.issue("k")
    await working.engross.audit.checkpoint()
    refused = [
        "UPDATE audit_links SET link = seal",
        "DELETE FROM audit_links",
        "UPDATE audit_entries SET body = salt",
        "UPDATE checkpoints SET length = 0",
        "DELETE FROM checkpoints",
        "DELETE FROM identities",
        "UPDATE attempts SET outcome = 'other'",
        "DELETE FROM attempts",
        *([] if working.stores.database.is_sqlite else ["TRUNCATE audit_links"]),
    ]
    for statement in refused:
        with pytest.raises(IntegrityError, match="append-only"):
            execute(working, statement)
