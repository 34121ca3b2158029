"""A claim with its evidence. docs/certificates.md has the format."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from auditor.files import write_whole
from auditor.model.feature import Value
from auditor.model.model import Model
from auditor.model.space import Row, Space
from auditor.solvers.proof import Proof


@dataclass(frozen=True)
class Certificate:
    space: Space = field(repr=False)
    claim: dict[str, Any]
    proofs: Sequence[Proof] = field(default=(), repr=False)  # in the order in which the checker asks for them
    evidence: dict[str, Any] = field(default_factory=dict, repr=False)  # all of it but the proofs

    def pieces(self) -> Iterator[bytes]:
        """The file's bytes. Proofs are streamed, since they can be larger than memory should get."""
        head = {
            "format": "treeproof-certificate",
            "version": 1,
            "models": [model.sha256 for model in self.space.models],
            "grid": self.space.grid.k,
            "claim": self.claim,
        }
        unclosed_head = _json(head).removesuffix("}")
        yield f'{unclosed_head},\n"domain":{self.space.domain_text},\n'.encode()
        if self.space.near:
            yield f'"near":{_json(self.space.near.to_json())},\n'.encode()
        yield b'"evidence":{'
        for key, value in self.evidence.items():
            yield f"{_json(key)}:{_json(value)},\n".encode()
        yield b'"proofs":['
        for i, proof in enumerate(self.proofs):
            if i > 0:
                yield b",\n"
            yield from _proof_pieces(proof)
        yield b"]}}\n"

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the certificate and, unless it is already there, the model beside it, which the checker needs."""
        path = Path(path)
        for model in self.space.models:
            _write_beside(path, model)
        write_whole(path, self.pieces())
        return path


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _proof_pieces(proof: Proof) -> Iterator[bytes]:
    """A JSON list with a string for each chunk."""
    yield b"["
    for i, chunk in enumerate(proof.chunks()):
        yield b',"' if i > 0 else b'"'
        yield chunk
        yield b'"'
    yield b"]"


def _write_beside(certificate: Path, model: Model) -> None:
    """Write the model as model.json or, if that name is taken, under a name with the start of its hash."""
    plain = certificate.with_name("model.json")
    unique = certificate.with_name(f"model-{model.sha256[:12]}.json")
    if any(file.is_file() and file.read_bytes() == model.canonical for file in (plain, unique)):
        return
    taken = plain.exists() or plain == certificate
    write_whole(unique if taken else plain, [model.canonical])


def chain(space: Space, inputs: Iterable[Row], row: Row | None = None) -> list[dict[str, Value]]:
    """Witnesses as certificates hold them: each lists what differs from the one before it, the first from `row`.

    With no `row`, the first lists every value.
    """
    written = []
    before = row
    for witness in inputs:
        if before:
            written.append({name: new for name, new, old in zip(space.names, witness, before) if new != old})
        else:
            written.append(dict(zip(space.names, witness)))
        before = witness
    return written
