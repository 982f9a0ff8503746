"""Ways to bring a job into trouble, and out of it again."""

import asyncio
import io
import shutil

from fontTools.ttLib import TTFont

from engross.documents.assets import builtin_font
from support.site import AGREEMENT, SCHOOL, sample
from support.templates import write_files

RARE = "髙"
"""In no built-in font."""


async def fail(site, key, school=SCHOOL):
    """A job that has failed with MissingGlyph. A worker must be running."""
    contracts = site.engross.acting(school).contracts
    await contracts.submit("agreement", sample(student=f"{RARE} Li"), key=key)
    job = await contracts.wait(key)
    assert job.error.code == "MissingGlyph"
    return job


def agreement_with_rare_font(folder):
    font, content = TTFont(io.BytesIO(builtin_font("NotoSansHebrew-Regular.ttf"))), io.BytesIO()
    for table in font["cmap"].tables:
        table.cmap[ord(RARE)] = table.cmap[ord("ש")]
    font.save(content)
    manifest = (AGREEMENT / "template.toml").read_bytes() + b'\n[fonts]\nfallback = ["fonts/rare.ttf"]\n'
    shutil.copytree(AGREEMENT, folder)
    return write_files(folder, {"fonts/rare.ttf": content.getvalue(), "template.toml": manifest})


def blob_name(digest, school=SCHOOL):
    digits = digest.removeprefix("sha256:")
    return f"{school}/{digits[:2]}/{digits}"


class Gate:
    """A hook that holds each caller until it is opened."""

    def __init__(self):
        self.reached, self._open = asyncio.Event(), asyncio.Event()

    async def __call__(self):
        self.reached.set()
        await self._open.wait()

    def open(self):
        self._open.set()


def raising(*errors):
    """A hook that raises each error in turn, and then lets its callers pass."""
    left = list(errors)

    async def hook():
        if left:
            raise left.pop(0)

    return hook


def outcomes(job, step):
    return [attempt.outcome for attempt in job.attempts if attempt.step == step]
