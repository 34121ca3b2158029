"""audit pack, and audit verify on archives and signatures. Keys come from openssl, which also checks our signatures."""

import base64
import hashlib
import json
import os
import random
import re
import resource
import shutil
import stat
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from auditor import run_case, verify
from tests.support.bundles import judged
from tests.support.cases import HEAD, audit, contents, loan_case, reseal
from tests.support.paths import CASES

KEYS = {
    "ed25519": "genpkey -algorithm ed25519",
    "p256": "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256",
    "p256 with parameters": "ecparam -genkey -name prime256v1",
    "p384": "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384",
    "rsa": "genpkey -algorithm RSA",
    "traditional rsa": "genrsa -traditional",
}
SIGNATURE = "evidence.dsse.json"
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X"


def openssl(command, folder):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on the PATH")
    return subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True).stdout


def keys(folder, recipe=KEYS["ed25519"], name="key"):
    openssl(f"{recipe} -out {name}.pem", folder)
    openssl(f"pkey -in {name}.pem -passin pass:sesame -pubout -out {name}.pub", folder)
    return folder / f"{name}.pem", folder / f"{name}.pub"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run_case(CASES / "loan" / "case.yaml", tmp_path_factory.mktemp("run") / "out", jobs=1).folder


@pytest.fixture
def bundle(original, tmp_path):
    return shutil.copytree(original, tmp_path / "evidence")


def packed(capsys, bundle, *more):
    status, _, error = audit(capsys, "pack", bundle, *more)
    assert status == 0, error
    return bundle.with_suffix(".zip")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def refusal(path, **given):
    found = verify(path, **given)
    assert found.exit_status == 4
    return found.messages[-1]


def test_an_archive_holds_the_bundle_and_verifies_like_it(bundle, capsys):
    archive = packed(capsys, bundle)
    model = CASES / "loan" / "loan.json"
    assert members(archive) == {f"evidence/{name}": data for name, data in contents(bundle).items()}
    assert verify(archive, model=model, z3=True) == verify(bundle, model=model, z3=True)
    assert verify(archive).status == "proven"


def test_the_bytes_depend_on_the_content_alone(bundle, tmp_path, capsys):
    private, _ = keys(tmp_path)
    other = shutil.copytree(bundle, tmp_path / "другой")
    for path in other.rglob("*.json"):
        os.utime(path, (10**9, 10**9))
        path.chmod(0o600)
    for more in ((), ("--sign", private)):
        assert packed(capsys, bundle, *more).read_bytes() == packed(capsys, other, *more).read_bytes()


def test_a_failed_audit_is_packed_and_still_fails(tmp_path, capsys):
    case = loan_case(tmp_path, HEAD + "checks:\n  - {name: low, bound: {at_most: 0}}\n")
    private, public = keys(tmp_path)
    archive = packed(capsys, run_case(case, jobs=1).folder, "--sign", private)
    assert audit(capsys, "verify", archive, "--key", public)[0] == 1


@pytest.mark.parametrize("victim", ["manifest.json", "certificates/*/row-0.json"])
def test_invalid_evidence_is_not_packed(bundle, capsys, victim):
    next(bundle.glob(victim)).unlink()
    status, _, error = audit(capsys, "pack", bundle)
    assert (status, "INVALID" in error, bundle.with_suffix(".zip").exists()) == (4, True, False)


@pytest.mark.parametrize(("out", "cause"), [("evidence/a.zip", "cannot lie in"), ("a.tar.gz", "ends in .zip")])
def test_a_bad_place_for_the_archive_is_refused(bundle, capsys, out, cause):
    status, _, error = audit(capsys, "pack", bundle, "-o", bundle.parent / out)
    assert status == 2 and cause in error


@pytest.mark.parametrize("base", [".", "evidence"])
def test_a_folder_zipped_by_another_tool_verifies(bundle, tmp_path_factory, base):
    root = bundle if base == "." else bundle.parent
    assert verify(shutil.make_archive(tmp_path_factory.mktemp("zip") / "a", "zip", root, base)).status == "proven"


def littered(folder):
    """Browse the folder on macOS and on Windows, and copy it by way of a memory stick."""
    for path in list(folder.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE)
    for each in (folder, *filter(Path.is_dir, list(folder.rglob("*")))):
        for name in (".DS_Store", "._.DS_Store", "Thumbs.db", "desktop.ini", "Desktop.ini"):
            (each / name).write_bytes(b"\0\0\0\1Bud1")
    return folder


def test_a_desktops_litter_changes_nothing(original, bundle, capsys):
    clean = packed(capsys, bundle).read_bytes()
    littered(bundle)
    assert verify(bundle, verbose=True) == verify(original, verbose=True)
    assert judged(bundle) == judged(original)
    assert packed(capsys, bundle).read_bytes() == clean
    assert contents(run_case(CASES / "loan" / "case.yaml", bundle, jobs=1).folder) == contents(original)


@pytest.mark.parametrize("wrapper", ["", "from the team/"])
def test_an_archive_that_a_mac_zipped_again_verifies_and_so_does_its_folder(bundle, tmp_path, capsys, wrapper):
    private, public = keys(tmp_path)
    archive = packed(capsys, bundle, "--sign", private)
    expected = verify(archive, key=public)
    files = {wrapper + name: data for name, data in members(archive).items()}
    files |= {f"{wrapper}{folder}.DS_Store": b"Bud1" for folder in ("", "evidence/")}
    forks = {str(Path("__MACOSX", name).with_name(f"._{Path(name).name}")): APPLE_DOUBLE for name in files}
    assert verify(rewritten(archive, files | {"__MACOSX/": b""} | forks), key=public) == expected
    shutil.unpack_archive(archive, tmp_path / "opened")
    assert verify(littered(tmp_path / "opened") / wrapper, key=public) == expected


def test_litter_beside_loose_certificates_is_not_taken_for_one(bundle, tmp_path):
    loose = shutil.copytree(next(bundle.glob("certificates/1-*")), tmp_path / "loose")
    shutil.copy(bundle / "model.json", loose)
    expected = verify(loose)
    assert expected.status == "proven" and verify(littered(loose)) == expected


def test_only_a_plain_file_is_litter(bundle):
    (bundle / ".DS_Store").symlink_to("report.html")
    assert "is a link" in refusal(bundle)
    (bundle / ".DS_Store").unlink()
    for folder in ("._pages", "__MACOSX"):
        (bundle / folder).mkdir()
        page = shutil.copy(bundle / "report.html", bundle / folder)
        assert "not in the manifest" in refusal(bundle)
        os.remove(page)
    (bundle / "report.json").rename(bundle / "._report.json")
    assert "report.json is absent" in refusal(bundle)


@pytest.mark.parametrize("hint", [{}, {"keyid": ""}, {"keyid": None}, {"keyid": "SHA256:kPm7", "cert": "..."}])
def test_a_signature_needs_no_keyid(bundle, tmp_path, capsys, hint):
    private, public = keys(tmp_path)
    keys(tmp_path, name="colleague")
    _, stranger = keys(tmp_path, name="stranger")
    envelope = json.loads(members(packed(capsys, bundle, "--sign", private))[SIGNATURE])
    payload = base64.b64decode(envelope["payload"])
    (tmp_path / "pae").write_bytes(b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload))
    made = [openssl(f"pkeyutl -sign -inkey {name}.pem -rawin -in pae", tmp_path) for name in ("colleague", "key")]
    envelope["signatures"] = [hint | {"sig": base64.urlsafe_b64encode(each).decode()} for each in made]

    def signed_with(**changes):
        (tmp_path / SIGNATURE).write_text(json.dumps(envelope | changes))
        return bundle

    assert verify(signed_with(), key=public).status == "proven"
    assert "not signed by this key" in refusal(signed_with(), key=stranger)
    assert "has changed" in refusal(signed_with(payload=base64.b64encode(payload + b" ").decode()), key=public)
    assert "more than 100" in refusal(signed_with(signatures=envelope["signatures"] * 51), key=public)


@pytest.mark.parametrize("kind", KEYS)
def test_openssl_keys_sign_and_openssl_accepts_the_signature(bundle, tmp_path, capsys, kind):
    private, public = keys(tmp_path, KEYS[kind])
    archive = packed(capsys, bundle, "--sign", private)
    status, said, _ = audit(capsys, "verify", archive, "--key", public)
    assert status == 0 and hashlib.sha256(openssl("pkey -pubin -in key.pub -outform DER", tmp_path)).hexdigest() in said
    envelope = json.loads(members(archive)[SIGNATURE])
    payload = base64.b64decode(envelope["payload"])
    (tmp_path / "pae").write_bytes(b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload))
    (tmp_path / "sig").write_bytes(base64.b64decode(envelope["signatures"][0]["sig"]))
    how = {"ed25519": "", "p384": "-digest sha384"}.get(kind, "-digest sha256")
    if "rsa" in kind:
        how += " -pkeyopt rsa_padding_mode:pss"
    assert b"Success" in openssl(f"pkeyutl -verify -pubin -inkey key.pub -rawin -in pae -sigfile sig {how}", tmp_path)
    statement = json.loads(payload)
    files = (CASES / "loan" / "loan.json", bundle / "model.json", bundle / "manifest.json")
    digests = [subject["digest"] for subject in statement["subject"]] + [statement["predicate"]["manifest"]]
    assert digests == [{"sha256": hashlib.sha256(path.read_bytes()).hexdigest()} for path in files]
    assert statement["predicate"]["status"] == "proven"


@pytest.mark.parametrize("recipe", [KEYS["ed25519"] + " -aes256 -pass", KEYS["traditional rsa"] + " -aes256 -passout"])
def test_an_encrypted_key_takes_its_password_from_the_environment(bundle, tmp_path, capsys, monkeypatch, recipe):
    private, public = keys(tmp_path, f"{recipe} pass:sesame")
    for password, cause in (("", "TREEPROOF_KEY_PASSWORD"), ("barley", "does not decrypt")):
        monkeypatch.setenv("TREEPROOF_KEY_PASSWORD", password)
        status, _, error = audit(capsys, "pack", bundle, "--sign", private)
        assert status == 2 and cause in error
    monkeypatch.setenv("TREEPROOF_KEY_PASSWORD", "sesame")
    assert verify(packed(capsys, bundle, "--sign", private), key=public).status == "proven"


def test_unfit_keys_are_bad_input(bundle, tmp_path, capsys):
    private, public = keys(tmp_path)
    for command, option, key, cause in [
        ("pack", "--sign", public, "not a private key"),
        ("pack", "--sign", tmp_path / "absent", "cannot read the key"),
        ("pack", "--sign", keys(tmp_path, "genpkey -algorithm ed448", "a")[0], "not supported"),
        ("pack", "--sign", keys(tmp_path, "genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:1024", "b")[0], "too weak"),
        ("verify", "--key", private, "not a public key"),
    ]:
        status, _, error = audit(capsys, command, bundle, option, key)
        assert status == 2 and cause in error


def test_an_absent_foreign_or_unchecked_signature_is_named(bundle, tmp_path, capsys):
    private, public = keys(tmp_path)
    _, stranger = keys(tmp_path, name="other")
    for unsigned in (packed(capsys, bundle), bundle, next(bundle.glob("certificates/*/row-0.json"))):
        assert refusal(unsigned, key=public).endswith("is not signed")
    archive = packed(capsys, bundle, "--sign", private)
    assert "not signed by this key" in refusal(archive, key=stranger)
    assert any("present but was not checked" in message for message in verify(archive).messages)
    shutil.unpack_archive(archive, tmp_path / "opened")
    assert [verify(tmp_path / path, key=public).status for path in ("opened", "opened/evidence")] == ["proven"] * 2


def test_a_change_after_signing_is_found(bundle, tmp_path, capsys):
    private, public = keys(tmp_path)
    archive = packed(capsys, bundle, "--sign", private)
    signed = members(archive)
    assert "has changed" in refusal(rewritten(archive, signed | {"evidence/summary.txt": b"fine"}), key=public)
    (bundle / "checker.py").write_text("fine")
    reseal(bundle)
    forged = signed | {f"evidence/{name}": data for name, data in contents(bundle).items()}
    assert verify(rewritten(archive, forged)).status == "proven"
    assert "for other evidence" in refusal(archive, key=public)
    envelope = json.loads(signed[SIGNATURE])
    statement = json.loads(base64.b64decode(envelope["payload"]))
    statement["predicate"]["manifest"]["sha256"] = hashlib.sha256(forged["evidence/manifest.json"]).hexdigest()
    envelope["payload"] = base64.b64encode(json.dumps(statement).encode()).decode()
    assert "has changed" in refusal(rewritten(archive, forged | {SIGNATURE: json.dumps(envelope)}), key=public)
    for junk in ("", "[]", "{}", json.dumps(envelope | {"signatures": []}), json.dumps(envelope | {"payload": 1})):
        assert "sign" in refusal(rewritten(archive, signed | {SIGNATURE: junk}), key=public)


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        *(
            (name, {}, "not a plain path")
            for name in ("../x", "evidence/../../x", "{tmp}/x", "C:/x", "..\\x", "evidence//x", "a/" * 50 + "x", "x\n")
        ),
        ("evidence/link", {"external_attr": (stat.S_IFLNK | 0o777) << 16}, "is a link"),
        ("evidence/report.json", {}, "appears twice"),
        ("evidence/REPORT.json", {}, "appears twice"),
        ("evidence/x", {"compress_type": zipfile.ZIP_BZIP2}, "another method"),
        ("evidence/report.json/x", {}, "damaged"),
        ("evidence/extra.txt", {}, "not in the manifest"),
        ("beside.html", {}, "nothing else"),
        ("__MACOSX/evidence/report.html", {}, "nothing else"),
        ("../.DS_Store", {}, "not a plain path"),
        ("evidence/._x/report.html", {}, "not a plain path"),
        ("evidence/._..\\..\\x", {}, "not a plain path"),
        ("evidence/.DS_Store", {"external_attr": (stat.S_IFLNK | 0o777) << 16}, "is a link"),
    ],
)
def test_unsound_members_are_refused(bundle, tmp_path, capsys, name, settings, cause):
    path = packed(capsys, bundle)
    member = zipfile.ZipInfo(name.format(tmp=tmp_path))
    for key, value in settings.items():
        setattr(member, key, value)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(member, "model.json")
    assert cause in refusal(path)
    assert not (tmp_path / "x").exists()


def test_a_damaged_archive_is_invalid_or_unharmed(bundle, capsys):
    path = packed(capsys, bundle)
    dice = random.Random(0)
    whole = path.read_bytes()
    expected = verify(path)
    for cut in (0, 1, 100, len(whole) - 1):
        path.write_bytes(whole[:cut])
        assert "damaged" in refusal(path)
    for _ in range(60):
        data = bytearray(whole)
        data[-dice.randrange(1, 2500)] ^= 1 << dice.randrange(8)
        path.write_bytes(data)
        found = verify(path)
        assert found == expected or found.status == "invalid"


def index_only(path, count, size, extra=0):
    """An archive that is all index: `count` members that each claim `size` bytes."""
    entry = struct.pack("<4s6H3L5H2L", b"PK\1\2", 20, 20, 0, 8, 0, 33, 0, 0, size, 1, extra, 0, 0, 0, 0, 0)
    index = (entry + b"x" + bytes(extra)) * count
    path.write_bytes(index + struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, len(index), 0, 0))


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((500_001, 0), "500,000 members"),
        ((20, 2**31), "32 GiB"),
        ((1, 2**30), "200 times"),
        ((1600, 0, 65_000), "96 MiB"),
    ],
)
def test_an_archive_past_a_limit_is_refused_under_a_cap(tmp_path, shape, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    index_only(tmp_path / "a.zip", *shape)
    command = [sys.executable, "-m", "auditor", "verify", tmp_path / "a.zip"]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    (tmp_path / "a.zip").unlink()
    assert (done.returncode, cause in done.stdout) == (4, True)


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_the_ci_snippets_run_and_sign(tmp_path, service):
    github, gitlab = map(yaml.safe_load, re.findall("```yaml(.*?)```", (CASES.parent / "docs/ci.md").read_text(), re.S))
    private, public = keys(tmp_path)
    loan_case(tmp_path)
    if service == "github":
        steps = [step["run"] for step in github["jobs"]["audit"]["steps"] if "run" in step]
        key = private.read_text()
    else:
        steps = gitlab["audit"]["script"]
        key = str(private)
    settings = {"SIGNING_KEY": key, "CI_COMMIT_TAG": "v1", "GITHUB_STEP_SUMMARY": "shown.md"}
    settings["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    script = "\n".join(step for step in steps if not step.startswith("pip install"))
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | settings, check=True)
    assert verify(tmp_path / "evidence.zip", key=public).status == "proven"
