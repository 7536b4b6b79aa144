"""The secrets that a commit adds, as opposed to those that it inherits from a parent.

Refusing a commit or a push for an inherited secret would protect nothing, and would stop people
from merging a branch on which someone else has leaked one.
"""

from __future__ import annotations

import os

from engram.base.system import to_text
from engram.cache.snapshots import texts_of
from engram.git.layout import MEMORIES, Repo
from engram.git.objects import TreeEntry
from engram.git.plumbing import Git
from engram.memory.findings import Finding
from engram.memory.names import could_be_same_memory
from engram.memory.secrets import lines_with_secrets, mask_file

_LARGEST_SCANNED = 32 * 1024 * 1024


def secrets_added(git: Git, written: dict[TreeEntry, str]) -> tuple[list[Finding], bool]:
    """Return an error for each secret that some commits add, and whether every file was readable.

    `written` maps each version of a memory file to the commit that wrote it. A version is passed
    over if all its secrets were already in that commit's parents.
    """
    remedy = (
        "rewrite that commit, since a later one that removes it leaves it in the history;"
        " or revoke the secret, and push with --no-verify"
    )
    findings, all_were_read = [], True
    for file, content in zip(written, texts_of(git, [*written], _LARGEST_SCANNED), strict=True):
        if not isinstance(content, bytes):
            all_were_read = False
            continue
        commit, kinds = written[file], mask_file(content)[1]
        if kinds and not _inherits_its_secrets(git, file, content, git.parents(commit)):
            for line, kind in kinds.items():
                message = f"this looks like a secret ({kind}), in commit {commit[:12]}; {remedy}"
                findings.append(Finding.about(os.fsdecode(file.path), "secret", line, message))
    return findings, all_were_read


def without_inherited_secrets(repo: Repo, findings: list[Finding]) -> list[Finding]:
    """Return a check's findings, less those about staged files whose secrets are all committed.

    A secret counts as committed if HEAD, or a commit that is being merged, has it.
    """
    leaking = {finding.file_path for finding in findings if finding.code == "secret"}
    if not leaking:
        return findings
    git = Git(repo, offline=True)
    parents = git.parents_of_next_commit()
    files = [file for file in git.staged(MEMORIES) if to_text(file.path) in leaking]
    inherited = {
        to_text(file.path)
        for file, content in zip(files, texts_of(git, files, _LARGEST_SCANNED), strict=True)
        if isinstance(content, bytes) and _inherits_its_secrets(git, file, content, parents)
    }
    return [
        finding
        for finding in findings
        if finding.code != "secret" or finding.file_path not in inherited
    ]


def _inherits_its_secrets(git: Git, file: TreeEntry, content: bytes, parents: list[str]) -> bool:
    """Tell whether every line of a memory file that holds a secret is in a parent commit too."""
    parent_versions = [
        entry
        for parent in parents
        for entry in git.tree(parent, MEMORIES)
        if entry.is_regular and could_be_same_memory(to_text(entry.path), to_text(file.path))
    ]
    added = lines_with_secrets(content)
    for text in texts_of(git, parent_versions, _LARGEST_SCANNED):
        if isinstance(text, bytes):
            added -= lines_with_secrets(text)
    return not added
