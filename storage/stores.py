"""Everything that is stored, opened from the settings."""

from sqlalchemy import URL

from engross.settings import Settings
from engross.storage.access import Access
from engross.storage.admission import Admission
from engross.storage.amendments import Amendments
from engross.storage.blobs import Blobs
from engross.storage.buckets import FolderBucket, open_bucket
from engross.storage.chains import Chains
from engross.storage.database import Database
from engross.storage.drafts import Drafts
from engross.storage.erasures import Erasures
from engross.storage.events import Events
from engross.storage.exhibits import Exhibits
from engross.storage.jobs import Jobs
from engross.storage.previews import Previews
from engross.storage.progress import Progress
from engross.storage.retention import Retention
from engross.storage.schools import Schools
from engross.storage.statistics import Statistics
from engross.storage.stories import Stories
from engross.storage.versions import Versions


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
        self.progress = Progress(self.database, self.blobs, self.jobs)
        self.amendments = Amendments(self.database, self.jobs)
        self.previews = Previews(self.database, self.blobs)
        self.chains = Chains(self.database)
        self.stories = Stories(self.database, self.jobs, self.chains)
        self.exhibits = Exhibits(self.database, self.blobs, self.jobs)
        self.erasures = Erasures(self.database)
        self.retention = Retention(self.database, self.blobs)
        self.access = Access(self.database)
        self.drafts = Drafts(self.database)
        self.statistics = Statistics(self.database)

    def close(self) -> None:
        self.database.close()
