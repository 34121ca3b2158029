"""Turns a file's bytes into text. Unless the user names the encoding, charset-normalizer does."""

from __future__ import annotations

import io
from typing import NamedTuple

from charset_normalizer import from_bytes

from auditor.errors import InputError
from auditor.tables.raw import check_bytes

_WINDOWS = "cp1252"
_SUPPORTED = ["utf_8", "utf_16", _WINDOWS]
_BLOCK = 2**20  # bytes


class Decoded(NamedTuple):
    text: io.TextIOWrapper  # reading it raises a UnicodeError, if the user named the wrong encoding
    doubt: str = ""  # about the encoding, for the user


def decode(file: io.BufferedReader, encoding: str | None) -> Decoded:
    if encoding is None:
        return _recognised(_content(file))
    try:
        return Decoded(io.TextIOWrapper(file, encoding, newline=""))
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {encoding!r}; common ones are utf-8, cp1252 and utf-16") from None


def _recognised(content: bytes) -> Decoded:
    # The library would judge samples by how much they look like prose, and so take some valid UTF-8 for Windows-1252.
    # With empty samples, it goes only by the byte-order mark and by what decodes to the last byte, UTF-8 first.
    match = from_bytes(content, steps=1, chunk_size=0, cp_isolation=_SUPPORTED, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(
            "the file is not Parquet, xlsx, or text in UTF-8, UTF-16 or Windows-1252; save it as CSV in UTF-8 or, if "
            "it is text, set `encoding`"
        )
    text = io.TextIOWrapper(io.BytesIO(content), match.encoding, newline="")
    if match.encoding == _WINDOWS:  # nearly any bytes decode as that
        return Decoded(text, "read the file as Windows-1252, since it is not UTF-8; if it is neither, set `encoding`")
    return Decoded(text)


def _content(file: io.BufferedReader) -> bytes:
    content = io.BytesIO()
    while block := file.read(_BLOCK):
        content.write(block)
        check_bytes(content.tell())  # a pipe has no size to check beforehand
    return content.getvalue()
