"""Whatever is done to jobs, in whatever order, the installation and a small model agree.

Jobs are admitted and replayed without being started, so the machine decides when the worker runs each.
"""

import asyncio
import itertools
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from engross.schemas.contracts import Caller
from engross.schemas.digests import digest_of
from engross.schemas.errors import EngrossError, LayoutFault
from support.job_model import JobModel
from support.site import sample

KEYS, STUDENTS = st.sampled_from(["a", None, "b", "c", None]), st.sampled_from(["Ada", "Bo", "Cy"])
FATES = st.sampled_from(["signed", "failed", "queued"])
SETTINGS = settings(
    max_examples=9,
    stateful_step_count=45,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],  # Shrinking would take minutes.
    suppress_health_check=list(HealthCheck),
)


class QuickRenderer:
    """Draws one real PDF, and gives it to every job."""

    def __init__(self, real):
        self._real, self._rendered, self._measured = real, None, None
        self.works = True

    async def render(self, source, data):
        if not self.works:
            raise LayoutFault("The machine chose to fail this job.")
        self._rendered = self._rendered or await self._real.render(source, data)
        return self._rendered

    async def measure(self, pdf):
        self._measured = self._measured or await self._real.measure(pdf)
        return self._measured


def id_of(job):
    return job and job.job_id


class JobLife(RuleBasedStateMachine):
    """It runs in a thread, and each of its runs has a school of its own."""

    def __init__(self, site, renderer, loop, school, manifest):
        super().__init__()
        self.stores, self.renderer, self.loop, self.model = site.stores, renderer, loop, JobModel()
        self.engross = site.engross.acting(school)
        self.contracts, self.caller = self.engross.contracts, Caller(school=school, actor="asha")
        self.finish(self.engross.schools.create())
        version = self.stores.versions.commit(self.caller, "agreement", manifest)
        self.stores.versions.publish(self.caller, version.version)

    def finish(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def agree(self, modelled, real):
        """Both give the same job, or the same refusal. Returns the job."""
        try:
            job = modelled()
        except EngrossError as refusal:
            with pytest.raises(type(refusal)):
                real()
            return None
        found = real().job_id
        job.job_id = job.job_id or found  # A new job learns its id here.
        assert found == job.job_id
        return job

    def pick(self, choices, *statuses):
        """Mostly a job in one of these states, if there is any, and otherwise any job."""
        jobs = self.model.jobs
        numbers = range(len(jobs))[::-1]
        likely = [number for number in numbers if jobs[number].status in statuses]
        return jobs[choices.draw(st.sampled_from([*likely * 5, *numbers]), label="job")]

    def admit(self, key, student, fate, old=None):
        request = self.contracts.admit("agreement", sample(student=student), key=key, supersedes=id_of(old))
        self.carry(
            self.agree(lambda: self.model.submit(key, student, old), lambda: self.finish(request)), fate
        )

    def carry(self, job, fate):
        """Have the worker run a queued job, unless its fate is to stay queued."""
        if job and job.status == "queued" and fate != "queued":
            self.renderer.works = fate == "signed"
            self.model.run(job, self.renderer.works)
            self.finish(self.contracts.start(self.finish(self.contracts.status(job.job_id))))
            self.finish(self.contracts.wait(job.job_id))

    @initialize(key=KEYS)
    def begin_with_a_contract(self, key):
        self.admit(key, "Ada", "signed")

    @rule(key=KEYS, student=STUDENTS, fate=FATES)
    def submit(self, key, student, fate):
        self.admit(key, student, fate)

    @rule(choices=st.data(), student=STUDENTS, fate=FATES)
    def correct(self, choices, student, fate):
        self.admit(self.pick(choices, "failed", "cancelled").key, student, fate)

    @rule(choices=st.data(), fate=FATES)
    def repeat(self, choices, fate):
        job = self.pick(choices)
        self.admit(job.key, job.data, fate, job.supersedes)

    @rule(choices=st.data(), key=KEYS, student=STUDENTS, fate=FATES)
    def supersede(self, choices, key, student, fate):
        self.admit(key, student, fate, self.pick(choices, "signed"))

    @rule(choices=st.data(), fate=FATES)
    def run(self, choices, fate):
        self.carry(self.pick(choices, "queued"), fate)

    @rule(choices=st.data())
    def cancel(self, choices):
        job = self.pick(choices, "queued")
        self.agree(lambda: self.model.cancel(job), lambda: self.finish(self.contracts.cancel(job.job_id)))

    @rule(choices=st.data(), fate=FATES)
    def replay(self, choices, fate):
        job, requeue = self.pick(choices, "failed", "cancelled"), self.stores.amendments.requeue
        self.carry(self.agree(lambda: self.model.replay(job), lambda: requeue(self.caller, job.job_id)), fate)

    @rule(choices=st.data(), fate=FATES)
    def void_and_ask_again_without_a_key(self, choices, fate):
        job = self.pick(choices, "signed")
        self.agree(
            lambda: self.model.void(job), lambda: self.finish(self.contracts.void(job.job_id, "A mistake"))
        )
        self.admit(None, job.data, fate, job.supersedes)

    @precondition(lambda self: len(self.model.jobs) > 2)
    @rule(choices=st.data())
    def erase(self, choices):
        """From the records and the blob store. Waiting for Temporal to forget would take a second."""
        job = self.model.erase(self.pick(choices))
        for erasure in self.stores.erasures.record(self.caller, job.job_id):
            assert self.stores.blobs.purge(erasure.job_id, upload_may_land=False)

    @invariant()
    def the_records_are_as_modelled(self):
        # A listing leaves out the jobs that were replaced.
        replaced = [
            self.finish(self.contracts.status(job.job_id)) for job in self.model.jobs if job.replaced_by
        ]
        found = {
            job.job_id: (job.status, job.voided_at is not None, job.superseded_by, job.replaced_by)
            for job in [*self.finish(self.contracts.list(limit=1000)), *replaced]
        }
        assert found == {
            job.job_id: (job.status, job.voided, id_of(job.superseded_by), id_of(job.replaced_by))
            for job in self.model.jobs
        }

    def teardown(self):
        assert self.finish(self.engross.audit.verify()).fault is None


@pytest.mark.slow
async def test_any_order_of_submitting_failing_cancelling_replaying_and_withdrawing_ends_as_modelled(site):
    renderer, loop, numbers = QuickRenderer(site.renderer), asyncio.get_running_loop(), itertools.count()
    manifest = site.stores.versions.stage(await site.engross.templates.files("agreement"))

    def machine():
        return JobLife(site, renderer, loop, f"school-{next(numbers)}", manifest)

    async with site.worker(renderer=renderer):
        await asyncio.to_thread(run_state_machine_as_test, machine, settings=SETTINGS)

    site.stores.blobs.sweep(grace=timedelta())  # A PDF whose release was refused waits for this.
    released = site.entries("contract.signed")
    assert len({entry["job_id"] for entry in released}) == len(released) > 0
    assert {entry["signed_digest"] for entry in released} == set(map(digest_of, site.signed_pdfs()))
