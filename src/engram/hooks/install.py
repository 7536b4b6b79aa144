"""Putting engram's call into each hook, and taking it out without a trace."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from importlib.util import find_spec

from engram.base.errors import EngramError
from engram.base.files import replace_file
from engram.hooks import blocks, lefthook
from engram.hooks.places import Places, read_script
from engram.hooks.status import hook_states
from engram.repo.layout import Repo, list_folder

_SHIPPED_SCRIPTS = os.path.join(os.path.dirname(__file__), "scripts")
# Managers rename a hook that is in their way, with our block in it.
_SUFFIXES = ("", ".legacy", ".old")


def install(repo: Repo) -> list[str]:
    """Install all that can be. The result says what is left to add by hand."""
    places = Places(repo)
    _copy_scripts(places.scripts)
    by_hand, for_lefthook = {}, []
    for hook in blocks.HOOKS:
        try:
            if places.off_limits:
                raise EngramError(places.off_limits)
            if not places.is_lefthook(hook):
                _install_in_script(places, hook)
            elif lefthook.can_add(repo, hook):
                for_lefthook.append(hook)
            else:
                raise EngramError("lefthook manages it")
        except EngramError as error:
            by_hand[hook] = _instructions(places, hook, str(error))
    if for_lefthook:
        _add_to_lefthook(repo, for_lefthook)
    return [by_hand[s.name] for s in hook_states(repo) if not s.active and s.name in by_hand]


def uninstall(repo: Repo) -> None:
    places = Places(repo)
    folders = {places.default} if not os.path.islink(places.default) else set()
    if not places.off_limits:
        folders.add(os.path.dirname(places.folder) if places.is_husky else places.folder)
    for folder in folders:
        for hook in blocks.HOOKS:
            for suffix in _SUFFIXES:
                _remove_block(os.path.join(folder, hook + suffix))
        _remove_twin(folder)
    _remove_block(os.path.join(repo.root, lefthook.LOCAL_CONFIG))
    _remove_block(_exclude_file(repo))
    shutil.rmtree(places.scripts, ignore_errors=True)


def _copy_scripts(target: str) -> None:
    for name in (*blocks.HOOKS, "common.sh"):
        _write(os.path.join(target, name), read_script(os.path.join(_SHIPPED_SCRIPTS, name)))
    found = {
        "engram_python": sys.executable,
        "engram_path": _import_root("engram"),
        "engram_yaml_path": _import_root("yaml"),
    }
    lines = (f"{name}={shlex.quote(value)}\n" for name, value in found.items())
    _write(os.path.join(target, "installed.sh"), "".join(lines))


def _import_root(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is a dependency"
    return os.path.dirname(os.path.dirname(spec.origin))


def _install_in_script(places: Places, hook: str) -> None:
    path = places.file_for(hook)
    call = blocks.call(hook, nearby=places.folder == places.default)
    text = read_script(path)
    is_run = os.access(path, os.X_OK | os.R_OK) or places.is_husky
    if not os.path.lexists(path):
        _write(path, blocks.SHEBANG + blocks.block([call], whole_file=True), 0o755)
    elif original := blocks.wrapped_name(text):
        _write(path, blocks.wrapper(call, os.path.basename(places.folder), original), 0o755)
    elif os.path.isfile(path) and not os.path.islink(path) and is_run and blocks.is_shell(text):
        _write(path, blocks.with_block(text, [call]))
    elif blocks.MADE_BY_US in text and not os.path.islink(path):
        _write(path, blocks.with_block(text, [call]), 0o755)  # Ours, with its mode lost.
    elif places.is_in_worktree(path):
        raise EngramError("it is no plain, executable shell script, and may be tracked")
    else:
        _wrap(path, call)


def _wrap(path: str, call: str) -> None:
    folder, name = os.path.split(path)
    kept = os.path.join(blocks.twin_of(folder), name)
    os.makedirs(os.path.dirname(kept), exist_ok=True)
    if os.path.lexists(kept) and not _is_stand_in(kept):
        # Another tool has replaced our wrapper, and the hook that it ran must not be lost.
        os.rename(kept, f"{kept}.replaced-{os.urandom(3).hex()}")
    draft = f"{path}.engram-new"
    _write(draft, blocks.wrapper(call, os.path.basename(folder), name), 0o755)
    os.replace(path, kept)
    os.replace(draft, path)


def _remove_block(path: str) -> None:
    text = "" if os.path.islink(path) else read_script(path)
    if blocks.BEGIN not in text:
        return
    try:
        rest = blocks.without_block(text)
    except EngramError as error:
        raise EngramError(f"{path}: {error}") from None
    name = blocks.wrapped_name(text)
    kept = os.path.join(blocks.twin_of(os.path.dirname(path)), name or "")
    if name and os.path.lexists(kept):
        os.replace(kept, path)
    elif blocks.MADE_BY_US in text and rest in ("", blocks.SHEBANG):
        os.unlink(path)
    else:
        _write(path, rest)


def _remove_twin(folder: str) -> None:
    twin = blocks.twin_of(folder)
    for name in list_folder(twin):
        if _is_stand_in(os.path.join(twin, name)):
            os.unlink(os.path.join(twin, name))
        elif not os.path.lexists(os.path.join(folder, name)):  # A hook wrote it beside itself.
            os.rename(os.path.join(twin, name), os.path.join(folder, name))
    if os.path.isdir(twin) and not list_folder(twin):
        os.rmdir(twin)


def _is_stand_in(path: str) -> bool:
    twin, name = os.path.split(path)
    folder = os.path.basename(twin).removesuffix(blocks.twin_of(""))
    return os.path.islink(path) and os.readlink(path) == f"../{folder}/{name}"


def _add_to_lefthook(repo: Repo, hooks: list[str]) -> None:
    config = os.path.join(repo.root, lefthook.LOCAL_CONFIG)
    if not os.path.exists(config):
        exclude = _exclude_file(repo)
        _write(exclude, blocks.with_block(read_script(exclude), [f"/{lefthook.LOCAL_CONFIG}"]))
    own_text = blocks.without_block(read_script(config))
    lines = [line for hook in hooks for line in lefthook.entry_for(hook)]
    _write(config, own_text + blocks.block(lines, whole_file=not own_text))


def _exclude_file(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "info", "exclude")


def _instructions(places: Places, hook: str, why: str) -> str:
    if places.is_lefthook(hook):
        return f"{hook}: {why}. Add to lefthook.yml:\n" + "\n".join(lefthook.entry_for(hook))
    path, call = places.file_for(hook), blocks.call(hook, nearby=False)
    return f"{hook}: {why}. Make {path} executable, and have it run this sh:\n  {call}"


def _write(path: str, text: str, mode: int | None = None) -> None:
    replace_file(path, os.fsencode(text), mode)
