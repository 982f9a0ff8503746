"""Drawing the page in its contract's language. Jinja escapes every value."""

import re
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape

from engross.parties.catalogs import Catalog, catalog_for
from engross.schemas.parties import CODE_LIFE, MAX_REASON, Link
from engross.schemas.signatures import MAX_NAME, MAX_POINTS, MAX_STROKES
from engross.web.bodies import Form
from engross.web.links import Holder
from engross.web.pages import pages_in
from engross.web.problems import Problem

# Resolved through a file, because a strict editable install links files and not folders.
FOLDER = Path(__file__).resolve().parent
_pages = pages_in(FOLDER / "pages")
_pages.globals |= {
    "most": {"name": MAX_NAME, "reason": MAX_REASON, "points": MAX_POINTS, "strokes": MAX_STROKES},
    "code_minutes": CODE_LIFE.seconds // 60,
}
_CHOICE = re.compile(r'<p class="choice" data-choice="([^"]*)".*?(?=</p>)', re.DOTALL)


def address_of(holder: Holder) -> str:
    return f"/sign/{holder.token}"


def link_page(holder: Holder, contract: str | None, form: Form, notice: str | None, status: int) -> Response:
    link, words = holder.shown, catalog_for(holder.shown.language)
    if link.state == "open" and contract:
        contract = _with_pointers(contract, link, words)
    return _page(
        "open" if link.state == "open" else "state",
        words,
        status,
        link=link,
        token=holder.token,
        here=address_of(holder),
        situation=_situation(link),
        contract=contract and Markup(contract),
        form=form,
        notice=notice,
    )


def problem_page(request: Request, problem: Problem) -> Response:
    """Without a link to go by, it is in the browser's first language."""
    holder: Holder | None = getattr(request.state, "holder", None)
    wanted = re.match("[a-z]{2,3}", request.headers.get("accept-language", ""))
    words = catalog_for(holder.shown.language if holder else wanted[0] if wanted else "en")
    if holder is None and problem.status < 500:
        situation = "unknown"
    else:
        situation = "unsure" if request.method == "POST" else "unavailable"
    link, here = holder and holder.shown, holder and address_of(holder)
    response = _page("problem", words, problem.status, link=link, here=here, situation=situation)
    response.headers.update(problem.headers())
    return response


def _page(file: str, words: Catalog, status: int, **values: object) -> Response:
    def say(key: str, **parts: object) -> Markup:
        """Each part is set apart, so that one in another direction does not reorder the sentence."""
        apart = {name: Markup("<bdi>{}</bdi>").format(part) for name, part in parts.items()}
        return escape(words.messages[f"page.{key}"]).format(**apart)

    return HTMLResponse(_pages.get_template(f"{file}.html").render(words=words, say=say, **values), status)


def _situation(link: Link) -> str:
    """Which message tells the holder how things stand."""
    if link.answer is None:
        return link.state
    if link.answer != "signed":
        return link.answer
    if link.document_digest is None:
        return "used"
    return {"completed": "completed", "awaiting": "signed"}.get(link.completion or "", "unfinished")


def _with_pointers(contract: str, link: Link, words: Catalog) -> str:
    """A box or a signature's place in the contract's text takes no tap, so it leads to the one that does."""

    def pointer(target: str, key: str) -> str:
        tag = Markup('<a class="pointer" href="#{}" lang="{}" dir="{}">{}</a>')
        return str(tag.format(target, words.language, words.direction, words.text(key)))

    own = {escape(choice.name) for choice in link.choices}
    contract = _CHOICE.sub(
        lambda box: box[0] + (pointer("answer", "page.choose_below") if box[1] in own else ""), contract
    )
    place = f'<div class="signature" data-field="{escape(link.field)}">'
    return contract.replace(place, place + pointer("answer", "page.sign_below"))
