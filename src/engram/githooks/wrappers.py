"""Running ours before a hook that can't be edited: a symlink, or one in another language.

The original moves to a twin of the hooks folder. There it keeps its name and its depth, and links
stand in for its neighbours, so paths built from `$0` and relative symlinks lead where they did.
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

_TWIN_SUFFIX = ".engram"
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
    folder = os.path.basename(os.path.dirname(path))
    names = {"folder": shlex.quote(folder), "twin": shlex.quote(folder + _TWIN_SUFFIX)}
    return [call, _RUN_ORIGINAL.format(original=original, **names)]


def wrap(path: str, call: str) -> None:
    """Put a wrapper in place of a hook. The hook is copied first, so that git never lacks it."""
    folder, name = os.path.split(path)
    kept = os.path.join(folder + _TWIN_SUFFIX, name)
    os.makedirs(os.path.dirname(kept), exist_ok=True)
    remove_drafts(os.path.dirname(kept))
    if os.path.lexists(kept) and not _is_stand_in(folder, name) and not _is_copy(kept, path):
        # Another tool replaced our wrapper; the hook that it ran must not be lost.
        _set_aside(kept)
    os.replace(shutil.copy2(path, draft_path(kept), follow_symlinks=False), kept)
    wrapper = blocks.SHEBANG + blocks.block(lines_for(path, call, name), whole_file=True)
    write_script(path, wrapper, 0o755)


def _is_copy(kept: str, path: str) -> bool:
    """Tell whether an install that was killed has copied this very hook already."""
    if is_link(kept) or is_link(path):
        return is_link(kept) and is_link(path) and os.readlink(kept) == os.readlink(path)
    return filecmp.cmp(kept, path, shallow=False)


def unwrap(path: str, text: str) -> bool:
    """Put the original back, if `text` is a wrapper that has one."""
    name = blocks.original_of(text)
    kept = os.path.join(os.path.dirname(path) + _TWIN_SUFFIX, name or "")
    if not name or not os.path.lexists(kept):
        return False
    if blocks.without_block(text) != blocks.SHEBANG:
        _set_aside(path)  # Someone added lines of their own.
    os.replace(kept, path)
    return True


def remove_twin(folder: str) -> None:
    twin = folder + _TWIN_SUFFIX
    for name in list_folder(twin):
        if _is_stand_in(folder, name):
            os.unlink(os.path.join(twin, name))
        elif not os.path.lexists(os.path.join(folder, name)):  # A hook wrote it beside itself.
            os.rename(os.path.join(twin, name), os.path.join(folder, name))
    if os.path.isdir(twin) and not list_folder(twin):
        os.rmdir(twin)


def _is_stand_in(folder: str, name: str) -> bool:
    link = os.path.join(folder + _TWIN_SUFFIX, name)
    return is_link(link) and (
        os.readlink(link) == f"../{os.path.basename(folder)}/{name}"
        or is_link(os.path.join(folder, name))
    )


def _set_aside(path: str) -> None:
    os.rename(path, f"{path}.replaced-{os.urandom(3).hex()}")
