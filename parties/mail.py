"""Handing a message to the mail server, or else saving it in the home. No error quotes the server."""

import asyncio
import shutil
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

from engross.atomic import replacing
from engross.schemas.errors import EngrossError, NotAllowed, Unavailable
from engross.schemas.parties import Delivery
from engross.settings import Settings

SEND_SECONDS = 60
_CONNECTIONS = 8
"""Of one worker. Servers turn away a client that opens many."""
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Mailer:
    def __init__(self, settings: Settings, *, may_save: bool) -> None:
        self._settings = settings
        self._connections = asyncio.Semaphore(_CONNECTIONS)
        self.saves = may_save and settings.smtp_url is None

    def sender(self, base_url: str) -> str:
        host = urlsplit(base_url).hostname or ""
        is_a_name = "." in host and host[-1].isalpha()
        return self._settings.mail_from or f"no-reply@{host if is_a_name else 'localhost'}"

    def check(self) -> None:
        if not (self.saves or self._settings.smtp_url):
            raise Unavailable("No mail server is set. Give the workers ENGROSS_SMTP_URL.")

    async def send(self, message: EmailMessage, job_id: str, message_id: str) -> Delivery:
        """Raises `Unavailable` when a later attempt may work, and `NotAllowed` when none will."""
        if self._settings.smtp_url is None:
            await asyncio.to_thread(self._save, message, job_id, message_id)
            return "saved"
        import aiosmtplib

        url = urlsplit(self._settings.smtp_url.get_secret_value())
        is_tls, is_local = url.scheme == "smtps", url.hostname in _LOOPBACK
        try:
            async with asyncio.timeout(SEND_SECONDS), self._connections:
                await aiosmtplib.send(
                    message,
                    hostname=url.hostname,
                    port=url.port or (465 if is_tls else 587 if url.username else 25),
                    username=unquote(url.username) if url.username else None,
                    password=unquote(url.password or "") if url.username else None,
                    use_tls=is_tls,
                    start_tls=False
                    if is_tls
                    else _start_tls(is_local=is_local, has_login=bool(url.username)),
                    validate_certs=is_tls or not is_local,
                )
        except (aiosmtplib.SMTPException, OSError) as error:
            raise _outcome_of(error) from None
        return "mailed"

    def _save(self, message: EmailMessage, job_id: str, message_id: str) -> None:
        self._settings.private_home()
        folder = self._settings.mail_folder / job_id
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder / f"{message_id}.eml", mode=0o600) as file:
            file.write(message.as_bytes())


def delete_saved(settings: Settings, job_id: str) -> None:
    folder = settings.mail_folder / job_id
    if folder.exists():
        shutil.rmtree(folder)


def _start_tls(*, is_local: bool, has_login: bool) -> bool | None:
    """True insists, and None takes it if it is offered. No password leaves the machine in the clear.

    A server on this machine may still want TLS before a login, and its certificate seldom names loopback.
    """
    if is_local:
        return None if has_login else False
    return True if has_login else None


def _outcome_of(error: Exception) -> EngrossError:
    import aiosmtplib

    reply = error.recipients[0] if isinstance(error, aiosmtplib.SMTPRecipientsRefused) else error
    code = reply.code if isinstance(reply, aiosmtplib.SMTPResponseException) else 0
    remedy = "Correct the party's address, or ask to be shown their link and pass it on yourself."
    if isinstance(reply, aiosmtplib.SMTPRecipientRefused) and code >= 500 and code != 530:  # 530: log in.
        return NotAllowed(f"The mail server refused the address ({code}). {remedy}")
    if isinstance(reply, aiosmtplib.SMTPDataError) and code >= 500:
        return NotAllowed(f"The mail server refused the message ({code}). {remedy}")
    if isinstance(reply, aiosmtplib.SMTPNotSupported) and "SMTPUTF8" in reply.message:
        return NotAllowed(f"The mail server takes only addresses in ASCII. {remedy}")
    return Unavailable(
        f"The mail server did not take the message ({code or type(error).__name__}), and will be tried "
        "again. Check ENGROSS_SMTP_URL and ENGROSS_MAIL_FROM."
    )
