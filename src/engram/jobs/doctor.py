"""The `doctor` command: checking what engram depends on, and naming the repair for failures."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal

from engram.agents.config_files import UnsafeEditError
from engram.agents.configs import COMMAND
from engram.agents.setup import configured_agents, edits_to_set_up
from engram.base.errors import EngramError
from engram.base.record import Record
from engram.base.system import find_program
from engram.cache.database import IN_MEMORY
from engram.cache.freshness import Cache
from engram.cache.store import Store
from engram.cache.sync import Sync
from engram.cache.worktree import Checkout
from engram.git.layout import Repo
from engram.git.plumbing import Git
from engram.githooks.status import hook_states
from engram.jobs.check import check
from engram.jobs.importing.discovery import unlisted_places
from engram.jobs.status import embedder_state
from engram.jobs.tracking import tracking_warnings
from engram.search.embeddings import settings_path
from engram.search.embeddings.opt_in import index_for
from engram.watch.lease import describe_watcher, running_watcher

Health = Literal["ok", "warning", "bad memories", "broken"]


class Diagnosis(Record):
    """One line of the doctor's report: what was examined, how healthy it is, and the details."""

    subject: str
    health: Health
    detail: str


def diagnose(repo: Repo) -> Iterator[Diagnosis]:
    """Examine each thing that engram depends on, and yield one or more diagnoses for each.

    An examination that raises an error is reported as "broken", and the others still run.
    """
    examinations = {
        "git": _git,
        "fts5": _fts5,
        "cache": _cache,
        "memories": _memories,
        "hooks": _hooks,
        "agents": _agents,
        "watcher": _watcher,
        "embedder": _embedder,
    }
    for subject, examine in examinations.items():
        try:
            for health, detail in examine(repo):
                yield Diagnosis(subject=subject, health=health, detail=detail)
        except (EngramError, OSError) as error:
            yield Diagnosis(subject=subject, health="broken", detail=str(error))


def _git(repo: Repo) -> Iterator[tuple[Health, str]]:
    """Check that git is recent enough, and warn of settings that hide memories from it."""
    yield "ok", Git(repo).runner.require_recent()
    for warning in tracking_warnings(repo):
        yield "warning", warning


def _fts5(repo: Repo) -> Iterator[tuple[Health, str]]:
    """Check that SQLite has the FTS5 full-text extension, by opening a store in memory."""
    with Store(IN_MEMORY):
        yield "ok", "available"


def _cache(repo: Repo) -> Iterator[tuple[Health, str]]:
    """Check that the cache is intact and agrees with the memory files, and rebuild it if not."""
    cache, files = Cache.of_worktree(repo), Checkout(repo)
    cache.sync()

    def is_sound(store: Store) -> bool:
        with Store(IN_MEMORY, indexed=False) as rebuilt:
            Sync(files, rebuilt).apply()
            rows = zip_longest(store.newest(), rebuilt.newest())
            return store.is_intact() and all(str(kept) == str(read) for kept, read in rows)

    if cache.read(is_sound):
        yield "ok", "intact, and equal to the files"
    else:
        cache.sync(rebuild=True)
        yield "warning", "it was damaged, and has been rebuilt"


def _memories(repo: Repo) -> Iterator[tuple[Health, str]]:
    """Yield a diagnosis for each finding about the memory files in the working tree."""
    findings = check(repo)
    for finding in findings:
        yield "bad memories" if finding.level == "error" else "warning", str(finding)
    if not findings:
        yield "ok", "no problems"
    for path in unlisted_places(repo).records:
        yield "warning", f"{path} holds records that are not read; run `engram import`"


def _hooks(repo: Repo) -> Iterator[tuple[Health, str]]:
    """Check that each git hook reaches a working engram, and group the failures by cause."""
    inactive: dict[str, list[str]] = {}
    for state in hook_states(repo):
        if not state.active:
            inactive.setdefault(state.detail, []).append(state.name)
    for detail, names in inactive.items():
        yield "warning", f"{', '.join(names)}: not active: {detail}"
    if not inactive:
        yield "ok", "git reaches a working engram through each"


def _agents(repo: Repo) -> Iterator[tuple[Health, str]]:
    """Check that each configured coding agent can start engram and has up-to-date settings."""
    if not (agents := configured_agents(repo)):
        yield "ok", "none is set up; see `engram setup --help`"
    elif not find_program(COMMAND):
        yield "warning", f"they start `{COMMAND}`, which is not on PATH; add its folder"
    for agent in agents:
        try:
            full_edits = edits_to_set_up(repo, agent, start_only=False)
            start_only_edits = edits_to_set_up(repo, agent, start_only=True)
        except (EngramError, UnsafeEditError) as error:
            yield "warning", f"{agent}: can't be checked: {error}"
            continue
        if not full_edits:
            yield "ok", f"{agent}: set up"
        elif not start_only_edits:
            yield "ok", f"{agent}: set up, with the index at the start only"
        else:
            files = ", ".join(full_edits)
            yield "warning", f"{agent}: {files} not as it should be; run `engram setup {agent}`"


def _watcher(repo: Repo) -> Iterator[tuple[Health, str]]:
    """Yield an "ok" diagnosis that says whether the background file watcher is running."""
    yield "ok", describe_watcher(running_watcher(repo))


def _embedder(repo: Repo) -> Iterator[tuple[Health, str]]:
    """Check that semantic search, if it is on, works and has a vector for every text."""
    enabled, description = embedder_state(repo)
    if not enabled:
        yield "warning" if os.path.exists(settings_path(repo)) else "ok", description
        return

    if index := index_for(repo):
        # This embeds a query, so it fails if the embedder doesn't work.
        index.prepare_query("probe")
        if pending := len(Cache.of_worktree(repo).read(index.pending)):
            yield "warning", f"{description}; {pending} texts have no vector, so run `engram sync`"
        else:
            yield "ok", description
