"""Writing a file so that a kill or a full disk leaves the old one, or none, and never half of the new."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from auditor.errors import InputError


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    if os.path.isdir(path):
        raise InputError(f"{path}: this is a folder; name a file")
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.writelines(pieces)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
