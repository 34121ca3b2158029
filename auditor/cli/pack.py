"""audit pack."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path

import click

from auditor.cli import options
from auditor.cli.options import PATH
from auditor.errors import InputError

PASSWORD = "TREEPROOF_KEY_PASSWORD"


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
    from auditor.evidence.manifest import sha256_of
    from auditor.report.terminal import field
    from auditor.verifying.verify import verify

    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder; name the output folder of `audit run`")
    out = out or Path(f"{folder if folder.name not in ('', '..') else folder.resolve()}.zip")
    if out.suffix.lower() != ".zip":
        raise InputError(f"{out}: the archive is a ZIP file; give it a name that ends in .zip")
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out}: the archive cannot lie in the folder that it holds; name another place with -o")
    signer = key and signature.private_key(key, lambda: _password(key))
    found = verify(folder) if (bundle := archive.bundle_in(folder)) else None
    if not bundle or not found or found.status == "invalid":
        click.echo(found.messages[-1] if found else "INVALID: the folder has no manifest.json", err=True)
        click.echo("Nothing was packed.", err=True)
        return 4
    archive.write_archive(bundle, out, signature.sign(bundle, signer) if signer else None)
    lines = {
        "Wrote": f"{out}, SHA-256 {sha256_of(out)}",
        "Verified": found.messages[-1],
        "Signed": f"by the key with SHA-256 {signer.fingerprint}" if signer else "no",
        "Evidence": f"re-check it with: audit verify {shlex.quote(str(out))}{' --key PUBLIC_KEY' * bool(signer)}",
    }
    options.show(line for label, text in lines.items() for line in field(label, text, width=10**6))
    return 0


def _password(key: Path) -> str:
    if password := os.environ.get(PASSWORD):
        return password
    if not sys.stdin.isatty():
        raise InputError(f"{key}: the key is encrypted; put its password in the environment variable {PASSWORD}")
    return str(click.prompt("Password of the key", hide_input=True, err=True))
