"""Re-checks evidence with the installed checkers. The copies that come in a bundle are never run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.case.days import read_day
from auditor.case.supplied import Supplied, name_of, supplied
from auditor.errors import InputError, checks_keywords, printable
from auditor.evidence import archive, signature
from auditor.files import write_whole
from auditor.importers.source import model_file
from auditor.questions.values import finite
from auditor.run.spawning import cores
from auditor.trusted.bundle.command import check_bundle
from auditor.trusted.bundle.verdicts import AS_THE_RUN, WaiverPolicy
from auditor.trusted.bundle.words import say_conclusion
from auditor.trusted.certificates import check_path, say_fault
from auditor.trusted.reading import FAULTS, INVALID, STATUS_WORDS, UNDECIDED, Invalid, need, say, worst
from auditor.verifying.certificates import NotingChecker

if TYPE_CHECKING:
    import pandas as pd

File = str | PathLike[str]
_PARTS = ("report.html", "report.json", "manifest.json", "case.json", "model.json", "summary.txt", "summary.md")
_NOUNS = {"model": "model file", "previous": "model file", "data": "table"}


@dataclass(frozen=True)
class Verification:
    exit_status: int
    messages: list[str]  # what was established, or what is wrong

    @property
    def status(self) -> str:
        """proven, refuted or undecided for valid evidence; otherwise invalid."""
        return STATUS_WORDS.get(self.exit_status, "invalid")

    def to_frame(self) -> pd.DataFrame:
        """A line for each message."""
        import pandas as pd

        return pd.DataFrame({"message": self.messages})

    def _repr_html_(self) -> str:
        from auditor.report import notebook

        *earlier, conclusion = self.messages or [""]
        return notebook.result(self.status, conclusion, notebook.remarks(earlier))


@checks_keywords()
def verify(
    path: File,
    *,
    model: Any = None,
    previous: Any = None,
    case: File | Mapping[str, Any] | None = None,
    data: Any = None,
    as_of: date | str | None = None,
    waivers: bool = True,
    report: File | None = None,
    key: File | None = None,
    z3: bool = False,
    timeout: float = 60,
    jobs: int | None = None,
    verbose: bool = False,
    tell: Callable[[str], object] | None = None,
) -> Verification:
    """Check a certificate, a folder of them, or the output of a run with its verdicts, as a folder or an archive.

    `model`, `previous`, `case` and `data` are your own, as `run_case` takes them, and the evidence must be about them.
    Waivers are judged on the day `as_of`, by default that of the run, or not honoured at all without `waivers`.
    `report` names a page to draw afresh. `key` is the public key, in PEM, that must have signed the evidence. With `z3`
    each claim is also put to Z3, for up to `timeout` seconds. `verbose` adds what each certificate of a run says.
    `jobs` processes share the certificates, by default one per core. `tell` hears each message.
    """
    path = Path(path)
    jobs = cores() if jobs is None else int(finite("jobs", jobs, 1))
    request = _Request(
        checker=NotingChecker(timeout if z3 else None, jobs),
        sources=supplied(model=model, previous=previous, data=data),
        case=case if case is None or isinstance(case, Mapping) else Path(case),
        report=None if report is None else Path(report),
        policy=WaiverPolicy(None if as_of is None else read_day("--as-of", as_of), waivers),
        signer=None if key is None else signature.public_key(Path(key)),
        verbose=verbose,
        listener=tell,
    )
    request.require_sense(path)
    try:
        _require_evidence(path)
        packed = archive.is_archive(path)
        with archive.unpacked(path) if packed else nullcontext(archive.bundle_in(path)) as bundle:
            status = request.check_run(bundle, packed) if bundle else request.check_certificates(path)
    except Invalid as fault:
        request.tell(f"INVALID: {fault}")
        status = INVALID
    return Verification(status, request.messages)


@dataclass
class _Request:
    checker: NotingChecker
    sources: Supplied  # the validator's own `model`, `previous` and `data`
    case: Path | Mapping[str, Any] | None
    report: Path | None
    policy: WaiverPolicy
    signer: signature.Key | None
    verbose: bool
    listener: Callable[[str], object] | None
    messages: list[str] = field(default_factory=list)

    def tell(self, *messages: str) -> None:
        for message in messages:
            self.messages.append(message)
            if self.listener:
                self.listener(message)

    def require_sense(self, path: Path) -> None:
        """Refuse bad arguments before the long part."""
        for role, source in self.sources.items():
            if isinstance(source, Path) and not (source if role == "data" else model_file(source)).is_file():
                raise InputError(f"{source}: there is no such {_NOUNS[role]}")
        if isinstance(self.case, Path) and not self.case.exists():
            raise InputError(f"{self.case}: there is no such case")
        if path.is_file() and path.name.lower().endswith((".tar", ".tar.gz", ".tgz", ".7z")):
            raise InputError(f"{path}: only ZIP archives are read; unpack this one, and verify its folder")
        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{self.report}: the report is a web page; give it a name that ends in .html")
        if self.report and self.report.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{self.report}: a new file would spoil the evidence; name a place outside {path}")

    def check_certificates(self, path: Path) -> int:
        if self.case is not None or self.report or "data" in self.sources or self.policy != AS_THE_RUN:
            flags = "--case, --data, --report, --as-of and --no-waivers"
            raise InputError(f"{path}: {flags} are for the whole output of a run, and this has no manifest.json")
        with self.checker.working_on(path):
            status = check_path(path, self.checker, self.tell)
        if status == INVALID:
            return status
        if self.signer:
            self.tell(signature.check(None, self.signer))
        self.tell(*self.checker.z3_messages())
        self._compare_models({role: sorted(digests) for role, digests in self.checker.subjects.items()}, of_run=False)
        return worst([status, self.checker.z3_status])

    def check_run(self, folder: Path, packed: bool) -> int:
        """The trusted checker goes first. Each later step can only find the evidence invalid."""
        from auditor.verifying.coverage import recount
        from auditor.verifying.fresh_page import fresh_page
        from auditor.verifying.models import compare_bytes
        from auditor.verifying.questions import OwnCase
        from auditor.verifying.stored import StoredCase
        from auditor.verifying.table import compare_table
        from auditor.verifying.wording import judge_wording, restate

        own_case = None if self.case is None else OwnCase(self.case, self.sources)
        with self.checker.working_on(folder):
            run = check_bundle(folder, self.checker, self.policy, self.tell, self.verbose)
        if self.signer:
            self.tell(signature.check(folder, self.signer))
        elif archive.signature_of(folder).exists():
            self.tell(signature.UNCHECKED)
        self.tell(*self.checker.z3_messages())

        with _hostile():
            stored = StoredCase(run, folder)
            terms = {file.relative_to(folder).as_posix(): term for file, term in self.checker.terms.items()}
            restated = restate(stored, folder, terms)
            self.tell(*judge_wording(restated, run.report))
        models = {role: [run.report[role]["sha256"]] for role in ("model", "previous") if run.report[role]}
        self._compare_models(models, of_run=True)
        further = self.checker.z3_status  # of the checks that were asked for besides
        recounted = partial(recount, restated, terms)
        if own_case:
            self.tell(*own_case.compare(stored, recounted))
        elif "data" in self.sources:
            further = worst([further, compare_table(self.sources["data"], stored, self.tell, recounted)])
        for role, source in self.sources.items():
            self.tell(*compare_bytes(source, run.report[role]))

        conclusion = say_conclusion(run, self.policy)
        if further == UNDECIDED:
            conclusion += "; but not all that was asked for could be checked"
        if self.report:
            with _hostile():
                if self.policy != AS_THE_RUN:
                    restated = restate(stored, folder, terms, self.policy)
                page = fresh_page(restated, self.report, conclusion, None if packed else folder)
            write_whole(self.report, [page])
            self.tell(f"wrote {say(str(self.report))}")
        self.tell(conclusion)
        return worst([run.status, further])

    def _compare_models(self, digests: dict[str, list[str]], of_run: bool) -> None:
        for role, what in (("model", "model"), ("previous", "previous model")):
            if role in self.sources:
                from auditor.verifying.models import compare_model

                source = self.sources[role]
                need(digests.get(role), f"the evidence has no {what} to compare with {say(name_of(source))}")
                documents = [self.checker.document(digest) for digest in digests[role]]
                # A run renames only its previous model. A rename in the audited one would let its features swap roles.
                may_rename = role == "previous" or not of_run
                hint = ""
                if role == "model" and digests.get("previous"):
                    hint = "; give that of a previous model with --previous"
                self.tell(*compare_model(source, what, documents, may_rename, hint))


@contextmanager
def _hostile() -> Iterator[None]:
    """What the run's unverified words can make the rest of treeproof raise, makes the evidence invalid."""
    from jinja2 import TemplateError

    try:
        yield
    except InputError as error:
        raise Invalid(f"the bundle is malformed: {printable(error)}") from None
    except (*FAULTS, AssertionError, TemplateError) as fault:
        raise Invalid(say_fault(fault, "the bundle")) from None


def _require_evidence(path: Path) -> None:
    """Name the usual slips, which the checker could only call malformed."""
    name, beside = say(str(path)), path.parent
    need(path.exists(), f"{name}: there is no such file or folder")
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        raise Invalid(f"{name} is no evidence; `audit run` makes the folder to verify from a case")
    if path.is_file() and path.name in _PARTS and (beside / "manifest.json").exists():
        raise Invalid(f"{name} is only a part of the evidence; verify the folder {say(str(beside))}")
