"""A real git repository to test in."""

import json
import os
import shutil
import sqlite3
import subprocess
import sysconfig
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from engram import Engram, MemoryFile, Store

BIN = Path(sysconfig.get_path("scripts"))
IS_WINDOWS = os.name == "nt"
SOURCE = Path(__file__).parents[2]
FOLDER = ".agents/memories"
A, B, C, D, E = range(20260101000001, 20260101000006)


def needs_posix(what):
    if IS_WINDOWS:
        pytest.skip(f"needs {what}")


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.folder = self.root / FOLDER

    @classmethod
    def create(cls, root, *options):
        project = cls(root)
        project.root.mkdir(parents=True, exist_ok=True)
        project.git("init", "-q", "-b", "main", *options)
        project.put("code.py", "print(1)\n")
        project.commit()
        return project

    def run(self, *command, status=0, stdin="", env=None, cwd=None):
        if command[0] == "sh":
            needs_posix("a POSIX shell")
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.root,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, **(env or {})},
            timeout=400,
        )
        if "cannot spawn" in done.stderr:
            needs_posix("a POSIX shell, which git starts for this")
        assert status is None or done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        assert "engram: unexpected" not in done.stderr, done.stderr
        return done

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options)

    def engram(self, *arguments, **options):
        return self.run(BIN / "engram", *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.engram(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [BIN / "engram", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.root, **{**pipes, **options})

    def put(self, path, content, mode=None):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        if mode:
            needs_posix("a POSIX shell, to run a script")
            file.chmod(mode)
        return file

    def write(self, id, title="A decision", body="Because.", slug="a", **fields):
        memory = MemoryFile(id, title, body, slug=slug, **fields)
        return self.put(memory.file_path, memory.serialize())

    def commit(self, *options, **run_options):
        self.git("add", "-A")
        return self.git("commit", "-q", "--allow-empty", "-m", "x", *options, **run_options)

    def move(self, *moves):
        """Commit them, each an old path and a new one."""
        for old, new in moves:
            (self.root / new).parent.mkdir(exist_ok=True)
            self.git("mv", old, new)
        self.commit()

    def branch(self, name, *memories, start="main"):
        """Commit memories, each an id or a dict for `write`, on a new branch, and go back."""
        self.git("checkout", "-q", "-b", name, start)
        for memory in memories:
            self.write(**(memory if isinstance(memory, dict) else {"id": memory, "slug": name}))
        self.commit()
        self.git("checkout", "-q", "main")

    def thin_clone(self):
        """Sparse, and without the blobs that it has not checked out."""
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{self.root}", "../thin")
        return Project(self.root.with_name("thin"))

    def worktree(self, name, *arguments):
        self.git("worktree", "add", "-q", self.root.with_name(name), *arguments)
        return Project(self.root.with_name(name))

    @property
    def api(self):
        return Engram(self.root)

    @property
    def db(self):
        return Path(self.api.repo.db_path)

    def sql(self, query):
        """Straight from the cache, since any read through engram would refresh it."""
        uri = Store.connection_uri(self.db) + "?mode=rw"
        with closing(sqlite3.connect(uri, uri=True)) as db, db:
            return db.execute(query).fetchall()

    def cached(self):
        try:
            return dict(self.sql("SELECT id, title FROM memories"))
        except sqlite3.Error:
            return None

    def cached_ids(self):
        cached = self.cached()
        return None if cached is None else sorted(cached)

    def found(self, query, **options):
        return [hit.id for hit in self.api.search(query, **options)]

    def codes(self, **options):
        return [finding.code for finding in self.api.check(**options)]

    def settle(self):
        """Sync until every file's timestamps are old enough to be trusted."""
        query = "SELECT 1 FROM memories WHERE signature = 0"
        wait_until(lambda: self.api.sync() and not self.sql(query))


def run_on_a_terminal(command, cwd, env=None):
    needs_posix("a pty")
    ours, theirs = os.openpty()
    with subprocess.Popen(command, cwd=cwd, stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        output = b""
        with suppress(OSError):  # How Linux reports the end of a terminal.
            while piece := os.read(ours, 4096):
                output += piece
    os.close(ours)
    return output.decode()


def remove_tree(folder):
    for path in Path(folder).glob(".git/objects/*/*"):  # Windows deletes no read-only file.
        path.chmod(0o644)
    if IS_WINDOWS:  # An open file keeps its folder until it is closed.
        wait_until(lambda: shutil.rmtree(folder, ignore_errors=True) or not Path(folder).exists())
    else:
        shutil.rmtree(folder)


def snapshot(folder):
    """Every byte, mode and link under a folder."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in Path(folder).rglob("*")
    }


def in_namespace(project, flags, setup="true"):
    """What goes before a command to run it in namespaces of its own."""
    needs_posix("a POSIX shell")
    prefix = ["unshare", flags, "sh", "-c", f'{setup} && exec "$@"', "-"]
    if not shutil.which("unshare") or project.run(*prefix, "true", status=None).returncode:
        pytest.skip("user namespaces are not available")
    return prefix
