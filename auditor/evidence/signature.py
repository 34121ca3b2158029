"""Who vouches for a bundle: an in-toto statement in a DSSE envelope.

The statement holds the manifest's hash and the manifest holds every file's, so one signature covers the bundle.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from auditor.errors import InputError
from auditor.evidence.archive import signature_of
from auditor.trusted.reading import FAULTS, Invalid, need, parse_json, read_bytes, read_json

PAYLOAD_TYPE = "application/vnd.in-toto+json"
PREDICATE_TYPE = "urn:treeproof:audit:v1"
UNCHECKED = "a signature is present but was not checked; give the signer's public key with --key"
_MIB = 2**20
MOST_KEY_BYTES = _MIB
MOST_ENVELOPE_BYTES = 16 * _MIB
MOST_SIGNATURES = 100  # in one envelope, since trying each means hashing the statement again
LEAST_RSA_BITS = 2048


class Key(NamedTuple):
    public: Any  # securesystemslib's key
    private: Any  # cryptography's, or None
    fingerprint: str  # SHA-256 of the public key in DER, which openssl can print too


def statement(bundle: Path) -> dict[str, Any]:
    """What a signer says of a verified bundle."""
    sealed = read_bytes(bundle / "manifest.json")
    manifest = parse_json(sealed)
    report = read_json(bundle / "report.json")
    subjects = [
        {"name": report["model"]["file"], "digest": {"sha256": report["model"]["file_sha256"]}},
        {"name": "evidence/model.json", "digest": {"sha256": manifest["files"]["model.json"]}},
    ]
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subjects,
        "predicateType": PREDICATE_TYPE,
        "predicate": {
            "manifest": {"sha256": hashlib.sha256(sealed).hexdigest()},
            "status": manifest["status"],
            "redacted": report["redacted"],
            "checks": [{"name": check["name"], "status": check["status"]} for check in manifest["checks"]],
        },
    }


def sign(bundle: Path, key: Key) -> bytes:
    """The content of the bundle's signature file."""
    from securesystemslib.dsse import Envelope
    from securesystemslib.signer import CryptoSigner

    payload = json.dumps(statement(bundle), separators=(",", ":")).encode()
    envelope = Envelope(payload, PAYLOAD_TYPE, signatures={})
    envelope.sign(CryptoSigner(key.private, key.public))
    return f"{json.dumps(envelope.to_dict(), indent=1)}\n".encode()


def check(bundle: Path | None, key: Key) -> str:
    """What the signature of a verified bundle establishes. Raises Invalid if it establishes nothing."""
    if bundle is None or not signature_of(bundle).is_file():
        raise Invalid("the evidence is not signed")
    path = signature_of(bundle)
    need(path.stat().st_size <= MOST_ENVELOPE_BYTES, f"the signature is larger than {MOST_ENVELOPE_BYTES // _MIB} MiB")
    with _reading_an_envelope():
        document = read_json(path)
        hints = [signature.get("keyid") for signature in document["signatures"]]
    need(len(hints) <= MOST_SIGNATURES, f"the envelope has more than {MOST_SIGNATURES} signatures")
    with _reading_an_envelope():
        envelope = _signed_by(key, document)
    if envelope is None:
        need(key.public.keyid not in hints, "the statement or its signature has changed since it was signed")
        raise Invalid(f"the evidence is not signed by this key (SHA-256 {key.fingerprint}), or has changed since")
    with _reading_an_envelope():
        same = envelope.payload_type == PAYLOAD_TYPE and json.loads(envelope.payload) == statement(bundle)
    need(same, "the signature is for other evidence: this has changed since it was signed")
    return f"the manifest, the verdict and the model's hash are signed by the key with SHA-256 {key.fingerprint}"


@contextmanager
def _reading_an_envelope() -> Iterator[None]:
    from securesystemslib.exceptions import Error

    try:
        yield
    except (Error, *FAULTS):
        raise Invalid("the signature is not a DSSE envelope with an in-toto statement") from None


def _signed_by(key: Key, document: dict[str, Any]) -> Any:
    """The envelope, if any of its signatures is this key's; otherwise None.

    DSSE makes `keyid` an optional hint, which each tool spells in its own way. securesystemslib tries only a signature
    that bears its own id of the key, so each is given that id in turn.
    """
    from securesystemslib.dsse import Envelope
    from securesystemslib.exceptions import VerificationError

    for signature in document["signatures"]:
        relabelled = {"keyid": key.public.keyid, "sig": signature["sig"]}
        envelope = Envelope.from_dict(document | {"signatures": [relabelled]})
        with suppress(VerificationError):
            envelope.verify([key.public], threshold=1)
            return envelope
    return None


def private_key(path: Path, password: Callable[[], str]) -> Key:
    """The key in a PEM file. `password` is called only if the key is encrypted."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    pem = _read(path)
    secret = password().encode(errors="surrogateescape") if b"ENCRYPTED" in pem else None
    try:
        private = load_pem_private_key(pem, secret)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if secret is not None:
            raise InputError(f"{path}: the password does not decrypt this key") from None
        remedy = "`openssl genpkey -algorithm ed25519 -out key.pem` makes one"
        raise InputError(f"{path}: this is not a private key in PEM as openssl writes it; {remedy}") from None
    return _key(path, private.public_key(), private)


def public_key(path: Path) -> Key:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    pem = _read(path)
    try:
        public = load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        remedy = "`openssl pkey -in key.pem -pubout` prints that of a private key"
        raise InputError(f"{path}: this is not a public key in PEM; {remedy}") from None
    return _key(path, public, None)


def _read(path: Path) -> bytes:
    """The text of a key. A pipe will do, so that a CI secret need not touch the disk."""
    try:
        with path.open("rb") as file:
            return file.read(MOST_KEY_BYTES)
    except OSError as error:
        raise InputError(f"{path}: cannot read the key: {error.strerror}") from None


def _key(path: Path, public: Any, private: Any) -> Key:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
    from securesystemslib.signer import SSlibKey

    try:
        key = SSlibKey.from_crypto(public)
    except ValueError:
        raise InputError(f"{path}: this kind of key is not supported; use Ed25519, ECDSA on P-256, or RSA") from None
    if key.keytype == "rsa" and public.key_size < LEAST_RSA_BITS:
        raise InputError(f"{path}: an RSA key of {public.key_size} bits is too weak; use {LEAST_RSA_BITS} or more")
    der = public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return Key(key, private, hashlib.sha256(der).hexdigest())
