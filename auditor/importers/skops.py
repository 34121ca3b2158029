"""Opening a skops archive: within limits, and with no types but the few that tree models need."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import sklearn

from auditor.errors import InputError
from auditor.importers.decoding import MOST_BYTES, read_json
from auditor.importers.releases import Release, dotted, parse_release

# An archive may unpack to this many bytes, and beyond them to this many times its own size.
_FREE_BYTES = 2**24
MOST_EXPANSION = 200
_TRUSTED = {
    "functools.partial",
    "numpy.dtype",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.tree._tree.Tree",
    "sklearn.utils.validation.check_array",
}


def open_archive(data: bytes) -> Any:
    import skops.io

    try:
        _check_size(data)
        with warnings.catch_warnings(action="ignore"):
            needed = skops.io.get_untrusted_types(data=data)
            if strange := sorted(set(needed) - _TRUSTED):
                raise InputError(
                    f"the archive holds {', '.join(strange[:5])}, which treeproof does not load from a file; "
                    "in Python, give the fitted object to `load_model`"
                )
            return skops.io.loads(data, trusted=needed)
    except InputError:
        raise
    except Exception as error:  # skops passes on whatever zipfile, zlib, numpy or a constructor raises
        cause = str(error).partition("\n")[0][:120]
        saved = saved_release(data)
        installed = parse_release(sklearn.__version__)
        if saved and installed and saved[:2] != installed[:2]:
            raise InputError(
                f"scikit-learn {dotted(saved)} saved this archive, and the installed {dotted(installed)} cannot open "
                f"it ({cause}); run treeproof beside the release that saved it, or fit the model again"
            ) from None
        raise InputError(f"the skops archive is cut off or damaged ({cause}); save it again") from None


def saved_release(data: bytes) -> Release | None:
    """The newest release of scikit-learn that an estimator in the archive names, without loading any."""
    try:
        _check_size(data)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            schema = read_json(archive.read("schema.json"))
        versions = [node["_sklearn_version"] for node in _nodes(schema) if "_sklearn_version" in node]
        named = [parse_release(version["content"]) for version in versions]
    except Exception:  # the archive is damaged, which opening it reports
        return None
    return max(filter(None, named), default=None)


def member_count(data: bytes) -> int:
    """How many files the archive holds. The time that skops takes to open it grows with them."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return len(archive.namelist())


def _check_size(data: bytes) -> None:
    """Refuse an archive that unpacks to too much. Its stated sizes can be trusted, as zipfile never yields more."""
    limit = min(MOST_BYTES, _FREE_BYTES + MOST_EXPANSION * len(data))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "schema.json" not in archive.namelist():
            raise InputError("this zip file is not a skops archive; unpack it and name the model inside")
        size = archive.getinfo("schema.json").file_size
        if size <= limit:
            schema = read_json(archive.read("schema.json"))
            size += sum(archive.getinfo(name).file_size for name in _members(schema))
        if size > limit:
            raise InputError(f"the archive unpacks to {size:,} bytes, and its limit is {limit:,}")


def _members(schema: Any) -> Iterator[str]:
    """The name of a member for each mention of it, since skops unpacks it again for each."""
    return (node["file"] for node in _nodes(schema) if isinstance(node.get("file"), str))


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
    """Every JSON object in the value, at any depth."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _nodes(child)
