"""A claim with its evidence. docs/certificates.md has the format."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from auditor.evidence.files import write_whole
from auditor.model.feature import Value
from auditor.model.model import Model
from auditor.model.space import Row, Space
from auditor.solvers.proof import Proof


@dataclass(frozen=True)
class Certificate:
    space: Space = field(repr=False)
    claim: dict[str, Any]
    proofs: Sequence[Proof] = field(default=(), repr=False)  # in the order in which the checker asks for them
    evidence: dict[str, Any] = field(default_factory=dict, repr=False)  # the rest

    def pieces(self) -> Iterator[bytes]:
        """The file's bytes. Proofs are streamed, since they can be larger than memory should get."""
        space = self.space
        head = {"format": "treeproof-certificate", "version": 1, "models": [m.sha256 for m in space.models]}
        head |= {"grid": space.grid.k, "claim": self.claim}
        yield f'{_json(head)[:-1]},\n"domain":{space.domain_text},\n"evidence":{{'.encode()
        yield "".join(f"{_json(key)}:{_json(value)},\n" for key, value in self.evidence.items()).encode()
        yield b'"proofs":['
        for i, proof in enumerate(self.proofs):
            yield b",\n[" if i else b"["
            for j, chunk in enumerate(proof.chunks()):
                yield from (b',"' if j else b'"', chunk, b'"')
            yield b"]"
        yield b"]}}\n"

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the certificate and, unless it is already there, the model beside it, which the checker needs."""
        path = Path(path)
        for model in self.space.models:
            _place(model, path)
        write_whole(path, self.pieces())
        return path


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _place(model: Model, certificate: Path) -> None:
    plain, unique = certificate.with_name("model.json"), certificate.with_name(f"model-{model.sha256[:12]}.json")
    if not any(file.is_file() and file.read_bytes() == model.canonical for file in (plain, unique)):
        write_whole(unique if plain.exists() or plain == certificate else plain, [model.canonical])


def chain(space: Space, inputs: Iterable[Row], row: Row | None = None) -> list[dict[str, Value]]:
    """Witnesses as certificates hold them: each lists what differs from the one before it, the first from `row`."""
    written = []
    for x in inputs:
        written.append({n: new for n, new, old in zip(space.names, x, row or x) if not row or new != old})
        row = x
    return written
