"""Everything that is stored, opened from the settings."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial

from sqlalchemy import URL

from engross.settings import Settings
from engross.storage.access import Access
from engross.storage.audit.chains import Chains
from engross.storage.audit.timelines import Timelines
from engross.storage.batches.deletion import BatchDeletion
from engross.storage.batches.groups import Groups
from engross.storage.batches.items import BatchItems
from engross.storage.batches.records import Batches
from engross.storage.blobs import Blobs
from engross.storage.blobs.buckets import FolderBucket, open_bucket
from engross.storage.blobs.retention import Retention
from engross.storage.contracts.admission import Admission
from engross.storage.contracts.amendments import Amendments
from engross.storage.contracts.jobs import Jobs
from engross.storage.contracts.progress import Progress
from engross.storage.database import Database
from engross.storage.erasure import Erasures
from engross.storage.events import Events
from engross.storage.evidence import EvidenceStore
from engross.storage.parties.agenda import Agendas
from engross.storage.parties.invitations import Invitations
from engross.storage.parties.links import Links
from engross.storage.parties.outbox import Outbox
from engross.storage.parties.revisions import Revisions
from engross.storage.previews import Previews
from engross.storage.schools import Schools
from engross.storage.statistics import Statistics
from engross.storage.templates.drafts import Drafts
from engross.storage.templates.versions import Versions


class Stores:
    """Their methods block, and are safe to call from several threads."""

    def __init__(self, settings: Settings) -> None:
        database_url, blob_url = settings.database_url, settings.blob_url
        if not (database_url and blob_url):
            settings.private_home()
        bucket = (
            open_bucket(blob_url.get_secret_value()) if blob_url else FolderBucket(settings.home / "blobs")
        )
        self.database = Database(
            database_url.get_secret_value()
            if database_url
            else URL.create("sqlite", database=str(settings.records_file))
        )
        self.blobs = Blobs(self.database, bucket)
        self.schools = Schools(self.database, production=settings.production)
        self.versions = Versions(self.database, production=settings.production)
        self.events = Events(self.database, self.schools)
        self.jobs = Jobs(self.database, self.blobs)
        self.admission = Admission(self.database, self.blobs, self.schools, self.versions, self.jobs)
        self.batch_items = BatchItems(self.database)
        self.batches = Batches(self.database, self.batch_items)
        self.groups = Groups(self.database, self.admission)
        self.batch_deletion = BatchDeletion(self.database)
        self.progress = Progress(self.database, self.blobs, self.jobs)
        self.amendments = Amendments(self.database, self.jobs)
        self.invitations = Invitations(self.database, self.jobs)
        self.links = Links(self.database, self.jobs)
        self.agendas = Agendas(self.database)
        self.revisions = Revisions(self.database, self.blobs)
        self.outbox = Outbox(self.database)
        self.previews = Previews(self.database, self.blobs)
        self.chains = Chains(self.database)
        self.timelines = Timelines(self.database, self.jobs, self.chains)
        self.evidence = EvidenceStore(self.database, self.blobs, self.jobs)
        self.erasures = Erasures(self.database)
        self.retention = Retention(self.database, self.blobs)
        self.access = Access(self.database)
        self.drafts = Drafts(self.database)
        self.statistics = Statistics(self.database)
        # Steps spend their threads waiting on the stores, so there must be one for each step under way.
        self._threads = ThreadPoolExecutor(8 * settings.render_processes + 16)

    async def run[**P, R](self, work: Callable[P, R], *arguments: P.args, **options: P.kwargs) -> R:
        """Like `asyncio.to_thread`, whose threads are the host program's, and too few for a worker."""
        in_context = partial(copy_context().run, partial(work, *arguments, **options))
        return await asyncio.get_running_loop().run_in_executor(self._threads, in_context)

    def close(self) -> None:
        self._threads.shutdown(wait=False)
        self.database.close()
