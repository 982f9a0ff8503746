"""Proving things about a contract: verifying a file, gathering its evidence, and rendering it again."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from engross import temporal
from engross.client.context import Context
from engross.processes import evidence as calls
from engross.processes import rendering
from engross.processes.renderer import Source
from engross.schemas.contracts import JobReference
from engross.schemas.digests import digest_of
from engross.schemas.errors import (
    InvalidRequest,
    InvalidTemplate,
    LayoutFault,
    LimitExceeded,
    MissingGlyph,
    NotFound,
    Unavailable,
)
from engross.schemas.evidence import Reproduction, Verdict
from engross.schemas.jobs import Job

if TYPE_CHECKING:
    from engross.storage.stores import Stores


class Evidence:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school
        self._renderer = context.services.renderer
        self._pool = self._renderer.pool

    async def verify(
        self, content: bytes, trusted: Sequence[bytes] = (), *, all_schools: bool = False
    ) -> Verdict:
        """Check a signed PDF or a bundle. `trusted` are DER certificates.

        Where there are records, the school's own identities are trusted too, its job is named, and a
        void or superseded contract is not ok. Other schools' records are consulted only with `all_schools`.
        Without the database, the verdict is the offline one.
        """
        school = None if all_schools else self._school
        records, own = "absent", []
        if self._context.services.has_records:
            async with self._pool.warming(calls.warm_up):
                try:
                    own = await self._context.stored(lambda stores: stores.chains.identities(school))
                    records = "consulted"
                except Unavailable:
                    records = "unreachable"
        verdict, _ = await self._pool.run(calls.verify, content, [*trusted, *own])
        job = None
        if records == "consulted" and verdict.intact:
            try:
                job, withdrawal = await self._context.stored(
                    lambda stores: stores.evidence.on_record(school, verdict)
                )
                if withdrawal:
                    verdict.withdraw(withdrawal)
            except Unavailable:
                records = "unreachable"
        return Verdict.model_validate({**dict(verdict), "job": job, "records": records})

    async def bundle(self, key: str) -> bytes:
        """A signed contract's bundle, as a ZIP file. A worker signs it."""
        job = await self._signed(key)
        contract = JobReference(school=job.school, job_id=job.job_id)
        client, home = await self._context.temporal(), self._context.services.settings.home
        digest = await temporal.evidence.write_bundle(client, home, contract)
        return await self._context.stored(lambda stores: stores.evidence.take_bundle(job, digest))

    async def reproduce(self, key: str) -> Reproduction:
        """Render a signed contract again, here, from its recorded version and data. Stores nothing."""
        async with self._pool.warming(rendering.warm_up):
            job = await self._signed(key)
        data = await self._context.stored(lambda stores: _data_of(job, stores))
        files = partial(self._context.services.stores().versions.files, job.school, job.template_version)
        try:
            pdf, build, _ = await self._renderer.render(
                Source(job.template_version, files), data, checks="none"
            )
        except (InvalidTemplate, InvalidRequest, LimitExceeded, MissingGlyph, LayoutFault) as refusal:
            build = (await self._pool.run(rendering.build)).value
            if build == job.renderer_build:
                raise
            return Reproduction.model_validate(
                {**dict(job), "outcome": "different", "reproduced_build": build, "refusal": str(refusal)}
            )
        identical = digest_of(pdf) == job.output_digest
        pages = await self._texts(pdf)
        same_text = identical or await self._has_text(job, pages)
        equivalent = same_text and build != job.renderer_build and len(pages) == job.page_count
        return Reproduction.model_validate(
            {
                **dict(job),
                "outcome": "identical" if identical else "equivalent" if equivalent else "different",
                "reproduced_digest": digest_of(pdf),
                "reproduced_page_count": len(pages),
                "reproduced_build": build,
                "same_text": same_text,
            }
        )

    async def _signed(self, key: str) -> Job:
        return await self._context.stored(lambda stores: stores.evidence.signed(self._school, key))

    async def _has_text(self, job: Job, pages: list[str]) -> bool | None:
        first = await self._context.stored(lambda stores: _first_pdf(job, stores))
        return None if first is None else await self._texts(first) == pages

    async def _texts(self, pdf: bytes) -> list[str]:
        return (await self._pool.run(calls.page_texts, pdf)).value


def _data_of(job: Job, stores: Stores) -> bytes:
    data = stores.blobs.get_if_kept(job.school, job.input_digest, job.job_id, "input")
    if data is None:
        raise NotFound(
            f"The data of job {job.job_id} was deleted when its retention period ended, so it cannot be "
            "rendered again. An evidence bundle that was made earlier holds it."
        )
    return data


def _first_pdf(job: Job, stores: Stores) -> bytes | None:
    kept = partial(stores.blobs.get_if_kept, job.school, holder=job.job_id)
    return kept(job.signed_digest, role="signed") or kept(job.output_digest, role="unsigned")
