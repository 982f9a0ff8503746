"""A contract for two parents, and a real mail server for their invitations."""

import asyncio
import re
from email import message_from_bytes, policy
from pathlib import Path

from aiosmtpd.smtp import SMTP

from engross.embedded.keeper import free_port
from support.site import SCHOOL, eventually

TRIP = Path(__file__).parents[1] / "cases" / "two-parties"
MOTHER, FATHER = "meera@example.org", "arun@example.org"


def trip(**changes):
    return {
        "school": {"name": "Northfield School", "email": "office@example.org"},
        "student": "Asha Rao",
        "mother": {"name": "Meera Rao", "email": MOTHER},
        "father": {"name": "Arun Rao", "email": FATHER},
    } | changes


class MailServer:
    """`refusals` holds the reply for each address that it turns away."""

    def __init__(self):
        self.port, self.received, self.refusals = free_port(), [], {}
        self.url = f"smtp://127.0.0.1:{self.port}"

    async def start(self):
        serve = asyncio.get_running_loop().create_server
        self._server = await serve(lambda: SMTP(self, hostname="localhost"), "127.0.0.1", self.port)

    def stop(self):
        self._server.close()

    async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    def to(self, address):
        return [message for recipients, message in self.received if address in recipients]

    async def message(self, address, number=1):
        async def arrived():
            return self.to(address)[number - 1 :]

        return (await eventually(arrived, 30))[0]


def text_of(message):
    return message.get_body(["plain"]).get_content()


def token_in(message):
    return re.search(r"/sign/([\w-]+)", text_of(message))[1]


async def invite(site, key="k1", data=None, **options):
    """Issue and invite. Returns each party's link by its field."""
    await site.issue(key, data or trip(), "trip")
    invited = await site.engross.parties.invite(key, **{"show_link": True, **options})
    return links_of(site, invited)


def links_of(site, invited):
    link = site.engross.parties.link
    return {each.field: link(each.url.rpartition("/")[2]) for each in invited.invitations if each.url}


async def sign(link, **fields):
    shown = await link.open()
    digest = shown.document_digest or "sha256:" + "0" * 64
    mark = {} if "strokes" in fields else {"typed_name": shown.name or "Nobody"}
    return await link.answer({"document_digest": digest, "agree": True, **mark, **fields})


async def reaching(site, completion, key="k1"):
    async def reached():
        job = await site.contracts.status(key)
        return job.completion == completion and job

    return await eventually(reached, 60)


def events(site):
    """The types of the events that are for the school's webhook, oldest first, but for the issuing."""
    found = reversed(site.stores.events.page(SCHOOL, None, 1000, None))
    return [each.type.removeprefix("contract.") for each in found if each.type != "contract.signed"]
