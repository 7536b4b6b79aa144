"""Wraps a hook that can't be edited, such as a symlink or a Python script, to run engram first.

The original hook moves to the "originals folder", which is beside the hooks folder and has
`.engram` added to its name. There the hook keeps its name and its depth, and the wrapper makes
symlinks to its former neighbours. So paths built from `$0`, and relative symlinks, lead where they
did.
"""

from __future__ import annotations

import filecmp
import os
import shlex
import shutil

from engram.base.files import draft_path, remove_drafts
from engram.base.system import is_link
from engram.git.layout import list_folder
from engram.githooks import blocks
from engram.githooks.places import write_script

_ORIGINALS_SUFFIX = ".engram"
# In this script, `$twin` is the originals folder.
_RUN_ORIGINAL = """\
original={original} twin="${{0%/*}}/../"{twin}
for file in "${{0%/*}}"/* "${{0%/*}}"/.[!.]*; do
\tlink="$twin/${{file##*/}}"
\t[ -e "$file" ] && [ "${{file##*/}}" != "$original" ] || continue
\t[ -e "$link" ] || [ -L "$link" ] ||
\t\tcommand -p ln -s ../{folder}/"${{file##*/}}" "$link" 2>/dev/null
done
# Another hook may be a symlink to this one, and the original may go by the name it is called.
if [ -L "$0" ] && [ "${{0##*/}}" != "$original" ]; then
\tcommand -p ln -sf "$original" "$twin/${{0##*/}}" && original=${{0##*/}}
fi
[ ! -x "$twin/$original" ] || exec "$twin/$original" "$@\""""


def lines_for(path: str, call: str, original: str) -> list[str]:
    """Return the shell code for a wrapper script that runs engram and then the hook it replaced.

    The code comes as a list of strings. `path` is the wrapper's path, `call` is the shell code that
    runs engram, and `original` is the file name of the replaced hook.
    """
    folder = os.path.basename(os.path.dirname(path))
    names = {"folder": shlex.quote(folder), "twin": shlex.quote(folder + _ORIGINALS_SUFFIX)}
    return [call, _RUN_ORIGINAL.format(original=original, **names)]


def wrap(path: str, call: str) -> None:
    """Replace the hook at `path` with a script that runs the shell code `call`, then that hook.

    The hook is copied to a sibling folder, `<hooks folder>.engram`, before it is replaced, so git
    is never without one.
    """
    folder, name = os.path.split(path)
    kept = os.path.join(folder + _ORIGINALS_SUFFIX, name)
    os.makedirs(os.path.dirname(kept), exist_ok=True)
    remove_drafts(os.path.dirname(kept))
    if os.path.lexists(kept) and not _is_wrappers_link(folder, name) and not _is_copy(kept, path):
        # Another tool replaced our wrapper; the hook that it ran must not be lost.
        _set_aside(kept)
    os.replace(shutil.copy2(path, draft_path(kept), follow_symlinks=False), kept)
    wrapper = blocks.SHEBANG + blocks.block(lines_for(path, call, name), whole_file=True)
    write_script(path, wrapper, 0o755)


def _is_copy(kept: str, path: str) -> bool:
    """Tell whether the file `kept` is a copy of the hook at `path`, as a killed install leaves."""
    if is_link(kept) or is_link(path):
        return is_link(kept) and is_link(path) and os.readlink(kept) == os.readlink(path)
    return filecmp.cmp(kept, path, shallow=False)


def unwrap(path: str, text: str) -> bool:
    """Put back the hook that engram replaced with a wrapper script, and tell whether it was done.

    `path` is the wrapper's path, and `text` its content. Nothing is done if the file is no wrapper,
    or if the original hook is missing.
    """
    name = blocks.original_of(text)
    kept = os.path.join(os.path.dirname(path) + _ORIGINALS_SUFFIX, name or "")
    if not name or not os.path.lexists(kept):
        return False
    if blocks.without_block(text) != blocks.SHEBANG:
        _set_aside(path)  # Someone added lines to the wrapper, which must not be lost.
    os.replace(kept, path)
    return True


def remove_originals_folder(folder: str) -> None:
    """Remove `<folder>.engram`, where engram kept the hooks that it replaced with wrapper scripts.

    The symlinks that the wrappers made there are deleted, and other files move to the hooks folder,
    `folder`. A file whose name is already taken stays where it is, and then `<folder>.engram` stays
    too.
    """
    originals = folder + _ORIGINALS_SUFFIX
    for name in list_folder(originals):
        if _is_wrappers_link(folder, name):
            os.unlink(os.path.join(originals, name))
        elif not os.path.lexists(os.path.join(folder, name)):  # A wrapped hook wrote this file.
            os.rename(os.path.join(originals, name), os.path.join(folder, name))
    if os.path.isdir(originals) and not list_folder(originals):
        os.rmdir(originals)


def _is_wrappers_link(folder: str, name: str) -> bool:
    """Tell whether `<folder>.engram/<name>` is a symlink that one of engram's hook wrappers made.

    A wrapper makes such links so that the original hook, which was moved there, still finds its
    neighbours. Each leads to a file in the hooks folder `folder`, or mirrors a symlink in it.
    """
    link = os.path.join(folder + _ORIGINALS_SUFFIX, name)
    return is_link(link) and (
        os.readlink(link) == f"../{os.path.basename(folder)}/{name}"
        or is_link(os.path.join(folder, name))
    )


def _set_aside(path: str) -> None:
    """Rename a file to a unique `.replaced-*` name, so that it is not overwritten."""
    os.rename(path, f"{path}.replaced-{os.urandom(3).hex()}")
