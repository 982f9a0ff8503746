"""The figures behind the console's plots."""

import random
from datetime import timedelta

from engross.schemas.base import now
from engross.storage.statistics import spread
from support.site import SCHOOL, sample


def test_the_median_and_p95_are_the_least_values_that_cover_their_share():
    chance = random.Random(7)
    for count in range(1, 130):
        values = [chance.randrange(50) for _ in range(count)]
        found = spread([*values, None])
        assert (found.count, found.least, found.most) == (count, min(values), max(values))
        for figure, percent in ((found.median, 50), (found.p95, 95)):
            assert (
                sum(v < figure for v in values) * 100
                < percent * count
                <= sum(v <= figure for v in values) * 100
            )


async def test_figures_agree_with_the_job_records_and_say_when_they_are_cut_short(working):
    await working.issue("failed", sample(student="中"))
    job = await working.issue("signed")
    [version] = (await working.engross.statistics.figures(timedelta(days=1))).versions
    assert (version.jobs, version.signed, version.failures) == (2, 1, {"MissingGlyph": 1})
    assert (version.queue_seconds.count, version.render_seconds.count, version.pages.most) == (2, 1, 1)

    newest = working.stores.statistics.figures(SCHOOL, now() - timedelta(days=1), limit=1)
    [render] = (attempt for attempt in job.attempts if attempt.step == "render")
    [version] = newest.versions
    assert not newest.complete
    assert version.queue_seconds.median == (render.started_at - job.admitted_at).total_seconds()
    assert version.render_seconds.median == (render.finished_at - render.started_at).total_seconds()
    assert version.total_seconds.median == (job.finished_at - job.admitted_at).total_seconds()
    assert working.stores.statistics.figures(SCHOOL, now()).versions == []
    assert (await working.engross.acting("southgate").statistics.figures(timedelta(days=1))).versions == []
