"""What the page says once a party has answered, and when the service cannot tell."""

import re
from datetime import timedelta

import pytest

from engross.schemas.errors import Unavailable
from engross.storage.tables import CompletionRow
from support.parties import trip
from support.records import backdate

pytestmark = pytest.mark.sqlite_only

BROWSER = {"Accept": "text/html", "Accept-Language": "hi-IN,en;q=0.8"}


def gist(answer):
    """The status, the heading, and whether a file is offered."""
    return answer.status_code, re.search("<h1>(.*)</h1>", answer.text)[1], '/pdf"' in answer.text


async def test_the_page_claims_no_more_than_has_happened(front, site, monkeypatch):
    job, nobody = await site.issue("k1", trip(), "trip"), front.nobody
    url = (await site.engross.parties.invite("k1", show_link=True)).invitations[0].url
    form = {"document_digest": job.signed_digest, "typed_name": "Meera Rao", "agree": "on"}

    def break_down(*_):
        raise Unavailable("The database at db.internal did not answer.")

    with monkeypatch.context() as patch:
        patch.setattr(site.stores.links, "answer", break_down)
        lost = await nobody.post(url, data=form, headers=BROWSER)
        assert gist(lost) == (503, "Your answer may not have arrived", False)
        patch.setattr(site.stores.links, "visit", break_down)
        assert gist(await nobody.get(url, headers=BROWSER)) == (503, "यह पृष्ठ अभी नहीं दिखाया जा सकता", False)

    unagreed = await nobody.post(url, data={name: form[name] for name in form.keys() - {"agree"}})
    assert (unagreed.status_code, "To sign, tick this box." in unagreed.text) == (422, True)
    assert (await nobody.post(url, data=form)).status_code == 303
    await site.engross.parties.wait("k1")
    assert gist(await nobody.get(url)) == (200, "You have signed", True)
    again = await nobody.post(url, data=form | {"choice:photos": "on"})
    assert (again.status_code, "changed nothing" in again.text) == (409, True)

    await site.engross.parties.withdraw("k1")
    assert gist(await nobody.get(url)) == (200, "You have signed, but not everyone has", True)
    backdate(site, timedelta(days=400), CompletionRow.expires_at)
    assert gist(await nobody.get(url)) == (200, "This link was already used", False)
    assert url.endswith((await nobody.get(f"{url}/pdf")).headers["location"])
