"""Checking a whole sheet against the template and against the jobs that exist already. Issues nothing."""

import json
import tomllib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import tzinfo
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path

from engross.batches.items import Item, Items, as_recorded, conflicting, ended
from engross.batches.sheets.assembly import SheetContract, contracts_of
from engross.batches.sheets.formats import read_rows
from engross.batches.sheets.grouping import KeyedRows, RowsByKey, Stretch
from engross.batches.sheets.mapping import ColumnMapping
from engross.batches.sheets.rows import Row
from engross.batches.spool import Spool
from engross.documents.content import MANIFEST
from engross.schemas.batches import BatchOptions, Outcome
from engross.schemas.errors import InvalidRequest
from engross.schemas.jobs import REPLACEABLE
from engross.schemas.templates import Version
from engross.storage.stores import Stores
from engross.storage.tables import JobRow

_KEYS_AT_ONCE = 200
_NUMBER_WIDTHS = range(1, 13)
_ZEROS = "has the key of job {job.job_id} but for its leading zeros; put them as they were, or give --term"
_SAME_DATA = "has the same data as job {job.job_id}, and keeps that contract; give --again to sign it anew"


type _Content = tuple[str | None, int]
"""The digest of a row's data, and which of the contracts with that data it stands for, from 0."""


class Checker:
    """Reads a contract that exists under the version that it has, and any other under `version`.

    So publishing between two runs neither refuses a signed row nor makes it look changed.
    """

    def __init__(self, stores: Stores, version: Version, options: BatchOptions) -> None:
        self._stores = stores
        self._version = version
        self._options = options
        self._occurrences = Counter[str | None]()
        self._mappings: dict[str, ColumnMapping | InvalidRequest] = {}

    def check(self, sheet: Path, items: Items) -> dict[str, str]:
        """Fills the items, and returns the field that each column was taken for. Blocks."""
        with closing(Spool[tuple[Row, str]]()) as spool:
            groups = RowsByKey(read_rows(sheet, self._options), self._options.key_column, spool)
            self._groups = groups
            left = iter(groups)
            while some := list(islice(left, _KEYS_AT_ONCE)):
                some = self._as_begun(some)
                jobs = self._jobs_of(some, groups)
                contracts = [pair for group in some for pair in self._contracts(group, jobs.get(group.name))]
                equal = self._jobs_with_same_data(
                    [contract for contract, job in contracts if job is None or job.status in REPLACEABLE]
                )
                for contract, job in contracts:
                    items.add(self._item(contract, job, equal))
        return next(
            mapping for mapping in self._mappings.values() if isinstance(mapping, ColumnMapping)
        ).meanings()

    def _as_begun(self, some: list[KeyedRows]) -> list[KeyedRows]:
        """Release 0.1.0 took each spelling of a key for a key of its own. Those that have a job keep it."""
        spelt = {group.name: {each.spelling for each in group.stretches} - {""} for group in some}
        doubtful = [spellings | {name} for name, spellings in spelt.items() if spellings - {name}]
        names = {self._key(spelling): spelling for spellings in doubtful for spelling in spellings}
        bound = {names[job.key] for job in self._holders(names) if job.status not in REPLACEABLE}
        groups = []
        for group in some:
            if not (kept := bound & spelt[group.name]):
                groups.append(group)
                continue
            parts: dict[str, list[Stretch]] = defaultdict(list)
            others = group.name if group.name in bound else min(kept)
            for stretch in group.stretches:
                parts[stretch.spelling if stretch.spelling in kept else others].append(stretch)
            groups += [KeyedRows(*part) for part in parts.items()]
        return groups

    def _jobs_of(self, some: list[KeyedRows], sheet: RowsByKey) -> dict[str, JobRow]:
        """The job of each key, or else a live one of the same number with more or fewer leading zeros.

        Excel drops them whenever it saves a CSV file, which would otherwise have every row signed again.
        """
        names = {self._key(group.name): group.name for group in some}
        jobs = {names[job.key]: job for job in self._holders(names)}
        numbers = [name for name in names.values() if name.isdecimal() and name not in jobs]
        padded = ((name.lstrip("0").zfill(width), name) for name in numbers for width in _NUMBER_WIDTHS)
        alike = {self._key(other): name for other, name in dict(padded).items() if other not in sheet.names}
        return jobs | {alike[j.key]: j for j in self._holders(alike) if j.status not in REPLACEABLE}

    def _holders(self, keys: Collection[str]) -> list[JobRow]:
        return self._stores.jobs.rows(self._version.school, list(keys)) if keys else []

    def _key(self, name: str) -> str:
        private = json.dumps(["batch", self._version.name, self._options.term.strip().casefold(), name])
        return self._stores.schools.derive_key(self._version.school, private)

    def _contracts(
        self, group: KeyedRows, job: JobRow | None
    ) -> Iterator[tuple[SheetContract, JobRow | None]]:
        is_bound = job is not None and job.status not in REPLACEABLE
        mapping = self._mapping(
            self._current(job).template_version if job and is_bound else self._version.version
        )
        if isinstance(mapping, InvalidRequest):
            mapping = self._mapping(self._version.version)
        if isinstance(mapping, InvalidRequest):
            raise mapping
        contracts = list(contracts_of(group, mapping))
        if job and contracts[0].digest != job.input_digest:
            verbatim = list(contracts_of(group, mapping.verbatim()))
            if any(each.input_digest == verbatim[0].digest for each in self._stores.jobs.corrections(job)):
                contracts = verbatim
        return ((contract, job if contract.name else None) for contract in contracts)

    def _jobs_with_same_data(self, contracts: list[SheetContract]) -> dict[_Content, JobRow]:
        """Whatever their keys, which depend on how the term was spelt. One that is void does not count."""
        digests = (
            [] if self._options.again else [contract.digest for contract in contracts if contract.digest]
        )
        found = self._stores.jobs.with_inputs(self._version.school, self._version.name, digests)
        return {
            (job.input_digest, job.occurrence or 0): job
            for job in reversed(found)
            if not self._current(job).voided_at
        }

    def _item(self, contract: SheetContract, job: JobRow | None, equal: dict[_Content, JobRow]) -> Item:
        key = self._key(contract.name) if contract.name else None
        outcome = Outcome(rows=contract.rows, name=contract.name, key=key, state="pending")
        if job and job.key != key:
            return Item(conflicting(outcome, job, _ZEROS))
        occurrence = 0
        if key and (job is None or job.status in REPLACEABLE):
            occurrence = self._next_occurrence(contract.digest, equal)
            job = equal.get((contract.digest, occurrence), job)
        chain = self._stores.jobs.corrections(job) if job else []
        is_unchanged = any(each.input_digest == contract.digest for each in chain)
        if job and (job.status == "erased" or (is_unchanged and not self._may_mend(job))):
            current = as_recorded(outcome, chain[-1])
            if job.key != key and current.state == "signed":
                current = ended(current, "signed", None, _SAME_DATA.format(job=job))
            return Item(current, was_signed=current.state == "signed", first_job=(job.job_id, job.key))
        if contract.findings:
            refusal = {"state": "refused", "error": InvalidRequest.__name__, "findings": contract.findings}
            return Item(outcome.model_copy(update=refusal))
        if job and job.status not in REPLACEABLE:
            return Item(conflicting(outcome, chain[-1]))
        return Item(outcome, contract.content, None if self._options.again else occurrence)

    def _next_occurrence(self, digest: str | None, equal: dict[_Content, JobRow]) -> int:
        """Rows with the same data are different contracts, so none takes what another row's key holds."""
        occurrence = self._occurrences[digest]
        while (job := equal.get((digest, occurrence))) and job.key in self._keys:
            occurrence += 1
        self._occurrences[digest] = occurrence + 1
        return occurrence

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(self._key, {*self._groups.names, *self._groups.spellings}))

    def _current(self, job: JobRow) -> JobRow:
        return self._stores.jobs.corrections(job)[-1]

    def _may_mend(self, job: JobRow) -> bool:
        """Another version may sign what failed. What an operator cancelled stays cancelled."""
        return job.status == "failed" and job.template_version != self._version.version

    def _zone(self, version: str) -> tzinfo:
        from engross.documents.template.dates import time_zone  # It loads Babel.

        manifest = self._stores.versions.files(self._version.school, version, MANIFEST)[MANIFEST]
        return time_zone(tomllib.loads(manifest.decode("utf-8-sig")).get("timezone", "UTC"))

    def _mapping(self, version: str) -> ColumnMapping | InvalidRequest:
        if version not in self._mappings:
            schema = self._stores.versions.schema_of(self._version.school, version)
            zone = cache(partial(self._zone, version))
            try:
                self._mappings[version] = ColumnMapping(schema, zone, self._groups.columns, self._options)
            except InvalidRequest as misfit:
                self._mappings[version] = misfit
        return self._mappings[version]
