"""Git settings under which memories would go missing without a word."""

from engram.repo.git import Git
from engram.repo.layout import MEMORIES, Repo


def tracking_warnings(repo: Repo) -> list[str]:
    git, warnings = Git(repo), []
    if git.ask("check-ignore", "--no-index", f"{MEMORIES}/20000101000000_memory.md"):
        warnings.append(f"git ignores {MEMORIES}/, so no new memory gets committed; un-ignore it")
    if git.is_sparse_without(MEMORIES):
        warnings.append(
            "this sparse checkout hides the memories; `git sparse-checkout add .agents`"
        )
    return warnings
