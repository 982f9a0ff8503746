"""Checking a whole sheet against the template and against the jobs that exist already. Issues nothing."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from engross.client.batches.drafts import DraftContract, drafts_of
from engross.client.batches.groups import Group, Groups
from engross.client.batches.layout import Layout
from engross.client.batches.ledger import Item, Ledger, conflicting, standing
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


class Checker:
    """Reads a contract that exists under the version that it has, and any other under `version`.

    So publishing between two runs neither refuses a signed row nor makes it look changed.
    """

    def __init__(self, stores: Stores, version: Version, options: BatchOptions) -> None:
        self._stores = stores
        self._version = version
        self._options = options
        self._layouts: dict[str, Layout | InvalidRequest] = {}

    def check(self, sheet: Path, ledger: Ledger) -> dict[str, str]:
        """Fills the ledger, and returns the field that each column was taken for. Blocks."""
        with closing(Spool[tuple[Row, bool]]()) as spool:
            groups = Groups(read_rows(sheet, self._options), self._options.key_column, spool)
            self._columns = groups.columns
            left = iter(groups)
            while some := list(islice(left, _KEYS_AT_ONCE)):
                jobs = self._jobs_of(some, groups)
                for group in some:
                    for item in self._items(group, jobs.get(group.name)):
                        ledger.add(item)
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
        alike = {self._key(other): name for other, name in dict(padded).items() if other not in sheet}
        return jobs | {alike[j.key]: j for j in holders(school, list(alike)) if j.status not in REPLACEABLE}

    def _key(self, name: str) -> str:
        private = json.dumps(["batch", self._version.name, self._options.term.strip().casefold(), name])
        return self._stores.schools.derive_key(self._version.school, private)

    def _items(self, group: Group, job: Job | None) -> Iterator[Item]:
        key = self._key(group.name)
        is_bound = job is not None and job.status not in REPLACEABLE
        layout = self._layout(job.template_version if job and is_bound else self._version.version)
        if isinstance(layout, InvalidRequest):
            layout = self._layout(self._version.version)
        if isinstance(layout, InvalidRequest):
            raise layout
        for draft in drafts_of(group, layout):
            yield self._item(draft, key, job) if draft.name else self._item(draft, None, None)

    def _item(self, draft: DraftContract, key: str | None, job: Job | None) -> Item:
        outcome = Outcome(rows=draft.rows, name=draft.name, key=key, state="pending")
        if job and job.key != key:
            return Item(conflicting(outcome, job, _ZEROS))
        if job and (job.status == "erased" or (job.input_digest == draft.digest and not self._may_mend(job))):
            return Item(standing(outcome, job), was_signed=job.status == "signed")
        if draft.findings:
            refusal = {"state": "refused", "error": InvalidRequest.__name__, "findings": draft.findings}
            return Item(outcome.model_copy(update=refusal))
        if job and job.status not in REPLACEABLE:
            return Item(conflicting(outcome, job))
        return Item(outcome, draft.data)

    def _may_mend(self, job: Job) -> bool:
        """Another version may sign what failed. What an operator cancelled stays cancelled."""
        return job.status == "failed" and job.template_version != self._version.version

    def _layout(self, version: str) -> Layout | InvalidRequest:
        if version not in self._layouts:
            schema = self._stores.versions.schema_of(self._version.school, version)
            try:
                self._layouts[version] = Layout(schema, self._columns, self._options)
            except InvalidRequest as misfit:
                self._layouts[version] = misfit
        return self._layouts[version]
