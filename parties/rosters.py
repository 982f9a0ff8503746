"""Reading who signs a contract after the school. Templates and PDFs are opened in a child."""

from contextlib import suppress

from engross.processes import parties as calls
from engross.processes.pool import ProcessPool
from engross.schemas.addresses import deliverable
from engross.schemas.data import parse
from engross.schemas.jobs import Job
from engross.schemas.parties import Choice, Roster, Signatory
from engross.schemas.signatures import Signing
from engross.storage.stores import Stores


async def roster_of(job: Job, stores: Stores, pool: ProcessPool) -> Roster:
    """Once retention has deleted the data, the PDF alone tells, and it gives no names."""
    pdf = await stores.run(stores.jobs.signed_pdf, job.school, job.job_id, issued=True)
    form, _ = await pool.run(calls.form_of, pdf)
    data = await stores.run(stores.blobs.get_if_kept, job.school, job.input_digest, job.job_id, "input")
    signing = await _signing(job, data, stores, pool) if data else None
    printed = {party.field: party for party in signing.parties} if signing else {}
    signatories = [
        Signatory(
            field=field.name,
            name=_one_line(party.name) if (party := printed.get(field.name)) else None,
            email=_address(party.email) if party else None,
            choices=[Choice.model_validate(choice) for choice in field.choices],
        )
        for field in form.fields
        if field.name != "school"
    ]
    school = parse(data).get("school") if data else None
    about = school if isinstance(school, dict) else {}
    return Roster(
        signatories=signatories,
        in_order=signing is not None and signing.order == "in order",
        language=form.language,
        timezone=signing.timezone if signing else None,
        title=_one_line(signing.title if signing else form.title) or job.template,
        school_name=_one_line((signing and signing.school_name) or about.get("name") or school),
        contact=_address(about.get("email")),
    )


async def _signing(job: Job, data: bytes, stores: Stores, pool: ProcessPool) -> Signing | None:
    version = job.template_version
    signing, _ = await pool.run(calls.signing_of, version, None, data)
    if signing is None:
        files = dict(await stores.run(stores.versions.files, job.school, version))
        signing, _ = await pool.run(calls.signing_of, version, files, data)
    return signing


def _one_line(text: object) -> str | None:
    return " ".join(text.split())[:300] or None if isinstance(text, str) else None


def _address(text: object) -> str | None:
    """One that cannot be used counts as missing."""
    with suppress(ValueError):
        return deliverable(text) if isinstance(text, str) else None
    return None
