"""--report: a page drawn from what was verified."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import quote

from auditor.report import page
from auditor.verifying.wording import Restated


def fresh_page(report: Restated, out: Path, conclusion: str, evidence: Path | None) -> bytes:
    """Its links lead into the folder `evidence`. For an archive, they work beside the unpacked files."""
    home = f"{quote(Path(os.path.relpath(evidence, out.parent)).as_posix())}/" if evidence else ""
    return "".join(page.render(report, conclusion, home)).encode()
