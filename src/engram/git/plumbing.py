"""The questions that engram asks git about a repository, and the few changes that it has git make.

Objects are read only through git's commands, so every repository format works.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import compress

from engram.base.errors import EngramError
from engram.base.system import to_bytes, to_text
from engram.git.layout import Repo, attribute_files, list_folder
from engram.git.log import commits_in, log_arguments, read_change
from engram.git.objects import UNMERGED, Commit, FileChange, Setting, TreeEntry
from engram.git.runner import GitError, GitTimeoutError, as_lines

# The id of the empty blob begins with one of these, under SHA-1 and SHA-256 respectively.
_EMPTY_BLOB_IDS = ("e69de29bb2d1", "473a0f4c3be8")
_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk")
# To find renames, git compares each added file with each deleted one. In a commit with more files
# than this, it goes only by blob ids and file names.
_MOST_FILES_COMPARED_FOR_RENAMES = 300


class Git:
    """Runs git commands in one worktree, and parses their output.

    An instance remembers which commit each revision resolved to, even if the ref moves later. So
    make a new one for each job.
    """

    def __init__(self, repo: Repo, *, offline: bool = False, deadline: float | None = None) -> None:
        """Set up an object that runs git commands in the worktree `repo`.

        `offline` keeps a partial clone from fetching the objects that it lacks. A command that is
        still running at `deadline`, a value of `time.monotonic()`, is stopped.
        """
        self.repo, self.runner = repo, repo.runner(offline=offline, deadline=deadline)
        self._resolved: dict[str, str | None] = {}

    def config(self, name: str) -> str | None:
        """Return the value of a git config setting, or None if it is not set."""
        return self.runner.text_or_none("config", name)

    def settings(self, pattern: str) -> dict[str, str]:
        """Return, by name, the git config settings whose names match a regular expression."""
        found = self.runner.text_or_none("config", "-z", "--get-regexp", pattern) or ""
        return dict(entry.partition("\n")[::2] for entry in found.split("\0")[:-1])

    def configure(self, name: str, value: str) -> None:
        """Set a value in the clone's own git config, replacing any values that the name had."""
        self.runner.run("config", "--local", "--replace-all", name, value)

    def remove_section(self, name: str) -> None:
        """Remove a section from the clone's own git config."""
        self.runner.run("config", "--local", "--remove-section", name)

    def configured_hooks(self, event: str) -> list[str]:
        """Return the names of the hooks in git's config that this git would run for `event`.

        Disabled hooks, which git lists with a tab in the line, are left out.
        """
        return [
            line
            for line in (self.runner.text_or_none("hook", "list", event) or "").split("\n")
            if "\t" not in line
        ]

    def path_setting(self, name: str) -> Setting | None:
        """Return a path-valued git setting and its scope (such as "global"), or None if unset.

        Git expands the path, so that a leading `~` becomes the home folder.
        """
        found = self.runner.text_or_none("config", "--show-scope", "--type=path", name)
        return None if found is None else Setting(*found.split("\t", 1))

    def program(self, kind: str) -> str | None:
        """Return the shell command for git's editor or pager. `kind` is "EDITOR" or "PAGER"."""
        return self.runner.text_or_none("var", f"GIT_{kind}")

    def ignores(self, path: str) -> bool:
        """Tell whether git's ignore rules match `path`, even if the file is tracked."""
        return bool(self.runner.text_or_none("check-ignore", "--no-index", path))

    def ignored_files(self, paths: Iterable[str]) -> list[str]:
        """Return the untracked files at or under `paths` that git ignores.

        Like a memory's `file_path`, the paths stand for UTF-8 whatever the locale.
        """
        pathspecs = [each.encode(errors="surrogateescape") for each in literally(paths)]
        options = ("-z", "--others", "--ignored", "--exclude-standard")
        listed = self.runner.run("ls-files", *options, "--", *pathspecs)
        return listed.decode(errors="replace").split("\0")[:-1]

    def find_commit(self, revision: str) -> str | None:
        """Return the id of the commit that a revision names, or None if it names no commit."""
        if revision.startswith(("-", "^")) or "\0" in revision:
            return None
        if revision not in self._resolved:
            found = self.runner.text_or_none(
                "rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}"
            )
            self._resolved[revision] = found
        return self._resolved[revision]

    def find_commits(self, ids: Collection[str]) -> dict[str, str]:
        """Map each object id, such as a tag's, to the id of the commit that it leads to.

        An id is left out if this clone has no such commit.
        """
        asked = as_lines(f"{name}^{{commit}}" for name in ids)
        found = self.runner.text("cat-file", "--batch-check=%(objectname)", stdin=asked).split("\n")
        # For an id that it can't resolve, git prints "<name> missing".
        return {name: commit for name, commit in zip(ids, found, strict=False) if " " not in commit}

    def refs_on(self, url: str) -> dict[str, str]:
        """Ask the remote at `url` for its refs, and return the object id of each by its name.

        The result is empty if the remote can't be asked.
        """
        # A `url.*.insteadOf` setting could send the question to a mirror, which may hold more.
        if self.runner.text_or_none("ls-remote", "--get-url", "--", url) != url:
            return {}
        lines = (self.runner.text_or_none("ls-remote", "--", url) or "").splitlines()
        return {ref: tip for tip, _, ref in (line.partition("\t") for line in lines)}

    def tracked_branches(self) -> set[str]:
        """Return the remote-tracking branches, named as on their remotes: `refs/heads/<name>`."""
        names = self.runner.text("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")
        return {f"refs/heads/{name}" for name in names.splitlines()}

    def fetch_objects(self, url: str, refs: list[str]) -> None:
        """Fetch the commits of `refs` from the remote at `url`, without changing any local ref.

        A failure is ignored.
        """
        options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        with suppress(GitError):
            self.runner.run(
                "fetch", "-q", *options, "--refmap=", "--stdin", "--", url, stdin=as_lines(refs)
            )

    def parents(self, commit: str) -> list[str]:
        """Return the ids of a commit's parents."""
        return self.runner.text("rev-parse", f"{commit}^@").split()

    def parents_of_next_commit(self) -> list[str]:
        """Return the ids of HEAD and of any commits that are being merged into it."""
        # Until a merge stops for a conflict, git names the commits being merged only in its
        # hooks' environment.
        names = [
            name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")
        ]
        with suppress(OSError), open(os.path.join(self.repo.git_dir, "MERGE_HEAD"), "rb") as file:
            names += file.read().decode(errors="replace").split()
        return list(self.find_commits(["HEAD", *names]).values())

    def commit_being_rebased(self) -> str | None:
        """Return the id of the commit at which a rebase has stopped, or None outside a rebase."""
        folders = (f"{self.repo.git_dir}/rebase-{kind}" for kind in ("merge", "apply"))
        # Git may leave REBASE_HEAD behind when a rebase ends.
        return self.find_commit("REBASE_HEAD") if any(map(os.path.isdir, folders)) else None

    def require_commit(self, revision: str) -> str:
        """Return the id of the commit that a revision names, or raise a helpful error.

        Unlike the text that a user typed, the id is safe to pass to any git command.
        """
        if commit := self.find_commit(revision):
            return commit
        # If the repository itself is broken, this raises git's own error instead.
        self.runner.run("rev-parse", "--git-dir")
        if revision == "HEAD":
            raise EngramError("this branch has no commit yet; make one first")
        raise EngramError(
            f"unknown revision {revision!r}; check its spelling, or `git fetch` it first"
        )

    def merge_base(self, one: str, other: str) -> str:
        """Return the id of the merge base of two revisions, or raise an error if they have none."""
        if base := self.runner.text_or_none(
            "merge-base", self.require_commit(one), self.require_commit(other)
        ):
            self._resolved[base] = base
            return base
        remedy = (
            "this clone is shallow, so run `git fetch --unshallow` (in CI, set fetch-depth: 0)"
            if self.is_shallow()
            else "name two revisions that share history"
        )
        raise EngramError(f"{one} and {other} have no merge base; {remedy}")

    def is_ancestor_of_head(self, commit: str) -> bool:
        """Tell whether a commit, given by its id, is HEAD or one of HEAD's ancestors."""
        return self.runner.text_or_none("merge-base", "--is-ancestor", commit, "HEAD") is not None

    def branch_point(self) -> str | None:
        """Return the id of the commit at which HEAD left the default branch, or None if unknown."""
        base = self.default_branch()
        return (
            self.runner.text_or_none("merge-base", self.require_commit(base), "HEAD")
            if base
            else None
        )

    def default_branch(self) -> str | None:
        """Guess the name of the repository's default branch, or return None if none is found.

        Common names such as `origin/HEAD` and `main` are tried first, and then git's
        `init.defaultBranch`.
        """
        found = next(filter(self.find_commit, _DEFAULT_BRANCHES), None)
        if found is None and (configured := self.config("init.defaultBranch")):
            return configured if self.find_commit(configured) else None
        return found

    def branch(self) -> str | None:
        """Return the name of the checked-out branch, or None on a detached HEAD."""
        with open(os.path.join(self.repo.git_dir, "HEAD"), "rb") as file:
            head = file.read().decode(errors="replace").strip()
        if head.endswith("/.invalid"):  # With reftable the file is a placeholder.
            return self.runner.text_or_none("symbolic-ref", "--quiet", "--short", "HEAD")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    def uncommitted(self, *pathspecs: str) -> list[str]:
        """Return the paths that are staged, edited, deleted or untracked, within `pathspecs`."""
        options = ("--porcelain", "--no-renames", "--untracked-files=all")
        # Each line starts with two status letters and a space.
        return [entry[3:] for entry in self.runner.paths("status", *options, "--", *pathspecs)]

    def changed_paths(self, start: str | None, head: str | None) -> list[str]:
        """Return the paths that differ between the commit `start` and the revision `head`.

        With no `head`, `start` is compared with HEAD, and uncommitted changes are included. With no
        `start`, no commits are compared.
        """
        paths = self.uncommitted() if head is None else []
        if start:
            options = ("-r", "--name-only", "--no-renames")
            paths += self.runner.paths(
                "diff-tree", *options, start, self.require_commit(head or "HEAD")
            )
        return paths

    def patch(self, start: str, head: str | None, paths: list[str]) -> str:
        """Return the unified diff of some files from the commit `start` to `head`, or to the disk.

        A file of over 1 MiB counts as binary, and so has no lines in it.
        """
        options = ("-p", "-U0", "-M", "--no-ext-diff", "--no-textconv", "--no-color")
        command = ("diff-tree", start, self.require_commit(head)) if head else ("diff-index", start)
        limit = ("-c", "core.bigFileThreshold=1m")
        output = self.runner.run(*limit, *command, *options, "--", *literally(paths))
        return output.decode(errors="replace")

    def committed_since(self, seconds: float) -> list[str]:
        """Return the paths changed by this branch's commits since the Unix time `seconds`.

        Merges, and the commits that they brought in, do not count.
        """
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
        pairs = as_lines(f"{commit} {self.require_commit('HEAD')}" for commit in commits)
        options = ("--stdin", "-z", "-r", "--raw", "--no-renames", "--diff-filter=A")
        fields, commit = iter(self.runner.text("diff-tree", *options, stdin=pairs).split("\0")), ""
        for field in fields:
            if field.startswith(":"):
                deleted[commit].add(read_change(field, fields).path)
            else:
                commit = field
        return deleted

    def staged_changes(self, *, base: str | None = None, renames: bool = False) -> list[FileChange]:
        """Return the changes from HEAD, or from the commit `base`, to the index, one for each file.

        Renames are detected only if `renames`.
        """
        # Unlike `diff-index`, this works before the first commit, and leaves out `git add -N`.
        options = ("--cached", "--raw", "--no-abbrev", "-M" if renames else "--no-renames")
        return self._raw_changes("diff", *options, *filter(None, [base]), "--")

    def changes_between(self, base: str, commit: str) -> list[FileChange]:
        """Return the changes from one commit to another, one for each file."""
        return self._raw_changes("diff-tree", "-r", "--raw", "--no-renames", base, commit)

    def _raw_changes(self, command: str, *arguments: str) -> list[FileChange]:
        fields = iter(self.runner.paths(command, *arguments))
        return [read_change(header, fields) for header in fields]

    def subtree_folders(self) -> set[str]:
        """Return the folders that `git subtree` has brought into HEAD's history."""
        options = ("--grep=^git-subtree-dir:", "--format=%B", "--no-show-signature")
        lines = (self.runner.text_or_none("log", *options, "HEAD", "--") or "").split("\n")
        named = (line.partition("git-subtree-dir:") for line in lines)
        return {folder.strip().rstrip("/") for _, found, folder in named if found}

    def files_containing(self, *texts: str) -> list[str]:
        """Return the paths of the worktree's text files that contain any of the `texts`.

        Untracked files are searched too, unless git ignores them.
        """
        # With `submodule.recurse` set, git would refuse `--untracked`.
        options = ("-z", "-lIF", "--untracked", "--no-recurse-submodules", "--no-textconv")
        with suppress(GitError):  # Git fails if it finds nothing.
            found = self.runner.text("grep", *options, "--no-color", "-f-", stdin=as_lines(texts))
            return found.split("\0")[:-1]
        return []

    def files(self, *folders: str) -> list[str]:
        """Return the paths of tracked files, and of untracked ones that git does not ignore.

        If `folders` are given, only the files in them are listed. An empty name means the whole
        worktree.
        """
        inside = literally(folders) if all(folders) else []
        return self.runner.paths(
            "ls-files", "--cached", "--others", "--exclude-standard", "--", *inside
        )

    def ancestors(self, most: int) -> list[str]:
        """Return the ids of HEAD and its newest ancestors, up to `most` in all.

        The list is empty on a branch that has no commit yet.
        """
        options = (f"--max-count={most}", "--ignore-missing")
        return self.runner.text("rev-list", *options, "HEAD", "--").split()

    def messages(self, most: int) -> dict[str, str]:
        """Return the message of each of HEAD's latest ancestors that is no merge, by its id."""
        options = (f"--max-count={most}", "--no-merges", "--ignore-missing", "--encoding=UTF-8")
        output = self.runner.run("rev-list", *options, "--format=%B%x00", "HEAD", "--")
        entries = output.decode(errors="replace").split("\0")[:-1]
        # Each entry is the line "commit <id>", and then the message.
        parts = (entry.lstrip("\n").removeprefix("commit ").partition("\n") for entry in entries)
        return {commit_id: message.strip() for commit_id, _, message in parts}

    def patches(self, ids: list[str], paths: list[str]) -> dict[str, str]:
        """Return the unified diff of some files in each of the commits that changed any, by id."""
        options = ("--stdin", "--format=%x00%H", "-p", "-U0", "--no-ext-diff", "--no-textconv")
        output = self.runner.run(
            "diff-tree", *options, "--", *literally(paths), stdin=as_lines(ids)
        )
        parts = (entry.partition("\n") for entry in output.decode(errors="replace").split("\0"))
        wanted = set(ids)
        return {commit_id: patch for commit_id, _, patch in parts if commit_id in wanted}

    def read_commits(self, ids: list[str], *, only_exact_renames: bool) -> list[Commit]:
        """Return the commits with the given ids, in order, each with its changed and renamed files.

        If git is stopped at this object's deadline, only the commits that it had printed by then
        are returned.
        """
        renames = "-M100%" if only_exact_renames else "-M"
        options = (
            "--no-walk=unsorted",
            renames,
            f"-l{_MOST_FILES_COMPARED_FOR_RENAMES}",
            "--stdin",
        )
        try:
            return commits_in(self.runner.run("log", *log_arguments(options), stdin=as_lines(ids)))
        except GitTimeoutError as timeout:
            # The last commit may have been cut short, so it is dropped. If it is the only one, it
            # was printed whole before git got stuck.
            commits = commits_in(timeout.output)
            return commits[:-1] or commits

    def is_shallow(self) -> bool:
        return self.runner.text("rev-parse", "--is-shallow-repository") == "true"

    # The methods below deal with the files in commits and in the index, and with their content.

    def tree(self, commit: str, *folders: str) -> list[TreeEntry]:
        """Return the files that a commit has under `folders`, at any depth."""
        listed = self.runner.run("ls-tree", "-r", "-z", commit, "--", *folders)
        paths, (modes, _, blobs) = _columns(listed, 3)
        return TreeEntry.from_columns(paths, modes, blobs)

    def staged(self, *folders: str) -> list[TreeEntry]:
        """Return the files under `folders` that a commit made now would contain.

        These are the index's entries, without the placeholders that `git add -N` makes.
        """
        entries = self.tracked(*folders)
        # A placeholder has the empty blob, so git is asked only if there is an empty file.
        if any(
            blob.startswith(_EMPTY_BLOB_IDS) and not path.endswith(b"/.gitkeep")
            for path, _, blob in entries
        ):
            options = ("--diff-filter=A", "--name-only", "--no-renames")  # Only `add -N` gives A.
            intended = self.runner.run("diff-files", "-z", *options, "--", *folders).split(b"\0")
            return [entry for entry in entries if entry.path not in intended]
        return entries

    def tracked(self, *folders: str, only_off_disk: bool = False) -> list[TreeEntry]:
        """Return the entries of git's index under `folders`, or all. A conflict has mode UNMERGED.

        With `only_off_disk`, return only the entries that a sparse checkout leaves out of the
        worktree.
        """
        listed = self.runner.run("ls-files", "-z", "-t", "--stage", "--", *folders)
        paths, (tags, modes, blobs, stages) = _columns(listed, 4)
        modes = [
            mode if stage == "0" else UNMERGED for mode, stage in zip(modes, stages, strict=True)
        ]
        entries = TreeEntry.from_columns(paths, modes, blobs)
        # The tag "S" marks an entry with the skip-worktree bit.
        return list(compress(entries, map("S".__eq__, tags))) if only_off_disk else entries

    def blobs_at(self, places: list[tuple[str, str]]) -> list[str]:
        """Return the id of the blob at each (commit, path) pair, or "" where there is none."""
        lines = self._objects_at(places)
        return [line[5:].decode() if line.startswith(b"blob ") else "" for line in lines]

    def paths_exist(self, places: list[tuple[str, str]]) -> list[bool]:
        """Tell for each (commit, path) pair whether the commit has a file or folder at the path."""
        return [not line.endswith(b" missing") for line in self._objects_at(places)]

    def _objects_at(self, places: list[tuple[str, str]]) -> list[bytes]:
        """Look up each (commit, path) pair with `git cat-file`, and return git's line for each.

        A line is "<type> <id>", or "<name> missing" if the commit has nothing at that path.
        """
        if not places:
            return []
        asked = b"".join(to_bytes(f"{commit}:{path}\n") for commit, path in places)
        options = ("--batch-check=%(objecttype) %(objectname)", "--buffer")
        return self.runner.run("cat-file", *options, stdin=asked).split(b"\n")[:-1]

    def write_blob(self, content: bytes, path: bytes) -> str:
        """Store `content` as a git blob, applying git's filters for `path`, and return its id."""
        return self.runner.text("hash-object", "-w", "--stdin", b"--path=" + path, stdin=content)

    def restage(self, replacements: dict[TreeEntry, TreeEntry]) -> None:
        """Replace entries in git's index, given a dict from each old entry to its new one.

        Git makes all the changes, or none.
        """
        # The mode 0 removes the old entry from the index.
        lines = (
            f"{mode} {entry.blob}\t".encode() + entry.path + b"\0"
            for old, new in replacements.items()
            for mode, entry in (("0", old), (new.mode, new))
        )
        if replacements:
            self.runner.run("update-index", "-z", "--index-info", stdin=b"".join(lines))
            self.runner.text_or_none("update-index", "-q", "--refresh")

    def is_partial(self) -> bool:
        """Tell whether this is a partial clone, which fetches some objects only on demand."""
        packs = list_folder(os.path.join(self.repo.common_dir, "objects", "pack"))
        return any(".promisor" in pack for pack in packs)

    def unfetchable_blobs(self, blobs: list[str]) -> set[str]:
        """Return the ids in `blobs` that a partial clone lacks and, in offline mode, can't fetch.

        The set is empty for a full clone, and when fetching is allowed.
        """
        if not self.runner.offline or not self.is_partial():
            return set()
        options = ("--objects", "--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        present = self.runner.text("rev-list", *options, stdin=as_lines(blobs)).split()
        return set(blobs) - set(present)

    def conversions(self, files: list[TreeEntry]) -> dict[bytes, str]:
        """Find which of `files` git converts on checkout, so that they differ from their blobs.

        The result maps each such path to the name of its filter, or to "" if it has only a
        `working-tree-encoding`.
        """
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
        """Tell whether `commit` and HEAD may set different filters or encodings in `folder`.

        The answer comes from comparing the `.gitattributes` files of the two commits.
        """
        options = ("-r", "--name-only", "--no-textconv", "-Gfilter|working-tree-encoding")
        return bool(
            self.runner.text_or_none(
                "diff-tree", *options, "HEAD", commit, "--", *attribute_files(folder)
            )
        )

    def as_checked_out(self, file: TreeEntry) -> bytes | None:
        """Return a file's content as git would write it to the worktree, or None if git fails.

        This runs filters, but only those defined in the user's config: a branch's attributes can do
        no more than choose among them.
        """
        with suppress(GitError):
            return self.runner.run("cat-file", "--filters", b"--path=" + file.path, file.blob)
        return None

    def commits_changing(self, tips: list[str], known: list[str], *paths: str) -> list[str]:
        """Return the ids of commits that change `paths`, reachable from `tips` but not `known`."""
        wanted = as_lines([*tips, *(f"^{commit}" for commit in known)])
        return self.runner.text(
            "rev-list", "--stdin", "--full-history", "--", *paths, stdin=wanted
        ).split()

    def files_written(self, tips: list[str], known: list[str], folder: str) -> dict[TreeEntry, str]:
        """Map each version of a file committed under `folder` to the first commit that wrote it.

        Only the commits that are reachable from `tips`, and not from `known`, are searched.
        """
        commits = as_lines(self.commits_changing(tips, known, folder))
        options = ("--stdin", "-z", "-r", "-c", "--raw", "--root", "--no-abbrev", "--no-renames")
        fields = iter(
            self.runner.text("diff-tree", *options, "--", folder, stdin=commits).split("\0")
        )
        written, commit = {}, ""
        for field in fields:
            if not field.startswith(":"):
                commit = field
            elif (change := read_change(field, fields)).new_blob:
                written[TreeEntry(to_bytes(change.path), "100644", change.new_blob)] = commit
        return written

    def blobs(self, ids: list[str], largest: int) -> Iterator[bytes | None]:
        """Yield the content of each blob in `ids`, or None for one of more than `largest` bytes."""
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
                        break  # Restarting git is quicker than reading past a large blob.
                    yield output.read(int(size) + 1)[:-1]


def literally(paths: Iterable[str]) -> list[str]:
    """Turn paths into pathspecs in which git takes no character for a wildcard."""
    return [f":(literal){path}" for path in paths]


def _columns(listed: bytes, count: int) -> tuple[list[bytes], list[list[str]]]:
    """Split the output of `git ls-tree -z` or `git ls-files -z` into its paths and other columns.

    Each line has `count` words, a tab and a path. The words are returned as one list for each
    column, which is quicker to build than one for each line.
    """
    lines = [line.partition(b"\t") for line in listed.split(b"\0")[:-1]]
    words = b" ".join([header for header, _, _ in lines]).decode().split()
    return [path for _, _, path in lines], [words[column::count] for column in range(count)]
