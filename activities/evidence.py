"""The steps that need a school's key outside a contract: signing checkpoints and evidence bundles.

Only a worker is sure to hold the key. What it signs travels through the stores, never through Temporal.
"""

from datetime import timedelta

import structlog

from engross.embedded.request_files import RequestFiles
from engross.evidence.bundling import Evidence, write_bundle
from engross.evidence.checkpoints import make_checkpoint
from engross.schemas.base import now
from engross.schemas.contracts import JobReference
from engross.schemas.errors import ContentLost, InvalidSigningKey, Unavailable
from engross.schemas.evidence import Checkpoint
from engross.schemas.schools import School
from engross.signers import Signer, Signers
from engross.storage.stores import Stores

log = structlog.get_logger()


class EvidenceActivities:
    def __init__(
        self,
        stores: Stores,
        signers: Signers,
        files: RequestFiles,
        *,
        checkpoint_interval: timedelta = timedelta(hours=1),
    ) -> None:
        self._checkpoint_interval = checkpoint_interval
        self._files = files
        self._stores = stores
        self._signers = signers

    async def write_bundle(self, contract: JobReference) -> str:
        """The digest of the bundle, which waits in the blob store."""
        self._files.require("evidence", contract.school, contract.job_id)
        return await self._stores.run(self._write_bundle, contract.school, contract.job_id)

    async def sign_checkpoint(self, school: str) -> int:
        """The length of the chain, at which a checkpoint is now stored."""
        self._files.require("checkpoint", school)
        return await self._stores.run(lambda: self._checkpoint(school, self._signer(school)).length)

    async def sign_due_checkpoints(self) -> int:
        return await self._stores.run(lambda: sum(map(self._checkpoint_if_due, self._stores.schools.all())))

    def _write_bundle(self, school: str, job_id: str) -> str:
        stores, signer = self._stores, self._signer(school)
        job = stores.evidence.signed(school, job_id)
        entries = stores.chains.entries_of(school, job_id)
        if not entries:
            raise ContentLost(f"The audit entries of job {job_id} are gone. Run `engross audit verify`.")
        first, last = entries[0].sequence, entries[-1].sequence
        checkpoint = stores.chains.checkpoint(school, covering=last) or self._checkpoint(school, signer)
        newest, scans = stores.revisions.proof(school, job_id, entries)
        evidence = Evidence(
            key=job.key,
            job_id=job_id,
            pdf=stores.jobs.signed_pdf(school, job_id, issued=True),
            newest=newest,
            scans=scans,
            template=stores.versions.files(school, job.template_version),
            data=stores.blobs.get_if_kept(school, job.input_digest, job_id, "input"),
            entries=entries,
            previous_link=stores.chains.link_before(school, first),
            seals=stores.chains.seals(school, first, checkpoint.length),
            checkpoint=checkpoint,
        )
        stores.chains.add_identity(school, signer.identity, signer.certificates)
        return stores.evidence.hold_bundle(job, write_bundle(evidence, signer))

    def _checkpoint_if_due(self, school: School) -> bool:
        """One school's bad key holds up no other."""
        chains = self._stores.chains
        latest = chains.latest_checkpoint(school.slug)
        if latest and (
            latest.at > now() - self._checkpoint_interval or latest.length >= chains.head(school.slug).length
        ):
            return False
        try:
            self._checkpoint(school.slug, self._signers.of(school))
        except (InvalidSigningKey, Unavailable) as error:
            log.error("no checkpoint was signed", school=school.slug, code=error.code, error=str(error))
            return False
        return True

    def _checkpoint(self, school: str, signer: Signer) -> Checkpoint:
        chains = self._stores.chains
        checkpoint = make_checkpoint(school, chains.head(school), signer)
        chains.add_identity(school, signer.identity, signer.certificates)
        chains.add_checkpoint(checkpoint)
        return checkpoint

    def _signer(self, school: str) -> Signer:
        return self._signers.of(self._stores.schools.get(school))
