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
_PARTS = ("report.html", "report.json", "manifest.json", "case.json", "model.json", "summary.txt", "summary.md")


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
        self.subjects: dict[str, set[str]] = {"model": set(), "previous": set()}
        self.files: dict[str, Path] = {}
        self.opinions = Counter[str]()
        self._seconds, self._imported = z3_seconds, cache(self._import)

    def model(self, digest: Any, near: Path) -> checker.Model:
        found = super().model(digest, near)
        self.files.setdefault(digest, near)
        return found

    def check(self, path: Path) -> checker.Claim:
        claim = super().check(path)
        for digests, digest in zip(self.subjects.values(), claim.models):
            digests.add(digest)
        if self._seconds is not None:
            from auditor.evidence.recheck import recheck
            from auditor.solvers.budget import Budget

            opinion = recheck(claim, [self._imported(digest) for digest in claim.models], Budget(self._seconds))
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
    previous: str | PathLike[str] | None = None,
    key: str | PathLike[str] | None = None,
    z3: bool = False,
    timeout: float = 60,
    verbose: bool = False,
    tell: Callable[[str], object] | None = None,
) -> Verification:
    """Check a certificate, a folder of them, or the output of a run with its verdicts, as a folder or an archive.

    `model` and `previous` are source files, which are imported again and compared. `key` is the public key, in PEM,
    that must have signed the evidence. With `z3` each claim is also put to Z3, for up to `timeout` seconds. `verbose`
    adds what each certificate of a run says. `tell` hears each message as it comes.
    """
    messages, judge, path = list[str](), _Checker(timeout if z3 else None), Path(path)

    def say(message: str) -> None:
        messages.append(message)
        if tell:
            tell(message)

    sources = {role: Path(file) for role, file in (("model", model), ("previous", previous)) if file is not None}
    for file in sources.values():
        if not file.is_file():
            raise InputError(f"{file}: there is no such model file")
    if path.is_file() and path.name.lower().endswith((".tar", ".tar.gz", ".tgz", ".7z")):
        raise InputError(f"{path}: only ZIP archives are read; unpack this one, and verify its folder")
    signer = None if key is None else signature.public_key(Path(key))
    try:
        _require_evidence(path)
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
            for role, file in sources.items():
                say(_same_model(file, role, bundle, judge))
    except checker.Invalid as fault:
        say(f"INVALID: {fault}")
        status = checker.INVALID
    return Verification(status, messages)


def _require_evidence(path: Path) -> None:
    """Name the usual slips, which the checker could only call malformed."""
    name, beside = checker.say(str(path)), path.parent
    checker.need(path.exists(), f"{name}: there is no such file or folder")
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        raise checker.Invalid(f"{name} is no evidence; `audit run` makes the folder to verify from a case")
    if path.is_file() and path.name in _PARTS and (beside / "manifest.json").exists():
        raise checker.Invalid(f"{name} is only a part of the evidence; verify the folder {checker.say(str(beside))}")


def _second_opinion(opinions: Counter[str], say: Callable[[str], None]) -> int:
    say(f"Z3 confirmed {opinions['confirmed']} of {opinions.total()} claims, and contradicted none")
    if not opinions["undecided"]:
        return checker.PROVEN
    say(f"Z3 ran out of time on {opinions['undecided']}; the checker has accepted them all")
    return checker.UNDECIDED


def _same_model(source: Path, role: str, bundle: Path | None, judge: _Checker) -> str:
    name, what = checker.say(str(source)), "model" if role == "model" else "previous model"
    if bundle:
        found = [checker.read_json(file) for file in bundle.glob(f"{role}.json")]
    else:
        found = [(judge.document(digest), digest) for digest in sorted(judge.subjects[role])]
    checker.need(found, f"the evidence has no {what} to compare with {name}")
    renames = [_renames_to(source, document, digest) for document, digest in found]
    # A run renames only its previous model. Honouring a rename in the audited one would let its features swap roles.
    if None in renames or (bundle and role == "model" and any(renames)):
        hint = "; give that of a previous model with --previous" * bool(role == "model" and judge.subjects["previous"])
        raise checker.Invalid(f"the evidence is about another {what} than {name}{hint}")
    read = (f", with its {checker.say(a)} read as {checker.say(b)}" for r in renames if r for a, b in r.items())
    return f"{name} imports to the very {what} that the evidence is about{''.join(read)}"


def _renames_to(source: Path, document: Any, digest: str) -> dict[str, str] | None:
    """The new names, often none, with which the source imports to this document. None if it is another model."""
    from auditor.importers import load_model
    from auditor.model.joint import renamed

    try:
        options = dict(document["source"].get("options", {}))
        names: dict[str, str] = options.pop("rename", {})
        model = load_model(source, **options)
        if model.sha256 == digest:
            return {}
        return names if names and renamed(model, names).sha256 == digest else None
    except checker.FAULTS:
        load_model(source)  # an unreadable file is bad input; options that do not fit it mean another model
        return None
