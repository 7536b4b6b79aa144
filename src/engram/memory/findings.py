"""Findings (errors and warnings about memory files), and the API results that carry them."""

from __future__ import annotations

from engram.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")
else:
    T = object

LEFT_OUT = ("duplicate-id", "invalid")
"""The codes of the errors that keep a file out of the store."""
ERRORS = (*LEFT_OUT, "cycle", "secret", "absent-record", "forbidden", "too-many-terms")
"""The codes of the findings that are errors. Every other finding is a warning."""
UNREAD = ("misnamed", "unread", "bad-record", "bad-source", "old-copies")
"""The codes of the warnings that a file was not read, so that no answer includes it."""
ABOUT_LINKED_RECORDS = ("absent-record", "unclear-link", "old-copies", "stray-copy")
"""The codes of the findings that come from looking at all the records together."""


class Finding(Record):
    """An error or a warning about one file. `code` names its kind."""

    code: str
    file_path: str
    line: int | None
    message: str

    @classmethod
    def about(cls, file_path: str, code: str, line: int, message: str) -> Finding:
        """Build an error or warning about a memory file, masking secrets in its message and path.

        A `line` of 0 means that it is about no particular line.
        """
        # The import is late because every hook loads this module, and most runs find nothing.
        from engram.memory.secrets import mask_secrets

        (file_path, _), (message, _) = mask_secrets(file_path), mask_secrets(message)
        return cls(code=code, file_path=file_path, line=line or None, message=message)

    @property
    def level(self) -> str:
        """Return "error" or "warning": how serious this kind of fault in a memory file is."""
        return "error" if self.code in ERRORS else "warning"

    def to_json(self) -> dict[str, object]:
        return {"code": self.code, "level": self.level, **super().to_json()}

    def __str__(self) -> str:
        place = f"{self.file_path}:{self.line}" if self.line else self.file_path
        return f"{place}: {self.level}: {self.message} [{self.code}]"


class Answer:
    """The base of every API result, which adds the problems and the notice that go with it."""

    problems: list[Finding] = []  # noqa: RUF012 - only ever replaced
    """The errors in the memory files that the result was drawn from."""
    notice: str | None = None
    """A message about anything that the result lacks, such as a file, the embedder or history."""


class Results(list[T], Answer):
    """A list returned by the API, which also has `problems` and `notice`."""


def errors_among(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.code in ERRORS]


def describe_unread(findings: list[Finding]) -> str | None:
    """Return a notice that a result omits memory files that were not read, or None if all were."""
    unread = [finding for finding in findings if finding.code in UNREAD]
    if not unread:
        return None
    others = f" (and {len(unread) - 1} more; see `engram check`)" if len(unread) > 1 else ""
    first = unread[0]
    if first.code == "old-copies":
        return f"{first.message}{others}"
    missing = (
        f"some records in {first.file_path}" if first.code == "bad-source" else first.file_path
    )
    return f"this answer goes without {missing}{others}: {first.message}"


def summarize(findings: list[Finding], most: int = 10) -> list[str]:
    """Return a line for each of up to `most` errors or warnings, then one that counts any others.

    This is for commands whose output is mainly about something else.
    """
    # The message about one file with a duplicate id names its twins, so one for each id is enough.
    distinct: dict[object, Finding] = {}
    for index, finding in enumerate(findings):
        is_duplicate = finding.code == "duplicate-id"
        distinct.setdefault(finding.file_path.partition("_")[0] if is_duplicate else index, finding)
    lines = [str(finding) for finding in list(distinct.values())[:most]]
    if len(distinct) > most:
        lines.append(f"and {len(distinct) - most} more problems; `engram check` lists them all")
    return lines
