"""Checking a school's records against each other: chain, checkpoints, jobs, blobs and templates."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection, select
from sqlmodel import col

from engross.evidence.chain import Entry
from engross.evidence.ledger import Ledger
from engross.schemas.audit import AuditReport
from engross.schemas.errors import ContentLost, VerificationFailed
from engross.schemas.evidence import Checkpoint
from engross.storage.audit.chains import Chains
from engross.storage.blobs import Blobs
from engross.storage.contracts import jobs
from engross.storage.database import Database
from engross.storage.tables import BlobUseRow, EntryRow, JobRow, PartyRow
from engross.storage.templates.versions import Versions

_READERS = 8


class _Case(NamedTuple):
    """One job, as each table has it."""

    record: dict[str, Any]
    ledger: Ledger
    uses: set[tuple[str, str]]


class Inspection:
    """One reading of one school. It keeps a page in memory at a time, and holds up no writer."""

    def __init__(
        self,
        database: Database,
        store: Blobs,
        chains: Chains,
        versions: Versions,
        school: str,
        *,
        page_size: int = 500,
    ):
        self._database = database
        self._blobs = store
        self._chains = chains
        self._versions = versions
        self._school = school
        self._page_size = page_size
        self._sound: Counter[str] = Counter()

    def report(self, exported: Sequence[Checkpoint]) -> AuditReport:
        fault = None
        try:
            self._check_chain(exported)
            self._check_jobs()
            for version in self._versions.all(self._school):
                self._versions.files(self._school, version.version)
        except (VerificationFailed, ContentLost) as error:
            fault = str(error)
        return AuditReport(school=self._school, **self._sound, fault=fault)

    def _check_chain(self, exported: Sequence[Checkpoint]) -> None:
        from engross.evidence.checkpoints import verify_chain  # Loads the signature libraries.

        trusted = self._chains.identities(self._school)
        verify_chain(self._school, self._entries(), self._counted(chain(exported, self._stored())), trusted)
        if (stray := self._chains.first_stray(self._school)) is not None:
            raise VerificationFailed(f"Audit entry {stray} has no link in the chain.")

    def _entries(self) -> Iterator[Entry]:
        for entry, job_id in self._chains.entries(self._school):
            yield entry  # Its seal has been checked when this returns.
            if entry.body and json.loads(entry.body).get("job_id") != job_id:
                raise VerificationFailed(
                    f"Audit entry {entry.sequence} is filed under the wrong job, or its job's record is gone."
                )
            self._sound["entries"] += 1

    def _stored(self) -> Iterator[Checkpoint]:
        for length, content in self._chains.checkpoints(self._school):
            try:
                yield Checkpoint.model_validate_json(content)
            except ValidationError:
                raise VerificationFailed(f"The checkpoint at audit entry {length} is damaged.") from None

    def _counted(self, checkpoints: Iterable[Checkpoint]) -> Iterator[Checkpoint]:
        for checkpoint in checkpoints:
            yield checkpoint
            self._sound["checkpoints"] += 1

    def _check_jobs(self) -> None:
        with ThreadPoolExecutor(_READERS) as readers:
            for page in self._pages():
                for case, fault in zip(page, readers.map(self._fault_of, page), strict=True):
                    if fault:
                        self._confirm(case.record["job_id"])
                    self._sound.update(jobs=1, blobs=len(case.ledger.blobs()))

    def _pages(self) -> Iterator[list[_Case]]:
        after = ""
        while True:
            with self._database.read() as connection:
                page = self._cases(connection, col(JobRow.job_id) > after)
            if not page:
                return
            yield page
            after = page[-1].record["job_id"]

    def _confirm(self, job_id: str) -> None:
        """A job may change while it is read. Only a fault that shows under its lock is one."""
        with self._database.write() as connection:
            jobs.by_id(connection, self._school, job_id, lock=True)
            for case in self._cases(connection, col(JobRow.job_id) == job_id):
                if fault := self._fault_of(case):
                    raise VerificationFailed(fault)

    def _cases(self, connection: Connection, which: Any) -> list[_Case]:
        execute = connection.execute
        query = select(JobRow).where(col(JobRow.school) == self._school, which).order_by(JobRow.job_id)
        records = [dict(row) for row in execute(query.limit(self._page_size)).mappings()]
        ids = [record["job_id"] for record in records]
        ledgers, uses = defaultdict[str, Ledger](Ledger), defaultdict(set)
        entries = select(EntryRow).where(col(EntryRow.job_id).in_(ids))
        for entry in sorted(execute(entries), key=lambda row: row.sequence):
            ledgers[entry.job_id].add(entry.sequence, json.loads(entry.body))
        for use in execute(select(BlobUseRow).where(col(BlobUseRow.holder).in_(ids))):
            uses[use.holder].add((use.role, use.digest))
        signed = defaultdict(list)
        for party in execute(select(PartyRow).filter_by(state="signed").where(col(PartyRow.job_id).in_(ids))):
            signed[party.job_id].append(party.field)
        records = [record | {"signed_fields": signed[record["job_id"]]} for record in records]
        return [_Case(record, ledgers[record["job_id"]], uses[record["job_id"]]) for record in records]

    def _fault_of(self, case: _Case) -> str | None:
        if fault := case.ledger.disagreement(case.record):
            return fault
        for role, digest, sequence in case.ledger.blobs():
            what = f"Audit entry {sequence} records the {role} blob of job {case.record['job_id']}."
            if (role, digest) not in case.uses:
                return f"{what} It is no longer kept, and no entry records why."
            try:
                self._blobs.get(self._school, digest)
            except ContentLost as loss:
                return f"{what} {loss}"
        return None
