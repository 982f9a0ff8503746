"""Waiting for a worker to sign a bundle or a checkpoint."""

import pytest

from engross.schemas.errors import Unavailable
from engross.temporal.evidence import sign_checkpoint
from support.site import SCHOOL, eventually


@pytest.mark.sqlite_only
async def test_work_that_no_worker_picks_up_is_withdrawn_and_the_remedy_named(site):
    client = await site.engross.connection.client()
    with pytest.raises(Unavailable, match="engross worker"):
        await sign_checkpoint(client, site.settings.home, SCHOOL, pick_up_seconds=0.2)

    async def is_withdrawn():
        return [run.status.name async for run in site.bare.list_workflows()] == ["TERMINATED"]

    await eventually(is_withdrawn)
