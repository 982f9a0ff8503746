"""Checking a whole sheet against the template and against the jobs that exist already. Issues nothing."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice
from pathlib import Path

from engross.client.batches.drafts import DraftContract, drafts_of
from engross.client.batches.groups import Group, Groups
from engross.client.batches.layout import Layout
from engross.client.batches.ledger import Item, Ledger, conflicting, ended, standing
from engross.client.batches.rows import Row
from engross.client.batches.sheets import read_rows
from engross.client.batches.spool import Spool
from engross.schemas.batches import BatchOptions, Outcome
from engross.schemas.errors import InvalidRequest
from engross.schemas.jobs import REPLACEABLE, Job
from engross.schemas.templates import Version
from engross.storage.stores import Stores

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
        self._layouts: dict[str, Layout | InvalidRequest] = {}

    def check(self, sheet: Path, ledger: Ledger) -> dict[str, str]:
        """Fills the ledger, and returns the field that each column was taken for. Blocks."""
        with closing(Spool[tuple[Row, bool]]()) as spool:
            groups = Groups(read_rows(sheet, self._options), self._options.key_column, spool)
            self._groups = groups
            left = iter(groups)
            while some := list(islice(left, _KEYS_AT_ONCE)):
                jobs = self._jobs_of(some, groups)
                drafts = [pair for group in some for pair in self._drafts(group, jobs.get(group.name))]
                equal = self._jobs_with_same_data([draft for draft, _ in drafts])
                for draft, job in drafts:
                    ledger.add(self._item(draft, job, equal))
        return next(layout for layout in self._layouts.values() if isinstance(layout, Layout)).meanings()

    def _jobs_of(self, some: list[Group], sheet: Groups) -> dict[str, Job]:
        """The job of each key, or else a live one of the same number with more or fewer leading zeros.

        Excel drops them whenever it saves a CSV file, which would otherwise have every row signed again.
        """
        school, holders = self._version.school, self._stores.jobs.holders
        names = {self._key(group.name): group.name for group in some}
        jobs = {names[job.key]: job for job in holders(school, list(names))}
        numbers = [name for name in names.values() if name.isdecimal() and name not in jobs]
        padded = ((name.lstrip("0").zfill(width), name) for name in numbers for width in _NUMBER_WIDTHS)
        alike = {self._key(other): name for other, name in dict(padded).items() if other not in sheet.names}
        return jobs | {alike[j.key]: j for j in holders(school, list(alike)) if j.status not in REPLACEABLE}

    def _key(self, name: str) -> str:
        private = json.dumps(["batch", self._version.name, self._options.term.strip().casefold(), name])
        return self._stores.schools.derive_key(self._version.school, private)

    def _drafts(self, group: Group, job: Job | None) -> Iterator[tuple[DraftContract, Job | None]]:
        is_bound = job is not None and job.status not in REPLACEABLE
        layout = self._layout(
            self._current(job).template_version if job and is_bound else self._version.version
        )
        if isinstance(layout, InvalidRequest):
            layout = self._layout(self._version.version)
        if isinstance(layout, InvalidRequest):
            raise layout
        return ((draft, job if draft.name else None) for draft in drafts_of(group, layout))

    def _jobs_with_same_data(self, drafts: list[DraftContract]) -> dict[_Content, Job]:
        """Whatever their keys, which depend on how the term was spelt. One that is void does not count."""
        digests = [] if self._options.again else [draft.digest for draft in drafts if draft.digest]
        found = self._stores.jobs.with_inputs(self._version.school, self._version.name, digests)
        return {
            (job.input_digest, occurrence): job
            for job, occurrence in reversed(found)
            if not self._current(job).voided_at
        }

    def _item(self, draft: DraftContract, job: Job | None, equal: dict[_Content, Job]) -> Item:
        key = self._key(draft.name) if draft.name else None
        outcome = Outcome(rows=draft.rows, name=draft.name, key=key, state="pending")
        if job and job.key != key:
            return Item(conflicting(outcome, job, _ZEROS))
        occurrence = 0
        if key and (job is None or job.status in REPLACEABLE):
            occurrence = self._next_occurrence(draft.digest, equal)
            job = equal.get((draft.digest, occurrence), job)
        chain = self._stores.jobs.corrections(job) if job else []
        is_unchanged = any(each.input_digest == draft.digest for each in chain)
        if job and (job.status == "erased" or (is_unchanged and not self._may_mend(job))):
            current = standing(outcome, chain[-1])
            if job.key != key and current.state == "signed":
                current = ended(current, "signed", None, _SAME_DATA.format(job=job))
            withdrawn = tuple(each for each in chain if each.voided_at or each.superseded_by)
            return Item(current, was_signed=current.state == "signed", withdrawn=withdrawn)
        if draft.findings:
            refusal = {"state": "refused", "error": InvalidRequest.__name__, "findings": draft.findings}
            return Item(outcome.model_copy(update=refusal))
        if job and job.status not in REPLACEABLE:
            return Item(conflicting(outcome, chain[-1]))
        return Item(outcome, draft.data, occurrence=None if self._options.again else occurrence)

    def _next_occurrence(self, digest: str | None, equal: dict[_Content, Job]) -> int:
        """Rows with the same data are different contracts, so none takes what another row's key holds."""
        occurrence = self._occurrences[digest]
        while (job := equal.get((digest, occurrence))) and job.key in self._keys:
            occurrence += 1
        self._occurrences[digest] = occurrence + 1
        return occurrence

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(self._key, self._groups.names))

    def _current(self, job: Job) -> Job:
        return self._stores.jobs.corrections(job)[-1]

    def _may_mend(self, job: Job) -> bool:
        """Another version may sign what failed. What an operator cancelled stays cancelled."""
        return job.status == "failed" and job.template_version != self._version.version

    def _layout(self, version: str) -> Layout | InvalidRequest:
        if version not in self._layouts:
            schema = self._stores.versions.schema_of(self._version.school, version)
            try:
                self._layouts[version] = Layout(schema, self._groups.columns, self._options)
            except InvalidRequest as misfit:
                self._layouts[version] = misfit
        return self._layouts[version]
