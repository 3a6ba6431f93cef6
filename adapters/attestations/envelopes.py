"""DSSE: a payload, its type, and signatures over both."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, TypeVar

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from adapters.attestations.keys import key_id

PAYLOAD_TYPE = "application/vnd.in-toto+json"
_MAX_SIGNATURES = 16

Model = TypeVar("Model", bound=BaseModel)


class InvalidAttestationError(Exception):
    """The message says what is wrong with it."""


class _Signature(BaseModel):
    model_config = ConfigDict(val_json_bytes="base64")

    keyid: str | None = None
    sig: bytes


class _Envelope(BaseModel):
    model_config = ConfigDict(val_json_bytes="base64")

    payload: bytes
    payload_type: Annotated[str, Field(alias="payloadType")]
    signatures: Annotated[list[_Signature], Field(min_length=1, max_length=_MAX_SIGNATURES)]


def seal(payload: bytes, key: Ed25519PrivateKey) -> str:
    signature = base64.b64encode(key.sign(_signed_bytes(payload))).decode()
    envelope = {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": key_id(key.public_key()), "sig": signature}],
    }
    return json.dumps(envelope)


def unseal(text: bytes, keys: Sequence[Ed25519PublicKey]) -> tuple[bytes, str]:
    """The payload, and the id of the key that signed it."""
    envelope = parse(_Envelope, text, "a DSSE envelope")
    if envelope.payload_type != PAYLOAD_TYPE:
        raise InvalidAttestationError(f"its payloadType is not {PAYLOAD_TYPE}")
    signed = _signed_bytes(envelope.payload)
    # A key id is not signed, so it only chooses the words of a failure.
    for key in keys:
        for signature in envelope.signatures:
            with suppress(InvalidSignature):
                key.verify(signature.sig, signed)
                return envelope.payload, key_id(key)
    if {each.keyid for each in envelope.signatures} & set(map(key_id, keys)):
        raise InvalidAttestationError("its signature does not match: it was altered after signing")
    raise InvalidAttestationError("it was not signed with any key that was given")


def parse(model: type[Model], text: bytes, what: str) -> Model:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
        raise InvalidAttestationError(f"it is not {what} ({problem})") from None


def _signed_bytes(payload: bytes) -> bytes:
    kind = PAYLOAD_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
