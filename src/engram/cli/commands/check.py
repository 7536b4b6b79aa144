"""Report faults in the decisions, and code that they forbid.

Exits 1 if there is an error.

examples:
  engram check --staged
  engram check --against main --format github
  engram check --existing
"""

from argparse import ArgumentParser, Namespace

from engram.base.text import counted, one_line
from engram.cli.options import add_json, add_ref
from engram.cli.output import complain, open_engram, print_json, say
from engram.memory.findings import Finding

_WAYS_FORWARD = "change the forbidden code, or supersede the decision on this branch"


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--staged", action="store_true", help="read what is being committed")
    add_ref(source)
    parser.add_argument(
        "--against", metavar="REV", help="also judge what this branch adds, and its merge with REV"
    )
    parser.add_argument(
        "--existing",
        action="store_true",
        help="also list every line that breaks a rule, as a warning",
    )
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    style = parser.add_mutually_exclusive_group()
    add_json(style)
    style.add_argument(
        "--format",
        choices=["text", "github", "gitlab"],
        help="github prints annotations, and gitlab a code quality report",
    )


def run(options: Namespace) -> int:
    findings = open_engram().check(
        staged=options.staged, ref=options.ref, against=options.against, existing=options.existing
    )
    errors = sum(finding.level == "error" for finding in findings)
    if options.json:
        print_json([finding.to_json() for finding in findings])
    elif options.format == "gitlab":
        print_json(_code_quality_report(findings))
        complain(map(str, findings))  # The report goes to a file, and this to the job's log.
    elif not findings:
        say("engram: no problems")
    else:
        for finding in findings:
            if options.format == "github":
                say(_github_annotation(finding))
            else:
                say(one_line(str(finding)), "red" if finding.level == "error" else "yellow")
        complain([f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"])
    if not options.json and any(finding.code == "forbidden" for finding in findings):
        from engram.enforcement.report import HOW_TO_WAIVE  # Most checks find no such code.

        complain([_WAYS_FORWARD, HOW_TO_WAIVE])
    complain(filter(None, [findings.notice]))
    return 1 if errors or (options.strict and findings) else 0


def _code_quality_report(findings: list[Finding]) -> list[dict[str, object]]:
    """Return the findings in the format of GitLab's code quality report."""
    from hashlib import sha256  # Other formats should not pay for this import.

    report: list[dict[str, object]] = []
    seen: dict[str, int] = {}
    for finding in findings:
        # GitLab tells new findings from old ones by the fingerprint, so it holds no line number.
        identity = ascii((finding.code, finding.file_path, finding.message))
        seen[identity] = seen.get(identity, 0) + 1
        report.append(
            {
                "description": finding.message,
                "check_name": f"engram/{finding.code}",
                "fingerprint": sha256(f"{identity}{seen[identity]}".encode()).hexdigest(),
                "severity": "major" if finding.level == "error" else "minor",
                "location": {"path": finding.file_path, "lines": {"begin": finding.line or 1}},
            }
        )
    return report


def _github_annotation(finding: Finding) -> str:
    """Format a finding as the workflow command that makes GitHub Actions annotate its line."""

    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(char):02X}" if char in special else char for char in text)

    path, message = escaped(finding.file_path, "%\r\n:,"), escaped(finding.message, "%\r\n")
    return f"::{finding.level} file={path},line={finding.line or 1},title={finding.code}::{message}"
