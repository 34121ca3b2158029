"""The 21 classifiers and 3,665 rows of Ignatiev, Izza, Stuckey and Marques-Silva (AAAI 2022), known as XReason.

They are read from ../shared/public/xreason.zip, which has an XGBoost text dump and a CSV file for each table. As in the
paper, every feature ranges over all numbers, and none is missing.
"""

import csv
import io
import json
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import protocol

ARCHIVE = protocol.SHARED / "public" / "xreason.zip"
TABLES = [
    *("ann-thyroid", "appendicitis", "biodegradation", "divorce", "ecoli", "glass2", "ionosphere", "pendigits"),
    *("promoters", "segmentation", "shuttle", "sonar", "spambase", "texture", "threeOf9", "twonorm", "vowel", "wdbc"),
    *("wine-recognition", "wpbc", "zoo"),
]
ROUNDS = 50  # each adds a tree per class, or one tree if there are two classes


class Table(NamedTuple):
    """A model and its rows. The published figures are the paper's, per row, for one minimal explanation by MaxSAT."""

    path: Path  # of the model, in version 1 of treeproof's format
    features: dict  # the domain
    rows: list[dict]
    published_sizes: list[int]
    published_seconds: list[float]


def load(name):
    """The table of this name. Its model is converted once, which takes a release that imports dumps, and then kept."""
    if not ARCHIVE.is_file():
        print("skipped: XReason's models are not in ../shared/public/xreason.zip; see docs/performance.md")
        sys.exit(0)
    with zipfile.ZipFile(ARCHIVE) as archive:
        dump = archive.read(f"{name}.dump.txt").decode()
        records = csv.DictReader(io.StringIO(archive.read(f"{name}.csv").decode()))
    rows = [{column: float(text) for column, text in record.items()} for record in records]
    sizes = [int(row.pop("published_size")) for row in rows]
    seconds = [row.pop("published_seconds") for row in rows]
    path = protocol.MODELS / "xreason" / f"{name}.json"
    if not path.exists():
        convert(dump, list(rows[0]), path)
    return Table(path, {"*": {"missing": False}}, rows, sizes, seconds)


def convert(dump, columns, path):
    """Save a dump as a model of all the table's columns, each of them any float32, with no base to add."""
    from auditor import load_model

    path.parent.mkdir(parents=True, exist_ok=True)
    dump_path = path.with_suffix(".dump.txt")
    dump_path.write_text(dump)
    outputs = dump.count("booster[") // ROUNDS
    if outputs == 1:
        model = load_model(dump_path, base=0.5, objective="binary:logistic")
    else:
        model = load_model(dump_path, base=[0] * outputs, objective="multi:softprob")
    # The importer knows only the columns that the trees read, and takes those with whole thresholds to be integers.
    features = [{"name": column, "type": "numeric", "precision": "float32"} for column in columns]
    path.write_text(json.dumps(json.loads(model.canonical) | {"version": 1, "features": features}))
