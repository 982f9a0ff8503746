"""The short, seeded crash run. benchmarks/crashes.py is the long one, and measures the time to resume."""

import json

import pytest

from support.night import Night

STEPS = ("admit", "render", "measure", "sign", "audit", "end", "admit_group", "disband_group")
WORST = ("sign-3-after", "audit-1-after", "sign_group-3-after", "audit_group-1-after")
"""A signed PDF is uploaded, or a contract is released, and nobody has heard of it."""


@pytest.mark.postgresql_only
@pytest.mark.timeout(900)
async def test_after_kills_outages_a_reset_and_a_lack_of_memory_every_job_is_signed_once(
    site, temporal, postgres, minio, tmp_path
):
    async with Night(site, tmp_path, seed=1).running() as night:
        points = await night.rehearse()
        chosen = [
            night.random.choice(sorted(p for p in points if p.startswith(f"{step}-"))) for step in STEPS
        ]
        chosen += [point for point in WORST if point not in chosen]
        for point in chosen:
            await night.kill_at(point, points[point])
        await night.settle()
        resumed = [(before, after) for before, after in night.pauses() if before.fate == "killed"]
        await night.every_other_fault(temporal, postgres, minio, outage_seconds=2)
        morning = await night.morning()

    assert sorted(before.point for before, _ in resumed) == sorted(chosen)
    # A job goes on from the step that was cut short, unless that step has ended the job.
    assert all(after.step in (before.step, "end") for before, after in resumed)
    assert morning.failed.keys() - {"LimitExceeded"} == {"Cancelled", "LayoutFault", "MissingGlyph"}
    assert (morning.lost, morning.doubled, morning.open_attempts, morning.audit_passes) == (0, 0, 0, True)
    assert all("event" in json.loads(line) for line in night.log().splitlines())
