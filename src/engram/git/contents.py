"""The files in commits and in the index, and their content."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress

from engram.base.system import to_bytes, to_text
from engram.git.layout import attribute_files, list_folder
from engram.git.objects import UNMERGED, Change, TreeEntry
from engram.git.runner import GitError, Runner, as_lines

_EMPTY = ("e69de29bb2d1", "473a0f4c3be8")  # How the id of the empty blob begins.


class Contents(Runner):
    def tree(self, commit: str, folder: str) -> list[TreeEntry]:
        listed = self._run("ls-tree", "-r", "-z", commit, "--", folder)
        paths, (modes, _, blobs) = _columns(listed, 3)
        return TreeEntry.from_columns(paths, modes, blobs)

    def staged(self, folder: str) -> list[TreeEntry]:
        """What a commit would hold."""
        entries = self.tracked(folder)
        if any(
            blob.startswith(_EMPTY) and not path.endswith(b"/.gitkeep") for path, _, blob in entries
        ):
            options = ("--diff-filter=A", "--name-only", "--no-renames")  # Only `add -N` gives A.
            intended = self._run("diff-files", "-z", *options, "--", folder).split(b"\0")
            return [entry for entry in entries if entry.path not in intended]
        return entries

    def tracked(self, folder: str = ".", *, only_off_disk: bool = False) -> list[TreeEntry]:
        """The index, or what a sparse checkout leaves out. A conflict has the mode UNMERGED."""
        listed = self._run("ls-files", "-z", "-t", "--stage", "--", folder)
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
        return self._run("cat-file", *options, stdin=asked).split(b"\n")[:-1]

    def write_blob(self, content: bytes, path: bytes) -> str:
        return self._line("hash-object", "-w", "--stdin", b"--path=" + path, stdin=content)

    def restage(self, replacements: dict[TreeEntry, TreeEntry]) -> None:
        """Git makes all the changes, or none."""
        lines = (
            f"{mode} {entry.blob}\t".encode() + entry.path + b"\0"
            for old, new in replacements.items()
            for mode, entry in (("0", old), (new.mode, new))
        )
        if replacements:
            self._run("update-index", "-z", "--index-info", stdin=b"".join(lines))
            self._ask("update-index", "-q", "--refresh")

    def is_partial(self) -> bool:
        packs = list_folder(os.path.join(self.repo.common_dir, "objects", "pack"))
        return any(".promisor" in pack for pack in packs)

    def out_of_reach(self, blobs: list[str]) -> set[str]:
        """Those that a partial clone lacks, when it is not allowed to fetch them."""
        if not self._offline or not self.is_partial():
            return set()
        options = ("--objects", "--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        return set(blobs) - set(self._line("rev-list", *options, stdin=as_lines(blobs)).split())

    def conversions(self, files: list[TreeEntry]) -> dict[bytes, str]:
        """By path, the filter of each file whose blob is not its text. Empty for an encoding."""
        names = ("filter", "working-tree-encoding")
        paths = b"".join(file.path + b"\0" for file in files)
        fields = iter(self._run("check-attr", "-z", "--stdin", *names, stdin=paths).split(b"\0"))
        found: dict[bytes, str] = {}
        for path, name, value in zip(fields, fields, fields, strict=False):
            if value not in (b"unspecified", b"unset", b"set"):
                found.setdefault(path, to_text(value) if name == b"filter" else "")
        return found

    def changes_conversions(self, commit: str, folder: str) -> bool:
        """Whether its attributes could convert the folder's files otherwise than HEAD's."""
        lines = ("-r", "--name-only", "--no-textconv", "-Gfilter|working-tree-encoding")
        return bool(self._ask("diff-tree", *lines, "HEAD", commit, "--", *attribute_files(folder)))

    def as_checked_out(self, file: TreeEntry) -> bytes | None:
        """Through the filters in the user's config; a branch can only choose among those."""
        with suppress(GitError):
            return self._run("cat-file", "--filters", b"--path=" + file.path, file.blob)
        return None

    def commits_changing(self, tips: list[str], known: list[str], *paths: str) -> list[str]:
        """Return the commits that change the paths, among those in `tips` and not in `known`."""
        wanted = as_lines([*tips, *(f"^{commit}" for commit in known)])
        return self._line(
            "rev-list", "--stdin", "--full-history", "--", *paths, stdin=wanted
        ).split()

    def files_written(self, tips: list[str], known: list[str], folder: str) -> dict[TreeEntry, str]:
        """Return each version of a file that those commits write, with the first that writes it."""
        commits = as_lines(self.commits_changing(tips, known, folder))
        options = ("--stdin", "-z", "-r", "-c", "--raw", "--root", "--no-abbrev", "--no-renames")
        fields = iter(self._line("diff-tree", *options, "--", folder, stdin=commits).split("\0"))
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
            with self._streaming(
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


def read_change(about: str, fields: Iterator[str]) -> Change:
    """From a line of the raw format, whose paths are the next fields."""
    parents = len(about) - len(about.lstrip(":"))
    *words, status = about[parents:].split()
    old_mode, new_mode, old_blob, new_blob = words[0], words[parents], words[parents + 1], words[-1]
    old_path = next(fields)
    return Change(
        next(fields) if status[0] in "RC" and parents == 1 else old_path,
        old_path,
        old_blob if old_mode.startswith("100") else "",
        new_blob if new_mode.startswith("100") else "",
    )
