"""Drafts."""

import pytest

from engross.schemas.errors import InvalidTemplate, LimitExceeded, NotFound
from engross.storage.templates.drafts import MAX_DRAFTS
from support.site import SCHOOL


async def test_a_draft_keeps_any_text_is_its_authors_alone_and_is_never_overwritten(site):
    drafts = site.engross.drafts
    opened = await drafts.open("agreement", await site.engross.templates.files("agreement"))
    broken = "{% if \0 अ"
    saved = await drafts.save(opened.draft_id, opened.revision, {"body.md": broken, "../other": "x"})
    with pytest.raises(InvalidTemplate, match="draft is kept"):
        await drafts.commit(saved.draft_id)

    repeated = await drafts.save(opened.draft_id, opened.revision, {"body.md": broken})
    rival = await drafts.save(opened.draft_id, opened.revision, {"body.md": "Another tab"})
    await drafts.discard(saved.draft_id, opened.revision)
    assert repeated == saved
    assert await drafts.list() == [rival, saved]
    _, files = await drafts.read(saved.draft_id)
    assert (files["body.md"], "../other" in files) == (broken.encode(), False)

    with pytest.raises(NotFound):
        await site.engross.acting(SCHOOL, "someone else").drafts.read(saved.draft_id)
    for _ in range(MAX_DRAFTS - 2):
        site.stores.drafts.open(site.caller, "agreement", {}, [])
    with pytest.raises(LimitExceeded):
        await drafts.open("agreement", files)
