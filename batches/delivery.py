"""Following a recorded batch: noting each outcome as it settles, and saving its PDF."""

import threading
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from engross.atomic import replace_all
from engross.batches.items import Items, ended, outcome_of
from engross.batches.output import pdf_name
from engross.downloads import must_write
from engross.schemas.batches import BatchRecord, Outcome
from engross.schemas.digests import digest_of
from engross.schemas.errors import ContentLost, NotAllowed, NotFound

if TYPE_CHECKING:
    from engross.storage.stores import Stores
    from engross.storage.tables import JobRow

_WATCHED = 500
"""More than are under way at once, so that a few which drag hide no others."""
_SAVED_AT_ONCE = 16 << 20
_FILES_AT_ONCE = 100


class Delivery:
    """Its methods block. Without a folder it only notes outcomes."""

    def __init__(self, stores: Stores, batch: BatchRecord, items: Items, folder: Path | None) -> None:
        self._stores, self._batch, self._items, self._folder = stores, batch, items, folder
        self._turn = threading.Lock()
        self._left = items.indices("pending", "signed", "void")
        self.watched = list(islice(self._left, _WATCHED))
        """The positions of the next items that are not delivered. Empty at the end."""

    def advance(self, *, settled_only: bool = True) -> int:
        """Deliver those of the next items that have settled, and count them. Safe to repeat."""
        with self._turn:  # After Ctrl-C, an earlier call may still be at work in its thread.
            return self._advance(settled_only)

    def _advance(self, settled_only: bool) -> int:
        found = self._stores.batch_items.at(
            self._batch.school, self._batch.batch_id, self.watched, settled_only=settled_only
        )
        outcomes: dict[int, Outcome] = {}
        unsaved: dict[Path, bytes] = {}
        for item, corrections in found:
            outcome = outcome_of(item, corrections)
            if self._folder and not item.verdict:
                outcome = self._fetch(self._folder, outcome, corrections, unsaved)
            outcomes[item.position] = outcome
            if len(unsaved) >= _FILES_AT_ONCE or sum(map(len, unsaved.values())) > _SAVED_AT_ONCE:
                replace_all(unsaved)
                unsaved.clear()
        replace_all(unsaved)
        for position, outcome in outcomes.items():
            self._items.update(position, outcome)
        self.watched = [position for position in self.watched if position not in outcomes]
        self.watched += islice(self._left, _WATCHED - len(self.watched))
        return len(outcomes)

    def _fetch(
        self, folder: Path, outcome: Outcome, corrections: list[JobRow], unsaved: dict[Path, bytes]
    ) -> Outcome:
        for job in corrections:
            # Only the file as it was issued. One that another party has signed is kept.
            old = folder / pdf_name(outcome.name, job)
            if (job.voided_at or job.superseded_by) and _holds(old, job.signed_digest):
                old.unlink(missing_ok=True)
        if outcome.file is None:
            return outcome
        path, job = folder / outcome.file, corrections[-1]
        if not _holds(path, job.revision_digest or job.signed_digest):
            try:
                pdf = self._stores.jobs.signed_pdf(job.school, job.job_id)
                if must_write(path, pdf):
                    unsaved[path] = pdf
            except (NotFound, NotAllowed) as error:  # It is past retention, or another file is in its place.
                return ended(outcome.model_copy(update={"file": None}), "signed", None, str(error))
            except ContentLost as error:
                return ended(outcome.model_copy(update={"file": None}), "failed", error.code, str(error))
        return outcome


def _holds(path: Path, digest: str | None) -> bool:
    try:
        return digest_of(path.read_bytes()) == digest
    except FileNotFoundError, IsADirectoryError:
        return False
