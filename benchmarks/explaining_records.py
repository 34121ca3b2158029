"""What explaining.py measures, and its file of records: one JSON object a line. Times are CPU seconds."""

import json
from dataclasses import asdict, dataclass

PEERS = ["Veritas", "HiGHS", "Z3"]


@dataclass(frozen=True)
class Explained:
    """Our explanation of one row, with its exact range and its certificate."""

    seconds: float
    writing: float  # seconds to write the certificate
    checking: float  # seconds to check it
    steps: int  # in its proofs
    tolled: bool  # some step bounds the trees jointly, which is dearer to check than a plain one
    bytes: int
    size: int  # literals of the explanation
    row_size: int  # literals that pin the row's own cells
    direct_size: int  # literals of the row's direct reason
    reduction: float
    minimal: bool
    exact: bool

    @property
    def finished(self):
        return self.minimal and self.exact


@dataclass(frozen=True)
class BaselineRun:
    seconds: float
    size: int  # of its explanation, counted in our literals
    finished: bool


@dataclass(frozen=True)
class Attempt:
    """One solver's try at one end of a range."""

    seconds: float
    finished: bool


@dataclass(frozen=True)
class RowRecord:
    model: str
    conditions: int  # the model's distinct split tests
    radius: float
    row: int
    search: Explained
    evaluations: list[dict[str, Attempt]]  # per end of the range: "search", and each peer that can state it
    megabytes: float  # the peak of the process so far
    baseline: BaselineRun | None = None

    @property
    def table(self):
        return self.model.split()[0]


@dataclass(frozen=True)
class MaximumRecord:
    """The maximum of the ames XGBoost model over all inputs."""

    maximum: float
    exact: bool
    bytes: int
    seconds: float
    checking: float


def to_line(record):
    return json.dumps(asdict(record))


def from_line(line):
    fields = json.loads(line)
    if "maximum" in fields:
        return MaximumRecord(**fields)
    fields["search"] = Explained(**fields["search"])
    fields["evaluations"] = [
        {solver: Attempt(**attempt) for solver, attempt in question.items()} for question in fields["evaluations"]
    ]
    if fields["baseline"]:
        fields["baseline"] = BaselineRun(**fields["baseline"])
    return RowRecord(**fields)
