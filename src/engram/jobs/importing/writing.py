"""Writing imported documents as memory files, with their ids and `supersedes` links."""

from __future__ import annotations

import os
from contextlib import suppress

from engram.base.errors import EngramError, ParseError
from engram.base.files import replace_file
from engram.base.progress import Track
from engram.base.system import is_within
from engram.base.text import shorten
from engram.git.layout import Repo, list_folder
from engram.jobs.importing.days import days_of
from engram.jobs.importing.documents import Document
from engram.jobs.importing.previous_imports import PreviousImports
from engram.jobs.importing.replacements import Replacement, Replacements
from engram.jobs.importing.report import ImportReport
from engram.memory import frontmatter, values
from engram.memory.file import MAX_TITLE, MemoryFile
from engram.memory.frontmatter import replace_item
from engram.memory.id_allocator import IdAllocator
from engram.memory.names import ID_DIGITS, format_id, id_in_name, is_id
from engram.memory.origin import digest_of_memory
from engram.memory.status import ACCEPTED

_ONE_DAY = 10**6
"""Multiplying YYYYMMDD by this gives the first id of that day, as an id ends in HHMMSS."""
_LONGEST_QUOTED_STATUS = 40


class Writer:
    """Writes the memory files of one import, and reports what became of each document."""

    def __init__(
        self,
        repo: Repo,
        allocator: IdAllocator,
        previous_imports: PreviousImports,
        report: ImportReport,
        *,
        dry_run: bool,
    ) -> None:
        self._repo, self._allocator = repo, allocator
        self._previous_imports = previous_imports
        self._report, self._dry_run = report, dry_run

    def write(self, documents: list[Document], known: dict[str, MemoryFile], track: Track) -> None:
        """Create or update the memory file for each document.

        `known` holds, by document name, the memories that previous imports made.
        """
        ids = {name: memory.id for name, memory in known.items()}
        new = [document for document in documents if document.name not in known]
        ids |= self._new_ids(new, documents)
        drafts = {
            document.name: self._draft(document, ids[document.name], known.get(document.name))
            for document in documents
        }
        self._link(documents, drafts, known)
        for document in track(documents, len(documents), "Writing"):
            try:
                self._save(document, drafts[document.name], known.get(document.name))
            except EngramError as error:
                self._report.failed[document.name] = str(error)

    def _new_ids(self, new: list[Document], documents: list[Document]) -> dict[str, int]:
        """Choose a memory id for each newly imported document, and return the ids by document name.

        An id is reused, if it is free, when a document in the memories folder states it or another
        worktree gave it to the same document. Otherwise the id comes from the document's date.
        """
        days, ids = days_of(new, documents, self._report.notes), {}
        used = {id_in_name(os.fsencode(name)) for name in list_folder(self._repo.memories_dir)}
        # Reusing the id that another worktree gave the same record lets the two merge as one file.
        others = (each for each in self._repo.worktrees() if new and each.root != self._repo.root)
        elsewhere = [PreviousImports(other).match(new) for other in others]
        for document in new:
            wanted = [found[document.name].id for found in elsewhere if document.name in found]
            if self._is_a_note(document) and (stated := stated_id(document)):
                wanted.insert(0, stated)
            free = next((each for each in wanted if each not in used), None)
            start = int(f"{days[document.name]:%Y%m%d}") * _ONE_DAY
            ids[document.name] = free or self._allocator.claim(start)
            used.add(ids[document.name])
            self._allocator.taken.add(ids[document.name])
        return ids

    def _draft(self, document: Document, memory_id: int, old: MemoryFile | None) -> MemoryFile:
        """Return an unsaved memory for a document being imported, with `supersedes` still empty.

        `old` is the memory that a previous import made of the document, if there is one.
        """
        record = document.record
        if record.stated_status and not record.status and not old:
            stated = shorten(record.stated_status, _LONGEST_QUOTED_STATUS)
            self._report.notes.append(f"{document.name}: its status {stated!r} counts as accepted")
        draft = MemoryFile(
            memory_id,
            shorten(record.title, MAX_TITLE),
            document.text,
            topics=record.tags,
            paths=record.paths,
            status=record.status or ACCEPTED,
            file_path=old.file_path if old else None,
        )
        if not self._is_a_note(document):
            draft.source, draft.source_part = document.source, document.part
        return draft

    def _link(
        self, documents: list[Document], drafts: dict[str, MemoryFile], known: dict[str, MemoryFile]
    ) -> None:
        """Fill in `supersedes` on the memories being imported, from what their documents say.

        A memory that several others replace together gets their ids in `split_into`. A claim to
        replace that is doubtful, is mutual or names an unknown document only adds a note to the
        report.
        """
        notes = self._report.notes
        links = Replacements(
            {d.name: d.record for d in documents}, {d.name: d.source for d in documents}
        )
        for newer, older in links.sure:
            if Replacement(older, newer) in links.sure:
                notes.append(f"{newer}: it and {older} each claim to replace the other")
            else:
                drafts[newer].supersedes.append(drafts[older].id)
        for older, newers in links.named_together.items():
            joint = [drafts[each].id for each in newers if Replacement(each, older) in links.sure]
            if len(joint) > 1:
                drafts[older].split_into = sorted(joint)
        for newer, older in (link for link in links.doubted if link not in links.sure):
            notes.append(
                f"{older}: it stays in force, though {newer} may replace all or part of it;"
                " if all, say so in its own status"
            )
        for name in links.unresolved:
            notes.append(
                f"{name}: its successor is not among the records; it is {drafts[name].status}"
            )
        # A link that the records no longer state is dropped, but only if this run read both ends.
        names = {draft.id: name for name, draft in drafts.items()}
        for name, old in known.items():
            for kept in old.supersedes:
                if kept not in names and kept not in drafts[name].supersedes:
                    drafts[name].supersedes.append(kept)

    def _save(self, document: Document, draft: MemoryFile, old: MemoryFile | None) -> None:
        """Write an imported document's memory file if it is new or changed, and add to the report.

        A memory that was edited since its import is never overwritten. If its document has changed
        too, an error is raised.
        """
        report, name = self._report, document.name
        if draft.source:
            draft.supersedes.sort()
            draft.imported = f"{document.digest} {digest_of_memory(draft)}"
        if old is None:
            is_note = self._is_a_note(document)
            content = (
                adopted(document, draft)
                if is_note and not document.part
                else draft.serialize().encode()
            )
            if not self._dry_run:
                # Only a note is flushed to disk at once. A record's original stays where it is,
                # so a crash loses nothing.
                self._allocator.publish(draft.filename, content, durable=is_note)
                if is_note and not document.part:
                    os.unlink(document.path)
                    with suppress(OSError):  # This fails unless the subfolder is now empty.
                        os.removedirs(os.path.dirname(document.path))
            report.imported[name] = draft.file_path
        elif draft == old or not old.source:
            report.present.append(name)
        elif not self._previous_imports.is_edited(old):
            content = draft.serialize().encode()
            if not self._dry_run:
                replace_file(self._repo.native(old.file_path), content)
            report.updated[name] = old.file_path
        elif self._previous_imports.has_changed(old, document):
            what = "changed" if old.source == document.source else "moved"
            raise EngramError(
                f"it has {what}, and {old.file_path} has been edited too, so that is kept; move"
                " the edit into the source, then delete the memory and import again"
            )
        else:
            report.present.append(name)
            for older in set(draft.supersedes) - set(old.supersedes):
                report.notes.append(
                    f"{name}: add {format_id(older)} to `supersedes` in {old.file_path}"
                )

    def _is_a_note(self, document: Document) -> bool:
        """Tell whether a document is a note: a file in the memories folder that is not a memory.

        A note that is imported whole is replaced by its memory, while a record stays where it is.
        """
        return is_within(document.path, self._repo.memories_dir)


def stated_id(note: Document) -> int | None:
    """Return the id that a document gives in its frontmatter or its file name's start, or None.

    The document is one in the memories folder that is not yet a memory. Its id is worth keeping,
    since others may already cite it.
    """
    field = _id_field(note.text)
    stated = [values.read_text(field) if field else "", os.path.basename(note.path)[:ID_DIGITS]]
    return next(map(int, filter(is_id, stated)), None)


def adopted(note: Document, draft: MemoryFile) -> bytes:
    """Return the content of the memory file that replaces a stray note in the memories folder.

    If the note is a valid memory but for its file name, its own text is kept with the id updated.
    Otherwise the content is that of `draft`, a new memory whose body is the note's text.
    """
    content = note.text.encode()
    if field := _id_field(note.text):
        content = replace_item(content, field, values.read_text(field) or "\0", format_id(draft.id))
    with suppress(ParseError):
        if MemoryFile.parse(content, draft.filename).paths == draft.paths:
            return content
    return draft.serialize().encode()


def _id_field(text: str) -> frontmatter.Field | None:
    """Return the `id` field of a text's frontmatter, or None if there is none or it is invalid."""
    with suppress(ParseError):
        fields, _ = frontmatter.split(text)
        return fields.get("id")
    return None
