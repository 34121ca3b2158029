"""Re-checks evidence with the installed checkers. The copies that come in a bundle are never run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from auditor import bundle_checker, checker
from auditor.errors import InputError
from auditor.evidence import archive, signature
from auditor.evidence.manifest import sha256_of

_WORDS = {
    checker.PROVEN: "proven",
    checker.REFUTED: "refuted",
    checker.UNDECIDED: "undecided",
    checker.INVALID: "invalid",
}


@dataclass(frozen=True)
class Verification:
    exit_status: int
    messages: list[str]  # what was established, or what is wrong

    @property
    def status(self) -> str:
        """proven, refuted or undecided for valid evidence; otherwise invalid."""
        return _WORDS[self.exit_status]


class _Checker(checker.Checker):
    """Notes which models the claims are about and, given seconds for each, puts them to Z3."""

    def __init__(self, z3_seconds: float | None) -> None:
        super().__init__()
        self.subjects: set[str] = set()
        self.files: dict[str, Path] = {}
        self.opinions = Counter[str]()
        self._seconds, self._imported = z3_seconds, cache(self._import)

    def model(self, digest: Any, near: Path) -> checker.Model:
        found = super().model(digest, near)
        self.files.setdefault(digest, near)
        return found

    def check(self, path: Path) -> checker.Claim:
        claim = super().check(path)
        digests = vars(claim)["models"]
        self.subjects.add(digests[0])
        if self._seconds is not None:
            from auditor.evidence.recheck import recheck
            from auditor.solvers.budget import Budget

            opinion = recheck(claim, [self._imported(digest) for digest in digests], Budget(self._seconds))
            checker.need(opinion != "contradicted", "Z3 contradicts it; please report this certificate")
            self.opinions[opinion] += 1
        return claim

    def document(self, digest: str) -> Any:
        """The model that the checker has found beside a certificate."""
        names = ("model.json", "previous.json", f"model-{digest[:12]}.json")
        paths = (folder / name for folder in self.files[digest].resolve().parents[:3] for name in names)
        return checker.read_json(next(path for path in paths if path.is_file() and sha256_of(path) == digest))[0]

    def _import(self, digest: str) -> Any:
        from auditor.model.model import Model

        try:
            return Model(self.document(digest))
        except InputError as error:
            raise checker.Invalid(f"its model is malformed: {error}") from None


def verify(
    path: str | PathLike[str],
    *,
    model: str | PathLike[str] | None = None,
    key: str | PathLike[str] | None = None,
    z3: bool = False,
    timeout: float = 60,
    verbose: bool = False,
    tell: Callable[[str], object] | None = None,
) -> Verification:
    """Check a certificate, a folder of them, or the output of a run with its verdicts, as a folder or an archive.

    `model` is the source file, which is imported again and compared. `key` is the public key, in PEM, that must have
    signed the evidence. With `z3` each claim is also put to Z3, for up to `timeout` seconds. `verbose` adds what each
    certificate of a run says. `tell` hears each message as it comes.
    """
    messages, judge, path = list[str](), _Checker(timeout if z3 else None), Path(path)

    def say(message: str) -> None:
        messages.append(message)
        if tell:
            tell(message)

    if model is not None and not Path(model).is_file():
        raise InputError(f"{model}: there is no such model file")
    if path.is_file() and path.name.lower().endswith((".tar", ".tar.gz", ".tgz", ".7z")):
        raise InputError(f"{path}: only ZIP archives are read; unpack this one, and verify its folder")
    signer = None if key is None else signature.public_key(Path(key))
    try:
        with archive.unpacked(path) if archive.is_archive(path) else nullcontext(archive.bundle_in(path)) as bundle:
            if bundle:
                status = bundle_checker.check_bundle(bundle, checker, judge, say, verbose)
            else:
                status = checker.check_path(path, judge, say)
            if status == checker.INVALID:
                return Verification(status, messages)
            if signer:
                say(signature.check(bundle, signer))
            elif bundle and archive.signature_of(bundle).exists():
                say(signature.UNCHECKED)
            if z3:
                status = checker.worst([status, _second_opinion(judge.opinions, say)])
            if model is not None:
                say(_same_model(model, bundle, judge))
    except checker.Invalid as fault:
        say(f"INVALID: {fault}")
        status = checker.INVALID
    return Verification(status, messages)


def _second_opinion(opinions: Counter[str], say: Callable[[str], None]) -> int:
    say(f"Z3 confirmed {opinions['confirmed']} of {opinions.total()} claims, and contradicted none")
    if not opinions["undecided"]:
        return checker.PROVEN
    say(f"Z3 ran out of time on {opinions['undecided']}; the checker has accepted them all")
    return checker.UNDECIDED


def _same_model(source: str | PathLike[str], bundle: Path | None, judge: _Checker) -> str:
    found = [checker.read_json(bundle / "model.json")] if bundle else [(judge.document(d), d) for d in judge.subjects]
    same = all(_imports_to(source, document, digest) for document, digest in found)
    checker.need(same, f"the evidence is about another model than {checker.say(str(source))}")
    return f"{checker.say(str(source))} imports to the very model that the evidence is about"


def _imports_to(source: str | PathLike[str], document: Any, digest: str) -> bool:
    from auditor.importers import load_model

    try:
        return load_model(source, **document["source"].get("options", {})).sha256 == digest
    except checker.FAULTS:
        load_model(source)  # an unreadable file is bad input; options that do not fit it mean another model
        return False
