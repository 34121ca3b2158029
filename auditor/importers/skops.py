"""Opening a skops archive: within limits, and with no types but the few that tree models need."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from auditor.errors import InputError
from auditor.importers.decoding import MOST_BYTES, read_json

MOST_EXPANSION = 200  # times the archive's size, beyond the first 16 MB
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
        raise InputError(f"the skops archive is cut off or damaged ({error!s:.120}); save it again") from None


def _check_size(data: bytes) -> None:
    """zipfile never yields more than a member's stated size."""
    limit = min(MOST_BYTES, 2**24 + MOST_EXPANSION * len(data))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "schema.json" not in archive.namelist():
            raise InputError("this zip file is not a skops archive; unpack it and name the model inside")
        size = archive.getinfo("schema.json").file_size
        if size <= limit:
            size += sum(archive.getinfo(name).file_size for name in _members(read_json(archive.read("schema.json"))))
        if size > limit:
            raise InputError(f"the archive unpacks to {size:,} bytes, and its limit is {limit:,}")


def _members(node: Any) -> Iterator[str]:
    """Each mention of a member, since skops unpacks it again for each."""
    if isinstance(node, dict) and isinstance(node.get("file"), str):
        yield node["file"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _members(child)
