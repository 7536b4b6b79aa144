import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.embedding_server import EmbeddingServer
from support.project import BIN, IS_WINDOWS, SOURCE, Project, needs_posix

from engram import MemoryFile
from engram.git.plumbing import Git

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Downloads outlive the private HOME that each test gets.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
os.environ.setdefault("PIP_CACHE_DIR", str(Path.home() / ".cache/pip"))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Ada Example\nemail = ada@example.com\n[gc]\nauto = 0\n"
        '[maintenance]\nauto = false\n[protocol "file"]\nallow = always\n'
    )
    for name in list(os.environ):
        if (
            name.startswith(("GIT_", "XDG_", "ENGRAM_", "CLAUDE_", "GITHUB_"))
            and name != "GIT_SSL_CAINFO"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_EDITOR", "true")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    return home


@pytest.fixture(autouse=True)
def skip_what_windows_lacks(request, monkeypatch):
    for marker in request.node.iter_markers("posix"):
        needs_posix(*marker.args)
    if IS_WINDOWS:
        monkeypatch.setenv("HF_HUB_DISABLE_SYMLINKS", "1")  # Wine only pretends to make them.
        monkeypatch.delenv("HF_HUB_ETAG_TIMEOUT", raising=False)  # A socket there takes less.
        monkeypatch.setattr(os, "symlink", lambda *_, **__: needs_posix("symlinks"))
        monkeypatch.setattr(os, "mkfifo", lambda *_: needs_posix("named pipes"), raising=False)


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "repo")


@pytest.fixture
def hooked(project):
    needs_posix("a POSIX shell, to run git's hooks")
    project.engram("init")
    project.commit()
    return project


@pytest.fixture
def parsed(monkeypatch):
    """The id of each file that this process parses."""
    ids, parse = [], MemoryFile.parse

    def counted(content, path):
        ids.append(int(Path(path).name[:14]))
        return parse(content, path)

    monkeypatch.setattr(MemoryFile, "parse", counted)
    return ids


@pytest.fixture
def server():
    started = EmbeddingServer()
    yield started
    started.close()


@pytest.fixture
def source_repository(tmp_path):
    """This project as it stands now, committed to a repository of its own."""
    root = tmp_path / "source"
    for folder in ("src", "hooks"):
        shutil.copytree(SOURCE / folder, root / folder, ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(SOURCE / name, root)
    return Project.create(root)


@pytest.fixture
def unmeasured(monkeypatch):
    """For a test whose commands could not save their coverage."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


@pytest.fixture
def recent_git(project):
    if Git(project.api.repo).runner.version() < (2, 54):
        pytest.skip("hooks in git's config need git 2.54")


@pytest.fixture
def older_git(project):
    if Git(project.api.repo).runner.version() >= (2, 54):
        pytest.skip("from git 2.54 this goes through git's config")


@pytest.fixture
def starts(hooked, tmp_path):
    """Returns how often a hook has started Python since it was last called."""
    log = tmp_path / "starts"
    log.touch()
    counter = hooked.put(
        "../python", f'#!/bin/sh\necho >>{log}\nexec {sys.executable} "$@"\n', 0o755
    )
    with (hooked.root / ".git/engram/hooks/installed.sh").open("a") as installed:
        installed.write(f"engram_python={counter}\n")

    def count():
        lines = log.read_text().count("\n")
        log.write_text("")
        return lines

    return count
