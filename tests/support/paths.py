"""The checkout, and the public tables and trap models, which live beside it and not in it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "cases"
LOAN = CASES / "loan" / "loan.json"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public test files in ../shared are absent")
