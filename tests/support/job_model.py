"""What the manual promises about a job's life, in memory. Each method returns a job or raises the refusal."""

from dataclasses import dataclass

from engross.schemas.errors import KeyConflict, NotAllowed


@dataclass(eq=False)
class ModelJob:
    key: str | None
    data: str
    supersedes: ModelJob | None
    job_id: str | None = None
    status: str = "queued"
    voided: bool = False
    superseded_by: ModelJob | None = None
    replaced_by: ModelJob | None = None

    @property
    def request(self):
        return self.data, self.supersedes

    @property
    def name(self):
        """What its key stands for. A request without a key is known by its content."""
        return self.key or self.request

    @property
    def has_stopped(self):
        return self.status in ("failed", "cancelled")

    @property
    def is_live(self):
        return self.status in ("queued", "signed") and not self.voided and not self.superseded_by

    @property
    def can_be_superseded(self):
        return self.status == "signed" and not self.superseded_by


class JobModel:
    def __init__(self):
        self.jobs = []

    def submit(self, key, data, supersedes):
        new = ModelJob(key, data, supersedes)
        holder = next((job for job in self.jobs if job.name == new.name and not job.replaced_by), None)
        if (holder is None or holder.has_stopped) and (twin := self._twin_of(new)):
            return twin
        if holder and (holder.request == new.request or holder.status == "erased"):
            return holder
        if holder and not holder.has_stopped:
            raise KeyConflict("The key is taken.")
        _require(supersedes is None or supersedes.can_be_superseded)
        if holder:
            holder.replaced_by = new
        self.jobs.append(new)
        return new

    def run(self, job, renders):
        old = job.supersedes
        job.status = "signed" if renders and (old is None or old.can_be_superseded) else "failed"
        if old and job.status == "signed":
            old.superseded_by = job
        return job

    def cancel(self, job):
        _require(job.status in ("queued", "cancelled"))
        job.status = "cancelled"
        return job

    def replay(self, job):
        _require(job.has_stopped and not job.replaced_by and not self._twin_of(job))
        job.status = "queued"
        return job

    def void(self, job):
        _require(job.status == "signed")
        job.voided = True
        return job

    def erase(self, job):
        """The holder of a key takes with it the jobs that it replaced."""
        for each in [job] if job.replaced_by else [other for other in self.jobs if other.name == job.name]:
            each.status = "erased"
        return job

    def _twin_of(self, job):
        """For a job without a key, the oldest live job that has the same content."""
        twins = (other for other in self.jobs if other.is_live and other.request == job.request)
        return None if job.key else next(twins, None)


def _require(is_allowed):
    if not is_allowed:
        raise NotAllowed("The job is in no state for this.")
