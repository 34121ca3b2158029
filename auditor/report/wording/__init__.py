"""What people read about each kind of check. Its file is named like its question's, and ends `WORDING = <class>`."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from auditor.questions.question import AnyQuestion
from auditor.report.wording.base import ModelWording, RowWording

AnyWording = ModelWording[Any, Any] | RowWording[Any, Any, Any]


def wording_of(question: AnyQuestion) -> AnyWording:
    wording: AnyWording = import_module(f"auditor.report.wording.{question.kind}").WORDING(question)
    return wording
