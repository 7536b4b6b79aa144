"""Judge a repository's latest commits by rules from its own records, and print every refusal.

Each rule was written by a model from the record that it names. The refusals are to be read, since
only a reader can tell a false alarm.
"""

import argparse

from engram import MemoryFile
from engram.enforcement.changes import Changes
from engram.enforcement.judge import Judge
from engram.enforcement.report import describe_line
from engram.enforcement.rulebook import Rulebook
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.memory.rules import Rule

TYPESCRIPT = ["*.{ts,tsx}"]
RULES = {
    "kamp-us/phoenix": {
        "ADR-1": {"paths": TYPESCRIPT, "forbid": ["export default"]},
        "ADR-21": {"paths": ["apps/**"], "forbid": ["react-relay", "gqlFetch"]},
        "ADR-39": {"paths": ["apps/web/worker/**"], "forbid": ["AsyncLocalStorage"]},
        "ADR-41": {"paths": TYPESCRIPT, "forbid": ["as any", "as unknown as"]},
        "ADR-82": {"paths": ["apps/web/**"], "forbid": ["node:sqlite", "makeSqliteTestDb"]},
    },
    "rjmurillo/ai-agents": {
        "ADR-6": {"paths": ["*.py"], "forbid": ["yaml.load(", "yaml.unsafe_load("]},
        "ADR-14": {"forbid_files": ["/.agents/HANDOFF.md"]},
        "ADR-17": {"forbid_files": [".serena/memories/**/skill-*.md"]},
        "ADR-42": {"forbid_files": ["*.{ps1,psm1}"]},
        "ADR-55": {"paths": [".github/workflows/**"], "forbid": ["runs-on: ubuntu-latest"]},
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RULES)
    parser.add_argument("clone", metavar="DIR")
    parser.add_argument("--commits", type=int, default=500)
    parser.add_argument("--skip", type=int, default=0, help="leave out this many latest commits")
    options = parser.parse_args()
    git = Git(Repo.discover(options.clone))
    rules = [
        Rule.of(MemoryFile(number, label, **fields), label)
        for number, (label, fields) in enumerate(RULES[options.name].items())
    ]
    limits = (f"--max-count={options.commits}", f"--skip={options.skip}")
    commits = git.runner.text("rev-list", "--first-parent", *limits, "HEAD").split()
    refused = 0
    for commit in commits:
        changes = Changes.since(git, f"{commit}^", commit)
        violations = Judge(git.repo, Rulebook(rules, [])).verdict_on(changes).violations
        refused += bool(violations)
        for violation in violations:
            print(commit[:9], violation.rule.shown_id, describe_line(violation))
    print(f"{refused} of {len(commits)} commits were refused")


if __name__ == "__main__":
    main()
