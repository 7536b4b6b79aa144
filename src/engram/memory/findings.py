"""A problem with a memory file, as data."""

from __future__ import annotations

from engram.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")
else:
    T = object

LEFT_OUT = ("duplicate-id", "invalid")
ERRORS = (*LEFT_OUT, "cycle", "secret")
UNREAD = ("misnamed", "unread")
"""The warnings about a file that no answer draws on."""


class Finding(Record):
    code: str
    file_path: str
    line: int | None
    message: str

    @classmethod
    def about(cls, file_path: str, code: str, line: int, message: str) -> Finding:
        """Line 0 is none. A file's name may hold a secret too."""
        from engram.memory.secrets import mask_secrets

        (file_path, _), (message, _) = mask_secrets(file_path), mask_secrets(message)
        return cls(code=code, file_path=file_path, line=line or None, message=message)

    @property
    def level(self) -> str:
        return "error" if self.code in ERRORS else "warning"

    def to_json(self) -> dict[str, object]:
        return {"code": self.code, "level": self.level, **super().to_json()}

    def __str__(self) -> str:
        place = f"{self.file_path}:{self.line}" if self.line else self.file_path
        return f"{place}: {self.level}: {self.message} [{self.code}]"


class Answer:
    """What every result of the API carries, beside what was asked for."""

    problems: list[Finding] = []  # noqa: RUF012 - only ever replaced
    """The errors in the memory files that it was drawn from."""
    notice: str | None = None
    """What it had to go without, if anything: a file, its embedder, the history."""


class Results(list[T], Answer):
    """A list that is an answer."""


def errors_among(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.code in ERRORS]


def describe_unread(findings: list[Finding]) -> str | None:
    unread = [finding for finding in findings if finding.code in UNREAD]
    if not unread:
        return None
    others = f" (and {len(unread) - 1} more; see `engram check`)" * (len(unread) > 1)
    return f"this answer goes without {unread[0].file_path}{others}: {unread[0].message}"


def summarize(findings: list[Finding], most: int = 10) -> list[str]:
    """A bounded list of lines, for output in which the problems are not the main matter."""
    # One duplicate's message names the other files, so theirs would only repeat it.
    distinct: dict[object, Finding] = {}
    for at, finding in enumerate(findings):
        is_duplicate = finding.code == "duplicate-id"
        distinct.setdefault(finding.file_path.partition("_")[0] if is_duplicate else at, finding)
    lines = [str(finding) for finding in list(distinct.values())[:most]]
    if len(distinct) > most:
        lines.append(f"and {len(distinct) - most} more problems; `engram check` lists them all")
    return lines
