"""Records to test with, and the copies that earlier versions made of them."""

from zlib import crc32

from support.project import FOLDER

from engram import MemoryFile

LIST = f"{FOLDER}/sources.txt"


def adr(title, status="Accepted", date="2024-01-01", text="Because."):
    return f"# {title}\n\nDate: {date}\n\n## Status\n\n{status}\n\n## Decision\n\n{text}\n"


def imported(project, files, *arguments, status=0):
    """Write the files, import them, and return every memory by title, and what was printed."""
    for name, text in files.items():
        project.put(name, text)
    done = project.engram("import", *arguments, status=status)
    return by_title(project), done.stdout + done.stderr


def by_title(project, **options):
    hits = project.api.recent(include_superseded=True, limit=100, **options)
    return {hit.title: project.api.get(hit.id, **options) for hit in hits}


def in_force(project, **options):
    return sorted(hit.title for hit in project.api.recent(limit=100, **options))


def old_copy(id, source, title, body, supersedes=()):
    """The text of an unedited copy, as 0.3.1 wrote them."""
    copy = MemoryFile(id, title, body, supersedes=supersedes)
    written = " ".join(map(str, (title, "accepted", [], list(supersedes), [], [], *body.split())))
    copy.source, copy.imported = source, f"00000000 {crc32(written.encode()):08x}"
    return copy.serialize()
