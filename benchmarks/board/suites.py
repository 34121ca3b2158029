"""The questions. A suite trains or unpacks only the models that the selection wants."""

import json
import random
import zipfile
from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import protocol
import xreason

from auditor import Auditor, load_model
from auditor.model.score import box_of
from auditor.model.space import Space
from board.records import CONTENDERS, OURS, Model, Question, matches

SENSITIVITY = protocol.SHARED / "public" / "sensitivity.zip"
NOTHING_MISSING = {"*": {"missing": False}}
TIMEOUT = 60  # seconds
CUTOFFS = [(0.4, 0.6), (0.3, 0.7)]
CUTOFFS_TIMEOUT = 10
PAPER_TIMEOUT = 900
EXTRA_ROWS = 10  # of each model that the paper does not have
RANGE_ROWS = 2  # at each radius, whose explanations give the peers a range to find
LARGE_ROWS = 12


class Selection(NamedTuple):
    patterns: list[str]
    sample: int | None
    folder: Path  # for what must stay the same as long as the journal does

    def wants(self, name):
        return matches(name, self.patterns)

    def among(self, prefix, items):
        """The name of each chosen item, and the item. A smaller sample is part of any larger one."""
        named = [(f"{prefix}/{item}", item) for item in items if self.wants(f"{prefix}/{item}")]
        places = list(range(len(named)))
        random.Random(0).shuffle(places)
        return [named[place] for place in sorted(places[: self.sample])]


def of_xreason(selection):
    for group in ("minimal", "minimum"):
        for name in xreason.TABLES:
            prefix = f"xreason/{group}/{name}"
            if not selection.wants(prefix):
                continue
            table = xreason.load(name)
            model = Model(table.path, table.features, table.rows[0])
            for title, i in selection.among(prefix, range(len(table.rows))):
                options = {"row": table.rows[i], "decision": True}
                kind = "explain" if group == "minimal" else "minimum"
                yield Question(title, kind, model, options, TIMEOUT, notes={"published": table.published_seconds[i]})


class Published(NamedTuple):
    """A model of the sensitivity suite."""

    model: Model
    used: list[str]  # the features that it splits on, the most used first
    is_binary: bool


@cache
def published(name):
    with zipfile.ZipFile(SENSITIVITY) as archive:
        path = Path(archive.extract(f"{name}.json", protocol.MODELS / "sensitivity"))
    model = load_model(path)
    trees = json.loads(path.read_bytes())["learner"]["gradient_booster"]["model"]["trees"]
    nodes = (node for tree in trees for node in zip(tree["split_indices"], tree["left_children"]))
    splits = Counter(column for column, child in nodes if child >= 0)
    used = [model.features[column].name for column, _ in splits.most_common()]
    return Published(Model(path, NOTHING_MISSING, np.zeros(len(model.features))), used, len(model.outputs) == 1)


def of_sensitivity(selection):
    """Of a model with several classes, the range and the effect are those of the first class's score."""
    with zipfile.ZipFile(SENSITIVITY) as archive:
        names = [Path(file).stem for file in archive.namelist()]
    for name in names:
        if selection.wants(title := f"sensitivity/range/{name}"):
            yield Question(title, "range", published(name).model, {"output": 0}, TIMEOUT, CONTENDERS)
        if selection.wants(title := f"sensitivity/effect/{name}"):
            options = {"vary": published(name).used[0], "output": 0}
            yield Question(title, "effect", published(name).model, options, TIMEOUT, CONTENDERS)
        if selection.wants(prefix := f"sensitivity/cutoffs/{name}"):
            yield from _at_cutoffs(selection, prefix, published(name))


def _at_cutoffs(selection, prefix, subject):
    """The baseline takes no pair of cut-offs. Nor does a model of several classes: it is asked if its class changes."""
    limits = {f"{low}-{high}": {"cutoff": [low, high]} for low, high in CUTOFFS} if subject.is_binary else {"class": {}}
    for label, limit in limits.items():
        for title, feature in selection.among(f"{prefix}/{label}", subject.used):
            options = {"vary": feature, **limit}
            yield Question(title, "verdict", subject.model, options, CUTOFFS_TIMEOUT, contenders=(OURS,))


def of_protocol(selection):
    makers = {
        f"{table} {library}": partial(protocol.subject, table, library)
        for table in protocol.TABLES
        for library in protocol.LIBRARIES
    }
    makers |= {name: partial(protocol.extra, name) for name in protocol.EXTRAS}
    for name, make in makers.items():
        label = name.replace(" ", "-")
        if selection.wants(f"protocol/explain/{label}"):
            yield from _explanations(selection, f"protocol/explain/{label}", make())
        if selection.wants(f"protocol/range/{label}") and name != "forest":
            yield from _ranges(selection, f"protocol/range/{label}", make())


def _model_of(subject):
    return Model(subject.path, subject.features, subject.rows[0])


def _explanations(selection, prefix, subject):
    auditor = Auditor(subject.model, subject.features)
    space = Space(subject.model, subject.features)

    def literals(box):
        return sum(len(variable.literals(cells)) for variable, cells in zip(space.variables, box))

    @cache
    def notes(i):
        return {
            "splits": sum(variable.present - 1 for variable in space.variables),
            "row size": literals(box_of(space.point(space.row(subject.rows[i])))),
            "paths size": literals(space.box(auditor.direct_reason(subject.rows[i]))),
        }

    is_extra = subject.name in protocol.EXTRAS
    count = EXTRA_ROWS if is_extra else len(subject.rows)
    timeout = TIMEOUT if is_extra else PAPER_TIMEOUT
    for radius in protocol.RADII:
        for title, i in selection.among(f"{prefix}/{radius:g}", range(count)):
            options = {"row": subject.rows[i], "radius": radius}
            yield Question(title, "explain", _model_of(subject), options, timeout, notes=notes(i))


def _ranges(selection, prefix, subject):
    """The range under an explanation of ours, which is found once and kept, so that all are asked the same."""
    auditor = Auditor(subject.model, subject.features, timeout=TIMEOUT)
    for radius in protocol.RADII:
        for title, i in selection.among(f"{prefix}/{radius:g}", range(RANGE_ROWS)):
            file = selection.folder / "terms" / f"{title.replace('/', '_')}.json"
            if not file.exists():
                literals = auditor.explain(
                    subject.rows[i], radius=radius
                ).term.former_literals  # which all releases read
                file.parent.mkdir(exist_ok=True)
                file.write_text(json.dumps(literals))
            options = {"term": json.loads(file.read_text()), "output": 0}
            yield Question(title, "range", _model_of(subject), options, TIMEOUT, CONTENDERS)


def _long_model():
    """1,000 LightGBM trees on adult."""
    subject = protocol.trained_subject("", "adult-1000.lgb.txt", "adult", "lightgbm", n_estimators=1000)
    return _model_of(subject), subject.rows


def _deep_model():
    """200 XGBoost trees of depth 10 on 300 synthetic features. Its first rows are held out."""
    import xgboost
    from sklearn.datasets import make_classification

    X, y = make_classification(10_000, 300, n_informative=30, random_state=0)
    X = X.astype(np.float32)
    path = protocol.MODELS / "deep.xgb.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        learner = xgboost.XGBClassifier(n_estimators=200, max_depth=10, n_jobs=1)
        learner.fit(X[LARGE_ROWS:], y[LARGE_ROWS:]).save_model(path)
    rows = X[:LARGE_ROWS].astype(np.float64)
    return Model(path, NOTHING_MISSING, rows[0]), rows


def _decisions(prefix, make, selection):
    model, rows = make()
    for title, i in selection.among(prefix, range(LARGE_ROWS)):
        yield Question(title, "explain", model, {"row": rows[i], "decision": True}, TIMEOUT)


class Suite(NamedTuple):
    prefix: str  # of the names of its questions
    questions: object  # yields them, given a Selection
    needs: Path | None = None


SUITES = [
    Suite("xreason", of_xreason, xreason.ARCHIVE),
    Suite("sensitivity", of_sensitivity, SENSITIVITY),
    Suite("protocol", of_protocol, protocol.DATA),
    Suite("large/decision/adult-1000", partial(_decisions, "large/decision/adult-1000", _long_model), protocol.DATA),
    Suite("large/decision/deep", partial(_decisions, "large/decision/deep", _deep_model)),
]
