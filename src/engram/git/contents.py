"""The files in commits and in the index, and their content."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, groupby

from engram.git.layout import list_folder
from engram.git.objects import Change, TreeEntry
from engram.git.runner import GitError, Runner, as_lines

_BYTES_PER_READ = 32 * 1024 * 1024


class Contents(Runner):
    def tree(self, commit: str, folder: str) -> list[TreeEntry]:
        listed = self._run("ls-tree", "-r", "-z", commit, "--", folder)
        entries = (entry.split(b"\t", 1) for entry in listed.split(b"\0")[:-1])
        return [TreeEntry(path, *about.decode().split()[::2]) for about, path in entries]

    def staged(self, folder: str) -> list[TreeEntry]:
        """What a commit would hold. A file with a conflict has the mode UNMERGED."""
        # Unlike ls-files, a diff against nothing can leave out intent-to-add entries.
        nothing = self._line("hash-object", "-t", "tree", "--stdin")
        options = ("--cached", "--ita-invisible-in-index", "--no-renames", "-z")
        fields = self._run("diff-index", *options, nothing, "--", folder).split(b"\0")
        entries = zip(fields[1::2], fields[::2], strict=False)
        return [TreeEntry(path, *about.decode().split()[1::2]) for path, about in entries]

    def tracked(self, folder: str = ".", *, only_off_disk: bool = False) -> list[TreeEntry]:
        """The index, or the part of it that a sparse checkout leaves out."""
        listed = self._run("ls-files", "-z", "-t", "--stage", "--", folder).split(b"\0")[:-1]
        entries = (each.split(b"\t", 1) for each in listed if not only_off_disk or each[:1] == b"S")
        return [TreeEntry(path, *about.decode().split()[1:3]) for about, path in entries]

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

    def out_of_reach(self, blobs: list[str]) -> set[str]:
        """Those that a partial clone lacks, when it is not allowed to fetch them."""
        packs = list_folder(os.path.join(self.repo.common_dir, "objects", "pack"))
        if not self._offline or not any(".promisor" in pack for pack in packs):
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
                found.setdefault(path, os.fsdecode(value) if name == b"filter" else "")
        return found

    def as_checked_out(self, file: TreeEntry) -> bytes | None:
        """Through the filters in the user's config; a branch can only choose among those."""
        with suppress(GitError):
            return self._run("cat-file", "--filters", b"--path=" + file.path, file.blob)
        return None

    def files_written(
        self, tips: list[str], known: list[str], remote: str, folder: str
    ) -> dict[TreeEntry, str]:
        """Each version of a file in the commits that the remote lacks, and the first with it."""
        wanted = as_lines([*tips, *(f"^{commit}" for commit in known)])
        limits = ("--stdin", "--full-history", "--not", f"--remotes={remote}", "--", folder)
        commits = self._run("rev-list", *limits, stdin=wanted)
        options = ("--stdin", "-z", "-r", "-c", "--raw", "--root", "--no-abbrev", "--no-renames")
        fields = iter(self._line("diff-tree", *options, "--", folder, stdin=commits).split("\0"))
        written, commit = {}, ""
        for field in fields:
            if not field.startswith(":"):
                commit = field
            elif (change := read_change(field, fields)).new_blob:
                written[TreeEntry(os.fsencode(change.path), "100644", change.new_blob)] = commit
        return written

    def blobs(self, ids: list[str], largest: int) -> Iterator[bytes | None]:
        """The content of each blob in turn, or None for one of more than `largest` bytes."""
        listed = self._cat_file("--batch-check=%(objectsize)", ids)
        if b"missing" in listed:
            raise GitError("this clone lacks some of git's objects; run `git fetch`, or `git fsck`")
        sizes = [size if size <= largest else None for size in map(int, listed.split())]
        read_so_far = accumulate(size or 0 for size in sizes)
        blobs = zip(ids, sizes, read_so_far, strict=True)
        for _, group in groupby(blobs, lambda blob: blob[2] // _BYTES_PER_READ):
            batch = list(group)
            output = self._cat_file(
                "--batch=", [blob for blob, size, _ in batch if size is not None]
            )
            start = 1  # Each blob has an empty header line before it, and a newline after.
            for _, size, _ in batch:
                yield None if size is None else output[start : start + size]
                start += 0 if size is None else size + 2

    def _cat_file(self, mode: str, ids: list[str]) -> bytes:
        return self._run("cat-file", mode, "--buffer", stdin=as_lines(ids)) if ids else b""


def read_change(about: str, fields: Iterator[str]) -> Change:
    """From a line of the raw format, whose one or two paths are the next fields."""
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
