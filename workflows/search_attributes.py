"""What lets an operator find a job's run in the Temporal UI."""

from temporalio import workflow
from temporalio.common import SearchAttributeKey

from engross.schemas.jobs import Job

_STATUS = SearchAttributeKey.for_keyword("EngrossStatus")
KEYS = {
    "school": SearchAttributeKey.for_keyword("EngrossSchool"),
    "template": SearchAttributeKey.for_keyword("EngrossTemplate"),
    "template_version": SearchAttributeKey.for_keyword("EngrossVersion"),
    "status": _STATUS,
}
"""By the job's field."""


def of(job: Job) -> dict[SearchAttributeKey[str], str]:
    """A job's run shows it as running from the moment that the run starts."""
    fields = dict(job) | {"status": job.status if job.finished else "running"}
    return {key: fields[field] for field, key in KEYS.items()}


def show(job: Job, searchable: bool) -> None:
    """An update is dear, so it names only what changed. An attribute that is shown already must exist."""
    updates = []
    for key, value in of(job).items():
        shown = workflow.info().typed_search_attributes.get(key)
        if shown != value and (searchable or shown):
            updates.append(key.value_set(value))
    if updates:
        workflow.upsert_search_attributes(updates)


def show_no_status() -> None:
    if workflow.info().typed_search_attributes.get(_STATUS):
        workflow.upsert_search_attributes([_STATUS.value_unset()])
