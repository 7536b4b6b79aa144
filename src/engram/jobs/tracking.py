"""Warnings about git settings that keep memories out of commits or off the disk."""

from engram.cache.worktree import may_be_sparse
from engram.git.layout import MEMORIES, Repo
from engram.git.plumbing import Git
from engram.memory.stored import Memory


def tracking_warnings(repo: Repo) -> list[str]:
    """Return warnings if git ignores the memories folder, or a sparse checkout leaves any out."""
    warnings = sparse_warnings(repo)
    if Git(repo).ignores(f"{MEMORIES}/20000101000000_memory.md"):
        warnings.append(f"git ignores {MEMORIES}/, so no new memory gets committed; un-ignore it")
    return warnings


def privacy_warnings(repo: Repo, path: str, replaced: list[Memory]) -> list[str]:
    """Return warnings if git ignores the new memory at `path`, or only those that it replaces."""
    ignored = Git(repo).ignored_files([path, *(old.file_path for old in replaced)])
    if path in ignored:
        return [
            "git ignores this file, so your team will not get it, and its effects are yours alone"
        ]
    return [
        f"it supersedes {old.id_and_title}, which git ignores; your team will get only the new file"
        for old in replaced
        if old.file_path in ignored
    ]


def sparse_warnings(repo: Repo) -> list[str]:
    """Return a warning if a sparse checkout leaves memory files off the disk."""
    if may_be_sparse(repo) and Git(repo).tracked(MEMORIES, only_off_disk=True):
        return [
            "this sparse checkout leaves memories off the disk, so they are read from git's index;"
            " to edit or add one, run `git sparse-checkout add .agents`"
        ]
    return []
