"""Checks the file of a certificate, or every one in a folder."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from auditor.trusted.claims.evidence import Evidence
from auditor.trusted.claims.rules import establish
from auditor.trusted.model import Model, read_model
from auditor.trusted.near import Near, read_near
from auditor.trusted.phrases import say_domain
from auditor.trusted.reading import (
    FAULTS,
    INVALID,
    MOST_BYTES,
    REFUTED,
    STATUS_WORDS,
    STATUSES,
    UNDECIDED,
    Invalid,
    fields,
    file_sha256,
    need,
    parse_json,
    read_bytes,
    read_json,
    say,
    typed,
    worst,
)
from auditor.trusted.replay import Question
from auditor.trusted.space import Input, Space, read_space
from auditor.trusted.whole_tables import WholeTables

Tell = Callable[[str], object]
MOST_SPACES = 8  # to remember: a run has few, and a folder of other certificates must not fill the memory
NO_CERTIFICATE = re.compile(r"(model|previous|model-[0-9a-f]{12}|report|case|manifest|attestation|\._.*)\.json")


@dataclass(frozen=True)
class Checked:
    """A certificate that has been accepted."""

    space: Space
    claim: dict[str, Any]  # as it was written
    established: Any  # what the rule for its kind returned
    status: int
    sentence: str
    steps: int  # in its proofs
    questions: list[Question]  # that its proofs answered
    inputs: list[Input]  # its row and witnesses
    near: Near | None  # if there is one, the claim is only about the inputs near its rows

    @property
    def models(self) -> list[str]:
        return [model.digest for model in self.space.models]


def say_fault(fault: BaseException, what: str = "it") -> str:
    if isinstance(fault, Invalid):
        return str(fault)
    if isinstance(fault, MemoryError):
        return f"{what} is too large for this machine"
    return f"{what} is malformed ({fault!r:.120})"


class Checker:
    """Checks certificates, and remembers the models and domains that they share."""

    def __init__(self) -> None:
        self.models: dict[str, Model] = {}
        self.model_files: dict[str, Path] = {}
        self.spaces: dict[str, Space] = {}
        self.whole_tables = lru_cache(MOST_SPACES)(WholeTables)

    def check(self, path: Path) -> Checked:
        """The one place that accepts a certificate. Anything unexpected on the way raises Invalid."""
        try:
            keys = ("format", "version", "models", "grid", "domain", "claim", "evidence")
            document = typed(read_json(path), dict)
            required = {key: value for key, value in document.items() if key != "near"}
            name, version, digests, grid, domain, claim, parts = fields(required, *keys)
            need((name, typed(version, int)) == ("treeproof-certificate", 1), "the format or its version is unknown")
            space = self.space(digests, domain, path)
            need(typed(grid, int) == space.k, "the grid is not the model's")
            near = read_near(space, document["near"]) if "near" in document else None
            evidence = self.evidence(space, typed(parts, dict), near)
            found, sentence = establish(space, typed(claim, dict), evidence)
        except FAULTS as fault:
            raise Invalid(say_fault(fault)) from None
        inputs = evidence.inputs_read
        return Checked(space, claim, found, found.status, sentence, evidence.steps, evidence.questions, inputs, near)

    def evidence(self, space: Space, parts: dict[str, Any], near: Near | None) -> Evidence:
        return Evidence(space, parts, near, self.whole_tables(space))

    def space(self, digests: Any, domain: Any, beside: Path) -> Space:
        """The models with these hashes, on the domain. Their files are looked for as in `model`."""
        need(len(typed(digests, list)) in (1, 2), "a certificate is about one model or two")
        key = json.dumps([digests, domain])
        if key not in self.spaces:
            if len(self.spaces) == MOST_SPACES:
                self.spaces.clear()
            self.spaces[key] = read_space([self.model(digest, beside) for digest in digests], domain)
        return self.spaces[key]

    def model(self, digest: Any, beside: Path) -> Model:
        """The model with this SHA-256, from the folder of the file `beside` or one of the two above it."""
        need(re.fullmatch(r"[0-9a-f]{64}", typed(digest, str)), "the model's hash is malformed")
        if digest in self.models:
            return self.models[digest]
        for path in possible_model_files(digest, beside):
            data = read_bytes(path)
            if hashlib.sha256(data).hexdigest() == digest:
                self.models[digest] = read_model(parse_json(data), digest)
                self.model_files[digest] = path
                return self.models[digest]
        raise Invalid(f"no model.json with the SHA-256 {digest} is beside it, or up to two folders above")


def possible_model_files(digest: str, beside: Path) -> Iterator[Path]:
    for folder in beside.resolve().parents[:3]:
        for name in ("model.json", "previous.json", f"model-{digest[:12]}.json"):
            path = folder / name
            if path.is_file() and path.stat().st_size <= MOST_BYTES:
                yield path


def check_path(path: Path, checker: Checker, tell: Tell = print) -> int:
    """The worst status of a certificate, or of all in a folder. A run's own verdict can only make that worse."""
    if not path.is_dir():
        return worst(check_each({str(path): path}, checker, tell))
    is_run = (path / "manifest.json").exists()
    inner = None if is_run else next(path.rglob("manifest.json"), None)
    if inner:  # a run can fail though each of its certificates is proven, as with a gate
        tell(f"INVALID {say(str(path))}: it holds a run, whose verdict counts too; check {say(str(inner.parent))}")
        return INVALID
    statuses = []
    if is_run or any((path / name).exists() for name in ("report.json", "case.json", "certificates")):
        statuses.append(check_manifest(path, tell))
    files = sorted(file for file in path.rglob("*.json") if not NO_CERTIFICATE.fullmatch(file.name))
    for status in check_each({str(file.relative_to(path)): file for file in files}, checker, tell):
        statuses.append(UNDECIDED if is_run and status == REFUTED else status)  # a run may have waived it
    if not files:
        tell(f"{'undecided' if is_run else 'INVALID'} {say(str(path))}: it holds no certificate")
        statuses.append(UNDECIDED if is_run else INVALID)
    return worst(statuses)


def check_each(files: dict[str, Path], checker: Checker, tell: Tell) -> list[int]:
    """The status of each certificate. Its model and domain are told too, whenever they differ from the last."""
    statuses = []
    announced = None
    for name, file in files.items():
        try:
            found = checker.check(file)
        except Invalid as fault:
            tell(f"INVALID {say(name)}: {fault}")
            statuses.append(INVALID)
            continue
        if found.space is not announced:
            announced = found.space
            tell(f"model: SHA-256 {', previously '.join(found.models)}")
            tell(f"domain: {say_domain(found.space)}")
        tell(f"{STATUS_WORDS[found.status]} {say(name)}: {found.sentence}")
        statuses.append(found.status)
    return statuses


def check_manifest(folder: Path, tell: Tell) -> int:
    """Check the hashes of a run's files, and return the verdict that it recorded."""
    try:
        manifest = read_json(folder / "manifest.json")
        for name, digest in manifest["files"].items():
            file = (folder / name).resolve()
            need(file.is_relative_to(folder.resolve()) and file.is_file(), f"{say(name)} is absent")
            need(file_sha256(file) == digest, f"{say(name)} has changed")
        status = STATUSES[manifest["status"]]
    except FAULTS as fault:
        tell(f"INVALID manifest.json: {say_fault(fault)}")
        return INVALID
    tell(f"the run recorded the verdict {STATUS_WORDS[status]}; bundle_checker.py recomputes verdicts")
    return status
