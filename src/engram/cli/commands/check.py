"""Report the errors and warnings in the memories. Exits 1 if there is an error.

examples:
  engram check --staged
  engram check --against main --format github
"""

from argparse import ArgumentParser, Namespace

from engram.base.text import counted, one_line
from engram.cli.options import add_json, add_ref
from engram.cli.output import complain, open_engram, print_json, say
from engram.memory.findings import Finding


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--staged", action="store_true", help="read what is being committed")
    add_ref(source)
    parser.add_argument("--against", metavar="REV", help="also find ids that collide with REV's")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    style = parser.add_mutually_exclusive_group()
    add_json(style)
    style.add_argument("--format", choices=["text", "github"], help="github prints annotations")


def run(options: Namespace) -> int:
    findings = open_engram().check(staged=options.staged, ref=options.ref, against=options.against)
    errors = sum(finding.level == "error" for finding in findings)
    if options.json:
        print_json([finding.to_json() for finding in findings])
    elif not findings:
        say("engram: no problems")
    else:
        for finding in findings:
            if options.format == "github":
                say(_github_annotation(finding))
            else:
                say(one_line(str(finding)), "red" if finding.level == "error" else "yellow")
        complain([f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"])
    complain(filter(None, [findings.notice]))
    return 1 if errors or (options.strict and findings) else 0


def _github_annotation(finding: Finding) -> str:
    """Format a finding as the workflow command that makes GitHub Actions annotate its line."""

    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(char):02X}" if char in special else char for char in text)

    path, message = escaped(finding.file_path, "%\r\n:,"), escaped(finding.message, "%\r\n")
    return f"::{finding.level} file={path},line={finding.line or 1},title={finding.code}::{message}"
