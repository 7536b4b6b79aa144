"""What engram asks of git about a repository. Only commands are used, so every format works."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import compress

from engram.base.errors import EngramError
from engram.base.system import to_bytes, to_text
from engram.git.layout import Repo, attribute_files, list_folder
from engram.git.log import commits_in, log_arguments, read_change
from engram.git.objects import UNMERGED, Commit, FileChange, Setting, TreeEntry
from engram.git.runner import GitError, GitTimeoutError, as_lines

_EMPTY = ("e69de29bb2d1", "473a0f4c3be8")  # How the id of the empty blob begins.
_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk")
# Git compares each added file with each deleted one. Past this, it goes by content ids and names.
_MOST_FILES_COMPARED_FOR_RENAMES = 300


class Git:
    """Make one for each job, since a revision keeps the meaning that it first had."""

    def __init__(self, repo: Repo, *, offline: bool = False, deadline: float | None = None) -> None:
        """`offline` and `deadline` are as for a `Runner`."""
        self.repo, self.runner = repo, repo.runner(offline=offline, deadline=deadline)
        self._resolved: dict[str, str | None] = {}

    def config(self, name: str) -> str | None:
        return self.runner.ask("config", name)

    def settings(self, pattern: str) -> dict[str, str]:
        found = self.runner.ask("config", "-z", "--get-regexp", pattern) or ""
        return dict(entry.partition("\n")[::2] for entry in found.split("\0")[:-1])

    def configure(self, name: str, value: str) -> None:
        self.runner.run("config", "--local", "--replace-all", name, value)

    def remove_section(self, name: str) -> None:
        self.runner.run("config", "--local", "--remove-section", name)

    def configured_hooks(self, event: str) -> list[str]:
        """The names of those in the config that this git would run."""
        return [
            line
            for line in (self.runner.ask("hook", "list", event) or "").split("\n")
            if "\t" not in line
        ]

    def path_setting(self, name: str) -> Setting | None:
        found = self.runner.ask("config", "--show-scope", "--type=path", name)
        return None if found is None else Setting(*found.split("\t", 1))

    def program(self, kind: str) -> str | None:
        """The line of sh that git would run as its EDITOR or PAGER."""
        return self.runner.ask("var", f"GIT_{kind}")

    def ignores(self, path: str) -> bool:
        return bool(self.runner.ask("check-ignore", "--no-index", path))

    def find_commit(self, revision: str) -> str | None:
        if revision.startswith(("-", "^")) or "\0" in revision:
            return None
        if revision not in self._resolved:
            found = self.runner.ask("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")
            self._resolved[revision] = found
        return self._resolved[revision]

    def find_commits(self, ids: Collection[str]) -> dict[str, str]:
        """The commit behind each of these ids, where this clone has one."""
        asked = as_lines(f"{each}^{{commit}}" for each in ids)
        found = self.runner.line("cat-file", "--batch-check=%(objectname)", stdin=asked).split("\n")
        return {each: commit for each, commit in zip(ids, found, strict=False) if " " not in commit}

    def refs_on(self, url: str) -> dict[str, str]:
        """Ask a remote for the id in each of its refs. The result is empty if it can't be asked."""
        # A `url.*.insteadOf` setting could send the question to a mirror, which may hold more.
        if self.runner.ask("ls-remote", "--get-url", "--", url) != url:
            return {}
        lines = (self.runner.ask("ls-remote", "--", url) or "").splitlines()
        return {ref: tip for tip, _, ref in (line.partition("\t") for line in lines)}

    def tracked_branches(self) -> set[str]:
        """Return the name that each remote-tracking branch has on its remote."""
        names = self.runner.line("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")
        return {f"refs/heads/{name}" for name in names.splitlines()}

    def fetch_objects(self, url: str, refs: list[str]) -> None:
        """Try to download the commits in a remote's refs, without changing any ref here."""
        options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        with suppress(GitError):
            self.runner.run(
                "fetch", "-q", *options, "--refmap=", "--stdin", "--", url, stdin=as_lines(refs)
            )

    def parents(self, commit: str) -> list[str]:
        return self.runner.line("rev-parse", f"{commit}^@").split()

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
        self.runner.run("rev-parse", "--git-dir")  # Fails if the fault is the repository's.
        if revision == "HEAD":
            raise EngramError("this branch has no commit yet; make one first")
        raise EngramError(
            f"unknown revision {revision!r}; check its spelling, or `git fetch` it first"
        )

    def merge_base(self, one: str, other: str) -> str:
        if base := self.runner.ask("merge-base", self.commit(one), self.commit(other)):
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
        return base and self.runner.ask("merge-base", self.commit(base), "HEAD")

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
            return self.runner.ask("symbolic-ref", "--quiet", "--short", "HEAD")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    def uncommitted(self, *pathspecs: str) -> list[str]:
        """Paths that are staged, edited, deleted or untracked."""
        options = ("--porcelain", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in self.runner.paths("status", *options, "--", *pathspecs)]

    def changed_paths(self, start: str | None, head: str | None) -> list[str]:
        """What differs from the commit `start`. With no `head`, uncommitted work counts too."""
        paths = self.uncommitted() if head is None else []
        if start:
            options = ("-r", "--name-only", "--no-renames")
            paths += self.runner.paths("diff-tree", *options, start, self.commit(head or "HEAD"))
        return paths

    def committed_since(self, seconds: float) -> list[str]:
        """Return the paths that HEAD's own commits have changed since that time."""
        options = (
            f"--since=@{int(seconds)} +0000",
            "--first-parent",
            "--no-merges",
            "--no-renames",
        )
        output = self.runner.run("log", *log_arguments([*options, "HEAD"]))
        return [change.path for commit in commits_in(output) for change in commit.changes]

    def deleted_since(self, commits: list[str]) -> dict[str, set[str]]:
        """Return, for each commit, the files that it has and HEAD does not."""
        deleted: dict[str, set[str]] = {commit: set() for commit in commits}
        if not commits:
            return deleted
        # Git takes the second id of a line for the parent, so those files show as added.
        pairs = as_lines(f"{commit} {self.commit('HEAD')}" for commit in commits)
        options = ("--stdin", "-z", "-r", "--raw", "--no-renames", "--diff-filter=A")
        fields, commit = iter(self.runner.line("diff-tree", *options, stdin=pairs).split("\0")), ""
        for field in fields:
            if field.startswith(":"):
                deleted[commit].add(read_change(field, fields).path)
            else:
                commit = field
        return deleted

    def staged_changes(self, *, renames: bool = False) -> list[FileChange]:
        options = ("--cached", "--raw", "--no-abbrev", "-M" if renames else "--no-renames")
        fields = iter(self.runner.paths("diff-index", *options, "HEAD", "--"))
        return [read_change(about, fields) for about in fields]

    def files_holding(self, text: str) -> list[str]:
        # With `submodule.recurse` set, git would refuse `--untracked`.
        options = ("-z", "-lIF", "--untracked", "--no-recurse-submodules", "--no-textconv")
        found = self.runner.ask("grep", *options, "--no-color", "-e", text)
        return (found or "").split("\0")[:-1]

    def files(self, *folders: str) -> list[str]:
        """Those that are tracked, or could be: all of them, or the ones in these folders."""
        inside = (f":(literal){folder}" for folder in folders if all(folders))
        return self.runner.paths(
            "ls-files", "--cached", "--others", "--exclude-standard", "--", *inside
        )

    def ancestors(self, most: int) -> list[str]:
        """Return the ids of HEAD and of the newest commits before it. An unborn HEAD has none."""
        options = (f"--max-count={most}", "--ignore-missing")
        return self.runner.line("rev-list", *options, "HEAD", "--").split()

    def read_commits(self, ids: list[str], *, only_exact_renames: bool) -> list[Commit]:
        """Read these commits in order with their renames, or as many as the deadline allows."""
        renames = "-M100%" if only_exact_renames else "-M"
        options = ("--no-walk=unsorted", renames, f"-l{_MOST_FILES_COMPARED_FOR_RENAMES}", *ids)
        try:
            return commits_in(self.runner.run("log", *log_arguments(options)))
        except GitTimeoutError as timeout:
            # The last may have been cut short. A lone one was printed before git got stuck.
            commits = commits_in(timeout.output)
            return commits[:-1] or commits

    def is_shallow(self) -> bool:
        return self.runner.line("rev-parse", "--is-shallow-repository") == "true"

    # The files in commits and in the index, and their content.

    def tree(self, commit: str, folder: str) -> list[TreeEntry]:
        listed = self.runner.run("ls-tree", "-r", "-z", commit, "--", folder)
        paths, (modes, _, blobs) = _columns(listed, 3)
        return TreeEntry.from_columns(paths, modes, blobs)

    def staged(self, folder: str) -> list[TreeEntry]:
        """What a commit would hold."""
        entries = self.tracked(folder)
        if any(
            blob.startswith(_EMPTY) and not path.endswith(b"/.gitkeep") for path, _, blob in entries
        ):
            options = ("--diff-filter=A", "--name-only", "--no-renames")  # Only `add -N` gives A.
            intended = self.runner.run("diff-files", "-z", *options, "--", folder).split(b"\0")
            return [entry for entry in entries if entry.path not in intended]
        return entries

    def tracked(self, folder: str = ".", *, only_off_disk: bool = False) -> list[TreeEntry]:
        """The index, or what a sparse checkout leaves out. A conflict has the mode UNMERGED."""
        listed = self.runner.run("ls-files", "-z", "-t", "--stage", "--", folder)
        paths, (tags, modes, blobs, stages) = _columns(listed, 4)
        modes = [mode if at == "0" else UNMERGED for mode, at in zip(modes, stages, strict=True)]
        entries = TreeEntry.from_columns(paths, modes, blobs)
        return list(compress(entries, map("S".__eq__, tags))) if only_off_disk else entries

    def blobs_at(self, places: list[tuple[str, str]]) -> list[str]:
        """Return the id of the blob at each commit and path, or "" where there is none."""
        lines = self._objects_at(places)
        return [line[5:].decode() if line.startswith(b"blob ") else "" for line in lines]

    def exist(self, places: list[tuple[str, str]]) -> list[bool]:
        """Tell for each commit and path whether the commit has a file or a folder there."""
        return [not line.endswith(b" missing") for line in self._objects_at(places)]

    def _objects_at(self, places: list[tuple[str, str]]) -> list[bytes]:
        if not places:
            return []
        asked = b"".join(to_bytes(f"{commit}:{path}\n") for commit, path in places)
        options = ("--batch-check=%(objecttype) %(objectname)", "--buffer")
        return self.runner.run("cat-file", *options, stdin=asked).split(b"\n")[:-1]

    def write_blob(self, content: bytes, path: bytes) -> str:
        return self.runner.line("hash-object", "-w", "--stdin", b"--path=" + path, stdin=content)

    def restage(self, replacements: dict[TreeEntry, TreeEntry]) -> None:
        """Git makes all the changes, or none."""
        lines = (
            f"{mode} {entry.blob}\t".encode() + entry.path + b"\0"
            for old, new in replacements.items()
            for mode, entry in (("0", old), (new.mode, new))
        )
        if replacements:
            self.runner.run("update-index", "-z", "--index-info", stdin=b"".join(lines))
            self.runner.ask("update-index", "-q", "--refresh")

    def is_partial(self) -> bool:
        packs = list_folder(os.path.join(self.repo.common_dir, "objects", "pack"))
        return any(".promisor" in pack for pack in packs)

    def out_of_reach(self, blobs: list[str]) -> set[str]:
        """Those that a partial clone lacks, when it is not allowed to fetch them."""
        if not self.runner.offline or not self.is_partial():
            return set()
        options = ("--objects", "--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        return set(blobs) - set(
            self.runner.line("rev-list", *options, stdin=as_lines(blobs)).split()
        )

    def conversions(self, files: list[TreeEntry]) -> dict[bytes, str]:
        """By path, the filter of each file whose blob is not its text. Empty for an encoding."""
        names = ("filter", "working-tree-encoding")
        paths = b"".join(file.path + b"\0" for file in files)
        fields = iter(
            self.runner.run("check-attr", "-z", "--stdin", *names, stdin=paths).split(b"\0")
        )
        found: dict[bytes, str] = {}
        for path, name, value in zip(fields, fields, fields, strict=False):
            if value not in (b"unspecified", b"unset", b"set"):
                found.setdefault(path, to_text(value) if name == b"filter" else "")
        return found

    def changes_conversions(self, commit: str, folder: str) -> bool:
        """Whether its attributes could convert the folder's files otherwise than HEAD's."""
        lines = ("-r", "--name-only", "--no-textconv", "-Gfilter|working-tree-encoding")
        return bool(
            self.runner.ask("diff-tree", *lines, "HEAD", commit, "--", *attribute_files(folder))
        )

    def as_checked_out(self, file: TreeEntry) -> bytes | None:
        """Through the filters in the user's config; a branch can only choose among those."""
        with suppress(GitError):
            return self.runner.run("cat-file", "--filters", b"--path=" + file.path, file.blob)
        return None

    def commits_changing(self, tips: list[str], known: list[str], *paths: str) -> list[str]:
        """Return the commits that change the paths, among those in `tips` and not in `known`."""
        wanted = as_lines([*tips, *(f"^{commit}" for commit in known)])
        return self.runner.line(
            "rev-list", "--stdin", "--full-history", "--", *paths, stdin=wanted
        ).split()

    def files_written(self, tips: list[str], known: list[str], folder: str) -> dict[TreeEntry, str]:
        """Return each version of a file that those commits write, with the first that writes it."""
        commits = as_lines(self.commits_changing(tips, known, folder))
        options = ("--stdin", "-z", "-r", "-c", "--raw", "--root", "--no-abbrev", "--no-renames")
        fields = iter(
            self.runner.line("diff-tree", *options, "--", folder, stdin=commits).split("\0")
        )
        written, commit = {}, ""
        for field in fields:
            if not field.startswith(":"):
                commit = field
            elif (change := read_change(field, fields)).new_blob:
                written[TreeEntry(to_bytes(change.path), "100644", change.new_blob)] = commit
        return written

    def blobs(self, ids: list[str], largest: int) -> Iterator[bytes | None]:
        """The content of each blob in turn, or None for one of more than `largest` bytes."""
        done = 0
        while done < len(ids):
            with self.runner.streaming(
                "cat-file", "--batch", "--buffer", stdin=as_lines(ids[done:])
            ) as output:
                for _ in ids[done:]:
                    size = output.readline().rpartition(b" ")[2].strip()
                    if not size.isdigit():
                        raise GitError(
                            "this clone lacks some of git's objects; run `git fetch`, or `git fsck`"
                        )
                    done += 1
                    if int(size) > largest:
                        yield None
                        break  # Starting again is quicker than reading past it.
                    yield output.read(int(size) + 1)[:-1]


def _columns(listed: bytes, count: int) -> tuple[list[bytes], list[list[str]]]:
    """The paths of a listing, and the words before each. By column, which is quicker."""
    lines = [line.partition(b"\t") for line in listed.split(b"\0")[:-1]]
    words = b" ".join([about for about, _, _ in lines]).decode().split()
    return [path for _, _, path in lines], [words[at::count] for at in range(count)]
