"""Putting a message to a party into words."""

from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime
from html import escape

from engross.parties.catalogs import Catalog, catalog_for
from engross.parties.links import link_to
from engross.schemas.base import now
from engross.schemas.parties import CODE_LIFE
from engross.storage.parties.outbox import Outgoing

MAX_ATTACHMENT_BYTES = 7 << 20
"""Encoded, that stays under the 10 MB that common servers take. A larger file is left to the link."""
_POLICY = SMTP.clone(cte_type="7bit")


def compose(outgoing: Outgoing, sender: str, base_url: str, pdf: bytes | None) -> EmailMessage:
    """Its id is the same at each attempt, so that a mailbox can drop a second copy."""
    about, kind, party = outgoing.about, outgoing.message.kind, outgoing.about.party
    assert party is not None
    assert party.email is not None
    words = catalog_for(about.terms.language or "en")
    message = EmailMessage(_POLICY)
    message["From"] = _mailbox(sender, about.school_name)
    message["To"] = _mailbox(party.email, party.name)
    if about.contact:
        message["Reply-To"] = _mailbox(about.contact)
    message["Subject"] = _literal(words.text(f"mail.{kind}.subject", title=about.terms.title))
    message["Date"] = format_datetime(now())
    message["Message-ID"] = f"<{outgoing.message.message_id}@{sender.rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    text, html = _bodies(outgoing, words, base_url)
    message.set_content(text)
    message.add_alternative(html, subtype="html")
    if pdf and len(pdf) <= MAX_ATTACHMENT_BYTES:
        message.add_attachment(pdf, "application", "pdf", filename=f"{about.job.template}.pdf")
    message["Content-Language"] = words.language
    return message


def _bodies(outgoing: Outgoing, words: Catalog, base_url: str) -> tuple[str, str]:
    about, kind, terms = outgoing.about, outgoing.message.kind, outgoing.about.terms

    def apart(text: str | None) -> str | None:
        """So that a name in another direction does not reorder the sentence around it."""
        return (
            f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}" if words.direction == "rtl" else text
        )

    values = {
        "school": apart(about.school_name),
        "title": apart(terms.title),
        "minutes": CODE_LIFE.seconds // 60,
    }
    name = about.party.name if about.party else None
    before = [words.text("mail.greeting", name=apart(name))] if name else []
    before.append(words.text(f"mail.{kind}.body", **values))
    after = [words.text("mail.questions", contact=apart(about.contact))] if about.contact else []
    if kind == "code":
        plain, marked = outgoing.secret, f'<strong style="font-size:1.5em">{outgoing.secret}</strong>'
    else:
        plain, until = (
            link_to(base_url, outgoing.secret),
            about.download_until if kind == "finished" else terms.expires_at,
        )
        marked = f'<a href="{escape(plain)}">{escape(words.text(f"mail.{kind}.action"))}</a>'
        assert until is not None
        after.insert(0, words.text("mail.link", time=words.moment(until, terms.timezone)))
    paragraphs = "\n".join(f"<p>{each}</p>" for each in [*map(escape, before), marked, *map(escape, after)])
    language = f'lang="{escape(words.language)}" dir="{words.direction}"'
    html = f"<!doctype html>\n<html {language}><body><div {language}>\n{paragraphs}\n</div></body></html>\n"
    return "\n\n".join([*before, plain, *after]) + "\n", html


def _mailbox(address: str, name: str | None = None) -> Address:
    local, _, domain = address.rpartition("@")
    return Address(_literal(name or ""), local, domain)


def _literal(text: str) -> str:
    """A header takes `=?…?=` for encoded text, in which a line break could hide."""
    return " ".join(text.split()).replace("=?", "= ?")
