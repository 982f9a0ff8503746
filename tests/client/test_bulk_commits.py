import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from engross.client import templates
from support.site import sample
from support.versions import reworded


@pytest.mark.sqlite_only
async def test_a_bulk_commit_rests_only_while_a_contract_is_under_way(working, monkeypatch):
    rest, commit = AsyncMock(), working.engross.templates.commit
    monkeypatch.setattr(templates, "asyncio", SimpleNamespace(to_thread=asyncio.to_thread, sleep=rest))

    await commit(reworded("second"), bulk=True)
    await working.contracts.admit("agreement", sample(), key="k")
    await commit(reworded("third"))
    rest.assert_not_awaited()

    await commit(reworded("fourth"), bulk=True)
    rest.assert_awaited_once()
