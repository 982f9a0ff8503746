"""A payload codec such as a team would bring."""

from cryptography.fernet import Fernet
from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec

_CIPHER = Fernet(Fernet.generate_key())
_ENCRYPTED = b"binary/encrypted"


class Encrypting(PayloadCodec):
    async def encode(self, payloads):
        return [
            Payload(metadata={"encoding": _ENCRYPTED}, data=_CIPHER.encrypt(payload.SerializeToString()))
            for payload in payloads
        ]

    async def decode(self, payloads):
        return [
            Payload.FromString(_CIPHER.decrypt(payload.data))
            if payload.metadata.get("encoding") == _ENCRYPTED
            else payload
            for payload in payloads
        ]
