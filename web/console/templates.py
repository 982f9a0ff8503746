"""Templates: the wall of tiles, a template's history, and the changes between two versions."""

from itertools import groupby
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from engross.schemas.errors import NotFound
from engross.schemas.templates import Preview, Version
from engross.web import files
from engross.web.access import Heavy, Visitor
from engross.web.console.session import Approver, Viewer
from engross.web.console.views import go_to, page

_PAGE = 30
_A_VERSION_NEVER_CHANGES = {"Cache-Control": "private, max-age=3600"}

router = APIRouter(prefix="/templates")


class Tile(NamedTuple):
    version: Version
    preview: Preview
    history: list[Version]


@router.get("")
async def wall(visitor: Viewer, request: Request) -> Response:
    templates = visitor.engross.templates
    histories = {name: list(group) for name, group in groupby(await templates.list(), lambda v: v.name)}
    previews, foremost = await templates.previews.all(), map(_foremost, histories.values())
    return page(
        request,
        "templates",
        tiles=[Tile(version, previews[version.version], histories[version.name]) for version in foremost],
        unused=[name for name in templates.builtin_names() if name not in histories],
        drafts=await visitor.engross.drafts.list(),
    )


@router.get("/{name}")
async def history(visitor: Viewer, request: Request, name: str, version: str = "") -> Response:
    """Shows one version, and the part of the history around it."""
    templates = visitor.engross.templates
    versions = await _versions(visitor, name)
    shown = await templates.resolve(f"{name}@{version}") if version else _foremost(versions)
    digests = [each.version for each in versions]
    place = digests.index(shown.version) if shown.version in digests else 0
    first = place - place % _PAGE
    published = next((each for each in versions if each.published and each.version != shown.version), None)
    return page(
        request,
        "template",
        shown=shown,
        baseline=published or next(iter(versions[place + 1 :]), None),
        versions=versions,
        listed=versions[first : first + _PAGE],
        newer=versions[first - 1] if first else None,
        older=next(iter(versions[first + _PAGE :]), None),
        previews=await templates.previews.all(name),
        needs_approval=(await visitor.engross.schools.get()).settings.require_approval,
    )


@router.get("/{name}/diff")
async def diff(visitor: Viewer, _: Heavy, request: Request, name: str, old: str, new: str) -> Response:
    changes = await visitor.engross.templates.diff(f"{name}@{old}", f"{name}@{new}")
    versions = await _versions(visitor, name)
    return page(request, "diff", name=name, old=old, new=new, diff=changes, versions=versions)


@router.get("/{reference}/tile")
async def tile(visitor: Viewer, reference: str) -> Response:
    picture = await visitor.engross.templates.previews.tile(reference)
    return Response(picture, headers=_A_VERSION_NEVER_CHANGES, media_type=files.PNG)


@router.get("/{reference}/pages/{number}")
async def sample_page(visitor: Viewer, reference: str, number: int) -> Response:
    picture = await visitor.engross.templates.previews.page(reference, number)
    return Response(picture, headers=_A_VERSION_NEVER_CHANGES, media_type=files.PNG)


@router.post("/{reference}/preview")
async def draw_preview(visitor: Viewer, reference: str) -> Response:
    [version] = await visitor.engross.templates.previews.refill(reference)
    return go_to(visitor, "templates", version.name, version=version.version)


@router.post("/{reference}/approve")
async def approve(visitor: Approver, reference: str) -> Response:
    return show_version(visitor, await visitor.engross.templates.approve(reference), "approved")


@router.post("/{reference}/publish")
async def publish(visitor: Approver, _: Heavy, reference: str) -> Response:
    return show_version(visitor, await visitor.engross.templates.publish(reference), "published")


@router.post("/{name}/rollback")
async def roll_back(visitor: Approver, name: str) -> Response:
    return show_version(visitor, await visitor.engross.templates.rollback(name), "rolled-back")


def show_version(visitor: Visitor, version: Version, done: str) -> Response:
    return go_to(visitor, "templates", version.name, version=version.version, done=done)


async def _versions(visitor: Visitor, name: str) -> list[Version]:
    if versions := await visitor.engross.templates.list(name):
        return versions
    raise NotFound("Your school has no template of this name.")


def _foremost(history: list[Version]) -> Version:
    """The published version, or else the newest."""
    return next((version for version in history if version.published), history[0])
