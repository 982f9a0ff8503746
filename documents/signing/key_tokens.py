"""Keys kept in a PKCS#11 token, named by a URI (RFC 7512).

pkcs11:token=contracts;object=northfield?module-path=/usr/lib/softhsm/libsofthsm2.so
"""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import pkcs11
from cryptography import x509
from pkcs11 import Attribute, KeyType, Mechanism, ObjectClass
from pkcs11.util.ec import encode_ecdsa_signature

from engross.documents.signing.credential import Credential, unsupported_key
from engross.schemas.errors import InvalidSigningKey, Unavailable

# A module's login state is shared by the whole process, and not every module is safe in threads.
_MODULE_LOCK = threading.Lock()

_refusals: dict[tuple[str | None, ...], str] = {}
"""A token locks after a few wrong PINs, so one that it has refused is never tried again."""

_PIN_FAULTS = (
    pkcs11.PinIncorrect,
    pkcs11.PinInvalid,
    pkcs11.PinLenRange,
    pkcs11.PinExpired,
    pkcs11.PinLocked,
)


def open_token_key(uri: str, pin: str | None, extra: Sequence[x509.Certificate]) -> Credential:
    """Certificates come from the token and from `extra`."""
    key = _TokenKey(uri, pin)
    return Credential.assemble(key.source, key.sign, [*key.certificates(), *extra])


class _TokenKey:
    def __init__(self, uri: str, pin: str | None) -> None:
        # The query may hold the PIN, so messages name the key by the path alone.
        self.source, _, query = uri.partition("?")
        self._path = _attributes(self.source.partition(":")[2], ";")
        options = _attributes(query, "&")
        if "pin-value" in self._path:
            raise InvalidSigningKey("In a pkcs11: URI, pin-value belongs after the '?'. Move it there.")
        if "module-path" not in options:
            raise InvalidSigningKey(f"{self.source} names no module. Add ?module-path=/path/to/module.so")
        self._module = unquote(options["module-path"])
        self._pin = pin or unquote(options.get("pin-value", "")) or None
        self._session: Any = None
        self._key: Any = None

    def certificates(self) -> list[x509.Certificate]:
        with self._connection():
            found = list(self._session.get_objects({Attribute.CLASS: ObjectClass.CERTIFICATE}))
            return [x509.load_der_x509_certificate(each[Attribute.VALUE]) for each in found]

    def sign(self, message: bytes) -> bytes:
        try:
            return self._sign(message)
        except Unavailable:
            # Tokens drop idle sessions, so only a new session's failure is an outage.
            return self._sign(message)

    def _sign(self, message: bytes) -> bytes:
        with self._connection():
            if self._key.key_type == KeyType.RSA:
                return bytes(self._key.sign(message, mechanism=Mechanism.SHA256_RSA_PKCS))
            if self._key.key_type == KeyType.EC:
                raw = self._key.sign(hashlib.sha256(message).digest(), mechanism=Mechanism.ECDSA)
                return bytes(encode_ecdsa_signature(raw))
            raise unsupported_key(self.source)

    @contextmanager
    def _connection(self) -> Iterator[None]:
        with _MODULE_LOCK:
            try:
                if self._key is None:
                    self._session = self._log_in()
                    self._key = self._find_key()
                yield
            except InvalidSigningKey:
                self._disconnect()
                raise
            except pkcs11.PKCS11Error as error:
                self._disconnect()
                raise Unavailable(
                    f"{self.source}: the token does not answer ({type(error).__name__}). "
                    "Check its name, and that it is connected."
                ) from None

    def _disconnect(self) -> None:
        session, self._session, self._key = self._session, None, None
        if session is not None:
            with suppress(pkcs11.PKCS11Error):
                session.close()

    def _log_in(self) -> Any:
        try:
            module = pkcs11.lib(self._module)
        except pkcs11.PKCS11Error:
            raise InvalidSigningKey(
                f"{self._module} cannot be loaded as a PKCS#11 module. Check it."
            ) from None
        label, serial = self._path.get("token"), self._path.get("serial")
        login = self._module, label, serial, self._pin
        if login in _refusals:
            raise InvalidSigningKey(_refusals[login])
        try:
            token = module.get_token(
                token_label=label and unquote(label),
                token_serial=serial and unquote_to_bytes(serial),
                token_flags=pkcs11.TokenFlag.TOKEN_INITIALIZED,
            )
            return token.open(user_pin=self._pin)
        except pkcs11.UserAlreadyLoggedIn:
            return token.open()
        except pkcs11.MultipleTokensReturned:
            raise InvalidSigningKey(f"{self.source} fits several tokens. Add token= or serial=.") from None
        except _PIN_FAULTS as error:
            _refusals[login] = (
                f"{self.source}: the token refused the PIN ({type(error).__name__}). "
                "Check the password, and start the worker again."
            )
            raise InvalidSigningKey(_refusals[login]) from None

    def _find_key(self) -> Any:
        wanted: dict[Attribute, object] = {Attribute.CLASS: ObjectClass.PRIVATE_KEY}
        if "object" in self._path:
            wanted[Attribute.LABEL] = unquote(self._path["object"])
        if "id" in self._path:
            wanted[Attribute.ID] = unquote_to_bytes(self._path["id"])
        keys = list(self._session.get_objects(wanted))
        if len(keys) != 1:
            raise InvalidSigningKey(
                f"{self.source} fits {len(keys)} private keys. Name one by object= or id=, with the PIN."
            )
        return keys[0]


def _attributes(text: str, separator: str) -> dict[str, str]:
    return dict(part.partition("=")[::2] for part in text.split(separator))
