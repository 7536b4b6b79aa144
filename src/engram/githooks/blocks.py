"""Builds the shell code that calls engram from a git hook, and edits it into a hook's text.

The code goes in a block between two marker lines. Everything outside that block stays as it is, to
the byte.
"""

from __future__ import annotations

import re
import shlex

from engram.base.errors import EngramError

# These hooks can refuse a commit or a push. The other hooks only sync the cache.
CHECKS = ("pre-commit", "pre-merge-commit", "pre-push")
HOOKS = ("post-checkout", "post-merge", "post-rewrite", "post-commit", "post-applypatch", *CHECKS)

BEGIN, END = "# >>> engram >>>", "# <<< engram <<<"
SHEBANG = "#!/bin/sh\n"
MADE_BY_US = "# engram made this file; `engram hook uninstall` removes it."
_ADDED_BY_US = "# Added by engram; `engram hook uninstall` takes it out."

_BLOCK = re.compile(rf"^{BEGIN}[ \t\r]*\n(?:(?!{BEGIN}).*\n)*?{END}[ \t\r]*(?:\n|\Z)", re.MULTILINE)
_ORIGINAL = re.compile(r"^original=([a-z-]+(?:\.legacy)?) twin=", re.MULTILINE)
_SHELL = re.compile(r"#! *(?:\S*/env +(?:-S +)?|\S*/)(?:sh|bash|dash|ash|ksh|mksh|zsh)(?: .*)?\n")
# This finds a script that runs itself again, as in `"exec" "python3" "$0"`. Such a file is also
# read as another language, in which engram's lines would be a syntax error.
_POLYGLOT = re.compile(r"""^[^#\n(`]*\bexec\b[^\n(`]*[ "']\$\{?0\b""", re.MULTILINE)

# A hook in git's own hooks folder finds engram's scripts by a relative path, without starting git.
# A hook anywhere else asks git. That way a tracked hook holds no path specific to one machine, and
# does nothing for people without engram.
_NEARBY = "${0%/*}/../engram/hooks"
_ASK_GIT = "$(git rev-parse --git-common-dir)/engram/hooks"


def call(hook: str, *, nearby: bool) -> str:
    """Return the shell code that runs engram's script for `hook` from inside a hook file.

    The code leaves the shell's state and its stdin as they were, for the rest of the file. With
    `nearby` it finds the script relative to the hook file, and otherwise it asks git.
    """
    run = _run(hook, f'engram_hooks="{_NEARBY if nearby else _ASK_GIT}"')
    if hook != "pre-push":
        return f"{run} </dev/null || {_on_failure(hook)}"
    refs = "\n$engram_refs\nENGRAM_REFS"
    return (
        """engram_refs=$(while IFS= read -r line; do printf '%s\\n' "$line"; done)\n"""
        f"{run} <<ENGRAM_REFS || {_on_failure(hook)}{refs}\n"
        f'[ -z "$engram_refs" ] || exec <<ENGRAM_REFS{refs}'
    )


def lfs_call(hook: str) -> list[str]:
    """Return the shell code that runs git-lfs from a pre-push hook that engram created.

    git-lfs installs its own pre-push hook only where there is none, and without that hook it
    uploads nothing. The code is returned as a list of one string, or an empty list for any other
    hook.
    """
    if hook != "pre-push":
        return []
    # The lfs/objects folder may be left over from before git-lfs was removed from this machine.
    has_no_lfs = '[ ! -d "${0%/*}/../lfs/objects" ] || ! git lfs version >/dev/null 2>&1'
    return [
        f'{has_no_lfs} ||\n\tgit lfs pre-push "$@" <<ENGRAM_REFS || exit\n$engram_refs\nENGRAM_REFS'
    ]


def command(hook: str) -> str:
    """Return a one-line command that runs engram's script for `hook`, for a hook manager's config.

    The caller appends the hook's arguments to the command.
    """
    with_stdin = _run(hook, f'engram_hooks="{_ASK_GIT}"') + f" || {_on_failure(hook)}"
    line = with_stdin if hook == "pre-push" else call(hook, nearby=False)
    return f"sh -c {shlex.quote(line)} engram"


def for_config(hook: str) -> str:
    """Return the command that runs engram's script for `hook`, for a hook defined in git's config.

    Git appends the hook's arguments to the command, and the closing `:` absorbs them.
    """
    find = f'engram_hooks=.git/engram/hooks; [ -d $engram_hooks ] || engram_hooks="{_ASK_GIT}"'
    return _run(hook, f"engram_route=config {find}") + f" || {_on_failure(hook)}; :"


def _run(hook: str, find_scripts: str) -> str:
    """Return shell code that sources engram's script for `hook`, if it exists, in a subshell.

    `find_scripts` is the shell code that sets `$engram_hooks` to the folder of scripts.
    """
    script = f'"$engram_hooks/{hook}"'
    return f"(set +e; {find_scripts}; [ ! -f {script} ] || . {script})"


def _on_failure(hook: str) -> str:
    """Return the shell code to run when engram's script for `hook` exits with a non-zero status."""
    # Only status 10 means bad memories. A damaged script must not stop git.
    return "[ $? -ne 10 ] || exit 1" if hook in CHECKS else ":"


def block(lines: list[str], *, whole_file: bool = False) -> str:
    """Return `lines` joined between the marker comments that delimit engram's part of a file.

    With `whole_file`, a comment under the first marker says that engram made the file, which lets
    uninstalling delete it.
    """
    return "\n".join([BEGIN, MADE_BY_US if whole_file else _ADDED_BY_US, *lines, END, ""])


def original_of(text: str) -> str | None:
    """Given a hook script's text, return the name of the hook that it wraps, or None if none.

    A wrapper is a script that engram puts in place of a hook that it can't edit. It runs engram,
    and then the original hook.
    """
    found = _ORIGINAL.search(text)
    return found[1] if found else None


def is_shell(text: str) -> bool:
    """Tell whether a hook's text is a shell script at whose top engram can safely insert lines.

    A text file with no shebang counts, since git runs such a file through sh.
    """
    has_shell = _SHELL.match(text) if text.startswith("#!") else "\0" not in text
    return bool(has_shell) and not _POLYGLOT.search(without_block(text))


def with_block(text: str, lines: list[str]) -> str:
    """Return a file's `text` with `lines` inserted at the top, between engram's marker comments.

    Any block that engram inserted earlier is removed. The new one goes just below the shebang, so
    that no `exit` or `exec` can come before it.
    """
    rest = without_block(text)
    top = rest.index("\n") + 1 if rest.startswith("#!") else 0
    return rest[:top] + block(lines, whole_file=MADE_BY_US in text) + rest[top:]


def with_block_in_place(text: str, lines: list[str]) -> str:
    """Return a file's `text` with `lines` replacing what is between engram's marker comments."""
    return _BLOCK.sub(lambda _: block(lines, whole_file=MADE_BY_US in text), text)


def without_block(text: str) -> str:
    """Return a file's `text` without engram's begin and end markers and the lines between them.

    Raise an error if one marker appears without the other.
    """
    rest = _BLOCK.sub("", text)
    if re.search(rf"^(?:{BEGIN}|{END})\s*$", rest, re.MULTILINE):
        raise EngramError(f"it has only one of the lines `{BEGIN}` and `{END}`; delete that line")
    return rest
