"""Committing a template version."""

from temporalio.common import RawValue

from engross.activities.inputs import fields_in
from engross.schemas.templates import Commit, Version
from engross.storage.stores import Stores


class TemplateActivities:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    async def commit_version(self, request: RawValue) -> Version:
        stores, commit = self._stores, Commit.of(fields_in(request))
        await stores.run(stores.schools.require, commit.caller.school)
        return await stores.run(
            stores.versions.commit, commit.caller, commit.name, commit.manifest, commit.note
        )
