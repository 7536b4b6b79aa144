"""What engram asks of git about a repository. Only commands are used, so every format works."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from engram.base.errors import EngramError
from engram.git.contents import Contents, read_change
from engram.git.log import commits_in, log_arguments
from engram.git.objects import Change, Commit, Setting
from engram.git.runner import GitError, GitTimeoutError, as_lines

_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk")
# Git compares each added file with each deleted one. Past this, it goes by content ids and names.
_MOST_FILES_COMPARED_FOR_RENAMES = 300


class Git(Contents):
    """For one job: a revision keeps the meaning that it first had."""

    @cached_property
    def _resolved(self) -> dict[str, str | None]:
        return {}

    def config(self, name: str) -> str | None:
        return self._ask("config", name)

    def settings(self, pattern: str) -> dict[str, str]:
        found = self._ask("config", "-z", "--get-regexp", pattern) or ""
        return dict(entry.partition("\n")[::2] for entry in found.split("\0")[:-1])

    def configure(self, name: str, value: str) -> None:
        self._run("config", "--local", "--replace-all", name, value)

    def remove_section(self, name: str) -> None:
        self._run("config", "--local", "--remove-section", name)

    def configured_hooks(self, event: str) -> list[str]:
        """The names of those in the config that this git would run."""
        return [
            line
            for line in (self._ask("hook", "list", event) or "").split("\n")
            if "\t" not in line
        ]

    def path_setting(self, name: str) -> Setting | None:
        found = self._ask("config", "--show-scope", "--type=path", name)
        return None if found is None else Setting(*found.split("\t", 1))

    def program(self, kind: str) -> str | None:
        """The line of sh that git would run as its EDITOR or PAGER."""
        return self._ask("var", f"GIT_{kind}")

    def accepts_owner(self) -> bool:
        return self._ask("rev-parse", "--git-dir") is not None

    def ignores(self, path: str) -> bool:
        return bool(self._ask("check-ignore", "--no-index", path))

    def find_commit(self, revision: str) -> str | None:
        if revision.startswith(("-", "^")) or "\0" in revision:
            return None
        if revision not in self._resolved:
            found = self._ask("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")
            self._resolved[revision] = found
        return self._resolved[revision]

    def find_commits(self, ids: Collection[str]) -> dict[str, str]:
        """The commit behind each of these ids, where this clone has one."""
        asked = as_lines(f"{each}^{{commit}}" for each in ids)
        found = self._line("cat-file", "--batch-check=%(objectname)", stdin=asked).split("\n")
        return {each: commit for each, commit in zip(ids, found, strict=False) if " " not in commit}

    def refs_on(self, url: str) -> dict[str, str]:
        """Ask a remote for the id in each of its refs. The result is empty if it can't be asked."""
        # A `url.*.insteadOf` setting could send the question to a mirror, which may hold more.
        if self._ask("ls-remote", "--get-url", "--", url) != url:
            return {}
        lines = (self._ask("ls-remote", "--", url) or "").splitlines()
        return {ref: tip for tip, _, ref in (line.partition("\t") for line in lines)}

    def tracked_branches(self) -> set[str]:
        """Return the name that each remote-tracking branch has on its remote."""
        names = self._line("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")
        return {f"refs/heads/{name}" for name in names.splitlines()}

    def fetch_objects(self, url: str, refs: list[str]) -> None:
        """Try to download the commits in a remote's refs, without changing any ref here."""
        options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        with suppress(GitError):
            self._run(
                "fetch", "-q", *options, "--refmap=", "--stdin", "--", url, stdin=as_lines(refs)
            )

    def parents(self, commit: str) -> list[str]:
        return self._line("rev-parse", f"{commit}^@").split()

    def parents_of_next_commit(self) -> list[str]:
        """Return HEAD, and the commits that are being merged into it."""
        # Until a merge stops for a conflict, git names them only in its hooks' environment.
        names = [
            name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")
        ]
        with suppress(OSError), open(os.path.join(self.repo.git_dir, "MERGE_HEAD"), "rb") as file:
            names += file.read().decode(errors="replace").split()
        return list(self.find_commits(["HEAD", *names]).values())

    def commit(self, revision: str) -> str:
        """The commit's id, which unlike the user's text is safe to pass to any git command."""
        if commit := self.find_commit(revision):
            return commit
        self._run("rev-parse", "--git-dir")  # Fails if the fault is the repository's.
        if revision == "HEAD":
            raise EngramError("this branch has no commit yet; make one first")
        raise EngramError(
            f"unknown revision {revision!r}; check its spelling, or `git fetch` it first"
        )

    def merge_base(self, one: str, other: str) -> str:
        if base := self._ask("merge-base", self.commit(one), self.commit(other)):
            self._resolved[base] = base
            return base
        remedy = (
            "this clone is shallow, so run `git fetch --unshallow` (in CI, set fetch-depth: 0)"
            if self.is_shallow()
            else "name two revisions that share history"
        )
        raise EngramError(f"{one} and {other} have no merge base; {remedy}")

    def branch_point(self) -> str | None:
        """Where HEAD left the default branch, if that can be told."""
        base = self.default_branch()
        return base and self._ask("merge-base", self.commit(base), "HEAD")

    def default_branch(self) -> str | None:
        found = next(filter(self.find_commit, _DEFAULT_BRANCHES), None)
        if found is None and (configured := self.config("init.defaultBranch")):
            return configured if self.find_commit(configured) else None
        return found

    def branch(self) -> str | None:
        """The checked-out branch, or None on a detached HEAD."""
        with open(os.path.join(self.repo.git_dir, "HEAD"), "rb") as file:
            head = file.read().decode(errors="replace").strip()
        if head.endswith("/.invalid"):  # With reftable the file is a placeholder.
            return self._ask("symbolic-ref", "--quiet", "--short", "HEAD")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    def uncommitted(self, *pathspecs: str) -> list[str]:
        """Paths that are staged, edited, deleted or untracked."""
        options = ("--porcelain", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in self._paths("status", *options, "--", *pathspecs)]

    def changed_paths(self, start: str | None, head: str | None) -> list[str]:
        """What differs from the commit `start`. With no `head`, uncommitted work counts too."""
        paths = self.uncommitted() if head is None else []
        if start:
            options = ("-r", "--name-only", "--no-renames")
            paths += self._paths("diff-tree", *options, start, self.commit(head or "HEAD"))
        return paths

    def committed_since(self, seconds: float) -> list[str]:
        """Return the paths that HEAD's own commits have changed since that time."""
        options = (
            f"--since=@{int(seconds)} +0000",
            "--first-parent",
            "--no-merges",
            "--no-renames",
        )
        output = self._run("log", *log_arguments([*options, "HEAD"]))
        return [change.path for commit in commits_in(output) for change in commit.changes]

    def deleted_since(self, commits: list[str]) -> dict[str, set[str]]:
        """Return, for each commit, the files that it has and HEAD does not."""
        deleted: dict[str, set[str]] = {commit: set() for commit in commits}
        if not commits:
            return deleted
        # Git takes the second id of a line for the parent, so those files show as added.
        pairs = as_lines(f"{commit} {self.commit('HEAD')}" for commit in commits)
        options = ("--stdin", "-z", "-r", "--raw", "--no-renames", "--diff-filter=A")
        fields, commit = iter(self._line("diff-tree", *options, stdin=pairs).split("\0")), ""
        for field in fields:
            if field.startswith(":"):
                deleted[commit].add(read_change(field, fields).path)
            else:
                commit = field
        return deleted

    def staged_changes(self, *, renames: bool = False) -> list[Change]:
        options = ("--cached", "--raw", "--no-abbrev", "-M" if renames else "--no-renames")
        fields = iter(self._paths("diff-index", *options, "HEAD", "--"))
        return [read_change(about, fields) for about in fields]

    def files_holding(self, text: str) -> list[str]:
        # With `submodule.recurse` set, git would refuse `--untracked`.
        options = ("-z", "-lIF", "--untracked", "--no-recurse-submodules", "--no-textconv")
        found = self._ask("grep", *options, "--no-color", "-e", text)
        return (found or "").split("\0")[:-1]

    def files(self, *folders: str) -> list[str]:
        """Those that are tracked, or could be: all of them, or the ones in these folders."""
        inside = (f":(literal){folder}" for folder in folders if all(folders))
        return self._paths("ls-files", "--cached", "--others", "--exclude-standard", "--", *inside)

    def ancestors(self, most: int) -> list[str]:
        """Return the ids of HEAD and of the newest commits before it. An unborn HEAD has none."""
        options = (f"--max-count={most}", "--ignore-missing")
        return self._line("rev-list", *options, "HEAD", "--").split()

    def read_commits(self, ids: list[str], *, only_exact_renames: bool) -> list[Commit]:
        """Read these commits in order with their renames, or as many as the deadline allows."""
        renames = "-M100%" if only_exact_renames else "-M"
        options = ("--no-walk=unsorted", renames, f"-l{_MOST_FILES_COMPARED_FOR_RENAMES}", *ids)
        try:
            return commits_in(self._run("log", *log_arguments(options)))
        except GitTimeoutError as timeout:
            # The last may have been cut short. A lone one was printed before git got stuck.
            commits = commits_in(timeout.output)
            return commits[:-1] or commits

    def is_shallow(self) -> bool:
        return self._line("rev-parse", "--is-shallow-repository") == "true"
