"""Git settings under which work on the memories goes other than one would think."""

from engram.repo.git import Git
from engram.repo.layout import MEMORIES, Repo
from engram.sources.worktree import may_be_sparse


def tracking_warnings(repo: Repo) -> list[str]:
    warnings = sparse_warnings(repo)
    if Git(repo).ask("check-ignore", "--no-index", f"{MEMORIES}/20000101000000_memory.md"):
        warnings.append(f"git ignores {MEMORIES}/, so no new memory gets committed; un-ignore it")
    return warnings


def sparse_warnings(repo: Repo) -> list[str]:
    if may_be_sparse(repo) and Git(repo).left_off_disk(MEMORIES):
        return [
            "this sparse checkout leaves memories off the disk, so they are read from git's index;"
            " to edit or add one, run `git sparse-checkout add .agents`"
        ]
    return []
