"""What a check of the operator's installation found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    name: str
    # warning: Jobcard works, but less well. skipped: an earlier failure stands in the way.
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    remedy: str | None = None


def ok(name: str, detail: str) -> Finding:
    return Finding(name, "ok", detail)


def warning(name: str, detail: str, remedy: str) -> Finding:
    return Finding(name, "warning", detail, remedy)


def failed(name: str, detail: str, remedy: str) -> Finding:
    return Finding(name, "failed", detail, remedy)


def skipped(*names: str, needs: str) -> list[Finding]:
    return [Finding(name, "skipped", f"It needs {needs}.") for name in names]
