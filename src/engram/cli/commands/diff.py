"""Show what a branch does to the decisions, from its merge base.

examples:
  engram diff
  engram diff main HEAD --markdown
"""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, report_problems, say
from engram.jobs.diff_report import as_markdown, as_text

_STYLES = {"added": "green", "removed": "red", "changed": "yellow", "touched": "cyan"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", nargs="?", metavar="BASE", help="default: the default branch")
    parser.add_argument("head", nargs="?", metavar="HEAD", help="default: the working tree")
    style = parser.add_mutually_exclusive_group()
    add_json(style)
    style.add_argument("--markdown", action="store_true", help="print a pull request comment")


def run(options: Namespace) -> None:
    engram = open_engram()
    base, head = options.base, options.head
    if base and ".." in base and not head:
        # As in git, `A..B` or `A...B` names both sides, and an empty side means HEAD.
        base, head = (side or "HEAD" for side in base.replace("...", "..").split("..", 1))
    diff = engram.diff(base, head)
    if options.json:
        print_json(diff.to_json())
    elif options.markdown:
        say(as_markdown(diff, _files_url()))
    else:
        for line in as_text(diff).split("\n"):
            say(line, _STYLES.get(line.partition(" ")[0].rstrip(","), ""))
    report_problems(engram)


def _files_url() -> str:
    """Return the web address of this commit's files in GitHub or GitLab CI, or "" elsewhere.

    Links need this prefix, because a relative link in a job summary or a comment leads nowhere.
    """
    for template in (
        "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/blob/{GITHUB_SHA}/",
        "{CI_PROJECT_URL}/-/blob/{CI_COMMIT_SHA}/",
    ):
        with suppress(KeyError):
            return template.format_map(os.environ)
    return ""
