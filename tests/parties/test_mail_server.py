"""Logging in to a real mail server, and what protects the password on its way."""

import asyncio
import ssl
import sys
from contextlib import asynccontextmanager, closing
from email.message import EmailMessage
from ipaddress import ip_address
from urllib.parse import quote

import pytest
from aiosmtpd.smtp import SMTP, AuthResult
from cryptography import x509

from engross.parties.mail import Mailer
from engross.schemas.errors import Unavailable
from engross.settings import Settings
from support import keys
from support.parties import MOTHER, MailServer

USER, PASSWORD = "office@example.org", "p@ss/wo:rd%"
LOCAL, REMOTE = "127.0.0.1", "127.0.0.2"
"""The second is loopback too, but the mailer takes it for another machine."""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux answers at 127.0.0.2 by default.")


@pytest.fixture
def serving(tmp_path, monkeypatch):
    """Gives a function that sends one message, and each login with whether it was encrypted."""

    @asynccontextmanager
    async def serve(host, *, tls, is_trusted=True):
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(host))])
        key, inbox, logins = keys.self_signed("Mail", extensions=[names]), MailServer(), []
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(key.chain_pem(tmp_path), key.key_pem(tmp_path))
        monkeypatch.setenv("SSL_CERT_FILE", str((key if is_trusted else keys.root()).chain_pem(tmp_path)))

        def authenticate(server, _session, _envelope, _mechanism, given):
            logins.append(server.transport.get_extra_info("ssl_object") is not None)
            return AuthResult(success=given == (USER.encode(), PASSWORD.encode()), handled=False)

        def session():
            starttls = {"tls_context": context, "require_starttls": True} if tls == "starttls" else {}
            login = {"authenticator": authenticate, "auth_require_tls": bool(starttls)}
            return SMTP(inbox, hostname="localhost", **login, **starttls)

        async def send(password=PASSWORD):
            login = f"{quote(USER, safe='')}:{quote(password, safe='')}"
            url = f"{'smtps' if tls == 'smtps' else 'smtp'}://{login}@{host}:{inbox.port}"
            message = EmailMessage()
            message["From"], message["To"] = USER, MOTHER
            await Mailer(Settings(smtp_url=url), may_save=False).send(message, "job", "message")
            return len(inbox.to(MOTHER))

        listen = asyncio.get_running_loop().create_server
        with closing(await listen(session, host, inbox.port, ssl=context if tls == "smtps" else None)):
            yield send, logins

    return serve


@pytest.mark.parametrize(
    ("host", "tls", "is_trusted"),
    [(REMOTE, "starttls", True), (REMOTE, "smtps", True), (LOCAL, "starttls", False), (LOCAL, None, False)],
)
async def test_a_message_is_sent_after_a_login_and_a_wrong_password_can_be_put_right(
    serving, host, tls, is_trusted
):
    async with serving(host, tls=tls, is_trusted=is_trusted) as (send, logins):
        with pytest.raises(Unavailable, match=r"\(535\).*ENGROSS_SMTP_URL"):
            await send("wrong")
        assert await send() == 1
    assert set(logins) == {bool(tls)}


@pytest.mark.parametrize(("tls", "is_trusted"), [(None, True), ("starttls", False), ("smtps", False)])
async def test_no_password_goes_to_another_machine_in_the_clear_or_to_a_stranger(serving, tls, is_trusted):
    async with serving(REMOTE, tls=tls, is_trusted=is_trusted) as (send, logins):
        with pytest.raises(Unavailable):
            await send()
    assert logins == []
