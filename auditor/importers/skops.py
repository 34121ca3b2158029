"""Reading a skops archive as data. Nothing that it names is imported or called, so any release may have saved it.

An archive is a zip file. Its schema.json is a tree of nodes, each with the `__loader__` that says how it is laid out,
and its other members hold arrays and bytes.
"""

from __future__ import annotations

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.decoding import MOST_BYTES, read_json
from auditor.importers.fields import REMEDY
from auditor.importers.releases import Release, parse_release
from auditor.importers.sklearn_records import Name, Record

SCHEMA = "schema.json"
# An archive may unpack to this many bytes, and beyond them to this many times its own size.
_FREE_BYTES = 2**24
MOST_EXPANSION = 200
_PROTOCOLS = (0, 1, 2)
_TYPES: tuple[type, ...] = (bool, int, float, str, object, *np.sctypeDict.values())
_PLAIN_TYPES = {Name(cls.__module__, cls.__name__): cls for cls in _TYPES}
_PLAIN_TYPES[Name("numpy", "bool_")] = np.bool_  # its name before numpy 2
# What zipfile, its decompressors and numpy raise on bytes that they cannot read.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, TokenError)

Node = dict[str, Any]


class Archive(NamedTuple):
    saved: Any  # the object that was dumped
    records: list[Record]  # all that it holds, at any depth


def read_archive(data: bytes) -> Archive:
    with opened(data) as (members, schema):
        if schema.get("protocol") not in _PROTOCOLS:
            raise InputError(f"the archive has skops's protocol {schema.get('protocol')!s:.20}; {REMEDY}")
        reader = _Reader(members)
        return Archive(reader.value(schema), reader.records)


@contextmanager
def opened(data: bytes) -> Iterator[tuple[zipfile.ZipFile, Node]]:
    """The archive's members and its schema, once it is seen not to unpack to too much.

    The sizes that it states can be trusted, as zipfile never yields more.
    """
    limit = min(MOST_BYTES, _FREE_BYTES + MOST_EXPANSION * len(data))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as members:
            if SCHEMA not in members.namelist():
                raise InputError("this zip file is not a skops archive; unpack it and name the model inside")
            size = members.getinfo(SCHEMA).file_size
            if size <= limit:
                schema = read_json(members.read(SCHEMA))
                size += sum(members.getinfo(name).file_size for name in mentioned(schema))
            if size > limit:
                raise InputError(f"the archive unpacks to {size:,} bytes, and its limit is {limit:,}")
            yield members, schema
    except InputError:
        raise
    except (*_DAMAGE, AttributeError, KeyError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"the skops archive is cut off or damaged ({cause}); save it again") from None


def saved_release(data: bytes) -> Release | None:
    """The newest release of scikit-learn that an estimator in the archive names."""
    with opened(data) as (_, schema):
        versions = [each["_sklearn_version"] for each in json_objects(schema) if "_sklearn_version" in each]
        return max(filter(None, (parse_release(version["content"]) for version in versions)), default=None)


def member_count(data: bytes) -> int:
    """How many files the archive holds. The time that skops takes to open it grows with them."""
    with zipfile.ZipFile(io.BytesIO(data)) as members:
        return len(members.namelist())


def json_objects(value: Any) -> Iterator[dict[str, Any]]:
    """Every JSON object in the value, at any depth. The caller may change one before its children are visited."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def mentioned(schema: Any) -> Iterator[str]:
    """The name of a member for each mention of it, since it is unpacked again for each."""
    return (each["file"] for each in json_objects(schema) if isinstance(each.get("file"), str))


class _Reader:
    """An object is written out in full wherever it is mentioned, so the `__id__` of a node is not needed."""

    def __init__(self, members: zipfile.ZipFile) -> None:
        self.members = members
        self.records: list[Record] = []

    def value(self, node: Node) -> Any:
        name = Name(str(node["__module__"]), str(node["__class__"]))
        content: Any = node.get("content")
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(content)
            case "ListNode" | "SetNode":
                return [self.value(item) for item in content]
            case "TupleNode":
                return tuple(self.value(item) for item in content)
            case "DictNode":
                return self.mapping(node)
            case "DefaultDictNode":
                return self.value(content["main"])
            case "SliceNode":
                return slice(content["start"], content["stop"], content["step"])
            case "BytesNode" | "BytearrayNode":
                return self.members.read(node["file"])
            case "NdArrayNode":
                array = self.array(node)
                return array if name.name == "ndarray" else array[()]  # a scalar is saved as an array
            case "MaskedArrayNode":
                return self.value(content["data"])
            case "DTypeNode":
                return self.value(content).dtype
            case "FunctionNode" if content:  # in protocol 0
                return Name(str(content["module_path"]), str(content["function"]))
            case "FunctionNode" | "TypeNode":
                return _PLAIN_TYPES.get(name, name)
            case "PartialNode":
                func, args, keywords = (self.value(content[key]) for key in ("func", "args", "kwds"))
                return self.record(Name("functools", "partial"), {"func": func, "args": args, "keywords": keywords})
            case "ObjectNode" | "TreeNode":
                return self.saved_object(name, self.value(content) if content else None)
            case "MethodNode":  # its node has the name of the method's owner
                return self.record(Name("builtins", "method"), {})
        # Random generators, sparse matrices and the like. No prediction reads them, and reading this one would fail.
        return self.record(name, {})

    def saved_object(self, name: Name, state: Any) -> Any:
        attributes = state if isinstance(state, dict) else {}
        if name.name == "_RemainderColsList":  # a list that warns when it is read
            return attributes["data"]
        return self.record(name, attributes)

    def record(self, name: Name, attributes: dict[str, Any]) -> Record:
        self.records.append(Record(name, attributes))
        return self.records[-1]

    def mapping(self, node: Node) -> dict[Any, Any]:
        """JSON's keys are text, so their types are listed apart."""
        types = self.value(node["key_types"])
        return {_key(text, cls): self.value(item) for cls, (text, item) in zip(types, node["content"].items())}

    def array(self, node: Node) -> Array:
        if node["type"] == "numpy":
            return _read_npy(self.members.read(node["file"]))
        shape = self.value(node["shape"])
        if not shape:  # skops cannot read one of these back either
            return np.empty((), object)
        items = [self.value(item) for item in node["content"]]
        for _ in shape[1:]:
            items = [item for row in items for item in row]
        if len(items) != math.prod(shape):
            raise ValueError("an array does not have the shape that it says")
        return np.fromiter(items, object, len(items)).reshape(shape)


def _read_npy(data: bytes) -> Array:
    """numpy makes room for the shape that the header states, so that is first held to the size of the file."""
    saved = io.BytesIO(data)
    is_first_version = npy.read_magic(saved) == (1, 0)
    shape, _, dtype = npy.read_array_header_1_0(saved) if is_first_version else npy.read_array_header_2_0(saved)
    if math.prod(max(size, 1) for size in shape) > MOST_BYTES or math.prod(shape) * dtype.itemsize > len(data):
        raise ValueError("an array is shorter than it says")
    saved.seek(0)
    return np.asarray(npy.read_array(saved, allow_pickle=False))


def _key(text: str, cls: Any) -> Any:
    is_number = isinstance(cls, type) and issubclass(cls, int | float | np.number | np.bool_)
    return json.loads(text) if is_number else text
