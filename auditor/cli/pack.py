"""audit pack."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditor.cli.cases import show_unwrapped
from auditor.cli.options import PATH
from auditor.errors import InputError

if TYPE_CHECKING:
    from auditor.evidence.signature import Key

PASSWORD = "TREEPROOF_KEY_PASSWORD"
_INVALID = 4  # the exit status


@click.command(short_help="Make one archive of the evidence, and sign it.")
@click.argument("folder", type=PATH)
@click.option("-o", "--out", type=PATH, metavar="FILE", help="The archive to write; by default FOLDER.zip.")
@click.option("--sign", "key", type=PATH, metavar="KEY", help="Sign with this private key: Ed25519, ECDSA or RSA PEM.")
def pack(folder: Path, out: Path | None, key: Path | None) -> int:
    """Verify the output FOLDER of a run, and make one reproducible ZIP archive of it.

    The password of an encrypted key is read from TREEPROOF_KEY_PASSWORD, or else asked for.
    Valid evidence is packed whatever its verdict, with status 0. Invalid evidence is not, and gives status 4.
    """
    from auditor.evidence import archive, signature
    from auditor.verifying.verify import verify

    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder; name the output folder of `audit run`")
    out = _archive_path(folder, out)
    signer = None
    if key:
        signer = signature.private_key(key, lambda: _password(key))
    bundle = archive.bundle_in(folder)
    if bundle is None:
        return _refuse("INVALID: the folder has no manifest.json")
    verified = verify(folder)
    verdict = verified.messages[-1]
    if verified.status == "invalid":
        return _refuse(verdict)
    envelope = signature.sign(bundle, signer) if signer else None
    archive.write_archive(bundle, out, envelope)
    _show_packed(out, verdict, signer)
    return 0


def _archive_path(folder: Path, out: Path | None) -> Path:
    if out is None:
        nameless = folder.name in ("", "..")
        out = Path(f"{folder.resolve() if nameless else folder}.zip")
    if out.suffix.lower() != ".zip":
        raise InputError(f"{out}: the archive is a ZIP file; give it a name that ends in .zip")
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out}: the archive cannot lie in the folder that it holds; name another place with -o")
    return out


def _refuse(fault: str) -> int:
    click.echo(fault, err=True)
    click.echo("Nothing was packed.", err=True)
    return _INVALID


def _show_packed(out: Path, verdict: str, signer: Key | None) -> None:
    from auditor.evidence.manifest import sha256_of

    signed = "no"
    command = f"audit verify {shlex.quote(str(out))}"
    if signer:
        signed = f"by the key with SHA-256 {signer.fingerprint}"
        command += " --key PUBLIC_KEY"
    show_unwrapped("Wrote", f"{out}, SHA-256 {sha256_of(out)}")
    show_unwrapped("Verified", verdict)
    show_unwrapped("Signed", signed)
    show_unwrapped("Evidence", f"re-check it with: {command}")


def _password(key: Path) -> str:
    if password := os.environ.get(PASSWORD):
        return password
    if not sys.stdin.isatty():
        raise InputError(f"{key}: the key is encrypted; put its password in the environment variable {PASSWORD}")
    return str(click.prompt("Password of the key", hide_input=True, err=True))
