"""Kernels run whether or not their code can be cached, and no cache is read that another user could have written."""

import importlib
import itertools
import os
import runpy
import sys

import pytest
from numba import config

from qdl import compiling

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the place of the user's cache is that of Linux")

SOURCE = "from qdl.compiling import compiled\n@compiled()\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Nobody, not even root, can make a folder where a file lies."""
    (tmp_path / "install").mkdir()
    (tmp_path / "install/__pycache__").touch()
    (tmp_path / "install/kernels.py").write_text(SOURCE)
    monkeypatch.setattr(compiling, "_uncached", [])
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "install"


def cache_of(install):
    return runpy.run_path(str(install / "kernels.py"))["twice"].stats.cache_path


def test_a_kernel_runs_with_nowhere_to_write_and_the_advice_works(install, tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    assert runpy.run_path(str(install / "kernels.py"))["twice"](21) == 42
    assert "NUMBA_CACHE_DIR" in compiling.how_often()
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "chosen"))
    assert cache_of(install).startswith(str(tmp_path / "chosen"))


def test_a_writable_install_holds_its_own_cache(install):
    (install / "__pycache__").unlink()
    assert cache_of(install) == str(install / "__pycache__")
    assert "happens once" in compiling.how_often()


@pytest.mark.parametrize(("mode", "used"), [(0o700, True), (0o755, True), (0o1777, True), (0o777, False)])
def test_a_home_is_used_only_if_others_cannot_replace_its_cache(install, tmp_path, mode, used):
    (tmp_path / "home").mkdir()
    (tmp_path / "home").chmod(mode)
    assert (cache_of(install) is not None) == used


def test_a_cache_that_others_can_add_to_is_not_used(install):
    os.chmod(cache_of(install), 0o1777)
    assert cache_of(install) is None


@pytest.mark.parametrize(("owner", "group"), [(12345, 0), (0, 12345)])
def test_a_cache_that_another_user_or_group_prepared_is_not_used(install, tmp_path, owner, group):
    if os.geteuid() != 0:
        pytest.skip("only root can give a folder away")
    (tmp_path / "home/.cache").mkdir(parents=True)
    (tmp_path / "home/.cache").chmod(0o775)
    os.chown(tmp_path / "home/.cache", owner, group)
    assert cache_of(install) is None


# A kernel whose code lies in other files of its package.

PACKAGE = {
    "__init__.py": "",
    "entry.py": "from kept import (\n    inner,\n)\nfrom qdl.compiling import compiled\n"
    "@compiled()\ndef scaled(x):\n    return inner.FACTOR * x\n",
    "inner.py": "from kept.numbers import FACTOR\n",
    "numbers.py": "FACTOR = 2\n",
    "words.py": "",
}


@pytest.fixture
def after_installing(tmp_path, monkeypatch):
    """Installs the package afresh, with some files changed. Gives the kernel's result, and whether it was cached."""
    if config.DISABLE_JIT:
        pytest.skip("nothing is compiled")
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "kept").mkdir()
    times = itertools.count(10**9, 1000)

    def install(**changed):
        for name, text in PACKAGE.items():
            file = tmp_path / "kept" / name
            file.write_text(changed.get(file.stem, text))
            os.utime(file, (next(times), next(times)))
        compiling._imported_by.cache_clear()
        kernel = importlib.import_module("kept.entry").scaled
        outcome = kernel(10), bool(kernel.stats.cache_hits)
        for name in [name for name in sys.modules if name.partition(".")[0] == "kept"]:
            del sys.modules[name]
        return outcome

    return install


def test_the_cache_outlasts_a_reinstall_and_a_change_that_no_kernel_can_see(after_installing):
    assert after_installing() == (20, False)
    assert after_installing() == (20, True)
    assert after_installing(words="GREETING = 'hello'\n") == (20, True)


def test_a_change_to_a_file_that_is_imported_indirectly_replaces_the_cached_code(after_installing, tmp_path):
    assert after_installing() == (20, False)
    assert after_installing(numbers="FACTOR = 3\n") == (30, False)
    assert len(list(tmp_path.glob("cache/*/*.nbc"))) == 1
