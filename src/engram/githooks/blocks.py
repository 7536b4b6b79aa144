"""Editing a hook's text. Everything outside engram's marked block stays as it is, to the byte."""

from __future__ import annotations

import re
import shlex

from engram.base.errors import EngramError

CHECKS = ("pre-commit", "pre-merge-commit", "pre-push")
HOOKS = ("post-checkout", "post-merge", "post-rewrite", "post-commit", "post-applypatch", *CHECKS)

BEGIN, END = "# >>> engram >>>", "# <<< engram <<<"
SHEBANG = "#!/bin/sh\n"
MADE_BY_US = "# engram made this file; `engram hook uninstall` removes it."
_ADDED_BY_US = "# Added by engram; `engram hook uninstall` takes it out."

_BLOCK = re.compile(rf"^{BEGIN}[ \t\r]*\n(?:(?!{BEGIN}).*\n)*?{END}[ \t\r]*(?:\n|\Z)", re.MULTILINE)
_ORIGINAL = re.compile(r"^original=([a-z-]+(?:\.legacy)?) twin=", re.MULTILINE)
_SHELL = re.compile(r"#! *(?:\S*/env +(?:-S +)?|\S*/)(?:sh|bash|dash|ash|ksh|mksh|zsh)(?: .*)?\n")
# Such as `"exec" "python3" "$0"`: the rest is in another language, which would trip on ours.
_POLYGLOT = re.compile(r"""^[^#\n(`]*\bexec\b[^\n(`]*[ "']\$\{?0\b""", re.MULTILINE)

# Beside git's own hooks folder the scripts are found for free. Anywhere else git is asked, so
# that a tracked hook holds no path of one machine, and does nothing for those without engram.
_NEARBY = "${0%/*}/../engram/hooks"
_ASK_GIT = "$(git rev-parse --git-common-dir)/engram/hooks"


def call(hook: str, *, nearby: bool) -> str:
    """The sh that runs our hook, and leaves the shell and its stdin as they were."""
    run = _run(hook, f'engram_hooks="{_NEARBY if nearby else _ASK_GIT}"')
    if hook != "pre-push":
        return f"{run} </dev/null || {_otherwise(hook)}"
    refs = "\n$engram_refs\nENGRAM_REFS"
    return (
        """engram_refs=$(while IFS= read -r line; do printf '%s\\n' "$line"; done)\n"""
        f"{run} <<ENGRAM_REFS || {_otherwise(hook)}{refs}\n"
        f'[ -z "$engram_refs" ] || exec <<ENGRAM_REFS{refs}'
    )


def stand_in_for_lfs(hook: str) -> list[str]:
    """git-lfs installs its pre-push only where there is none, and without it uploads nothing."""
    if hook != "pre-push":
        return []
    # The folder may be left over from before git-lfs was removed from this machine.
    has_no_lfs = '[ ! -d "${0%/*}/../lfs/objects" ] || ! git lfs version >/dev/null 2>&1'
    return [
        f'{has_no_lfs} ||\n\tgit lfs pre-push "$@" <<ENGRAM_REFS || exit\n$engram_refs\nENGRAM_REFS'
    ]


def command(hook: str) -> str:
    """The same on one line for a hook manager's config, to be followed by the hook's arguments."""
    with_stdin = _run(hook, f'engram_hooks="{_ASK_GIT}"') + f" || {_otherwise(hook)}"
    line = with_stdin if hook == "pre-push" else call(hook, nearby=False)
    return f"sh -c {shlex.quote(line)} engram"


def for_config(hook: str) -> str:
    """The same for git's config. Git adds the hook's arguments, which the closing `:` takes."""
    find = f'engram_hooks=.git/engram/hooks; [ -d $engram_hooks ] || engram_hooks="{_ASK_GIT}"'
    return _run(hook, f"engram_route=config {find}") + f" || {_otherwise(hook)}; :"


def _run(hook: str, find_scripts: str) -> str:
    script = f'"$engram_hooks/{hook}"'
    return f"(set +e; {find_scripts}; [ ! -f {script} ] || . {script})"


def _otherwise(hook: str) -> str:
    # Only status 10 means bad memories. A damaged script must not stop git.
    return "[ $? -ne 10 ] || exit 1" if hook in CHECKS else ":"


def block(lines: list[str], *, whole_file: bool = False) -> str:
    return "\n".join([BEGIN, MADE_BY_US if whole_file else _ADDED_BY_US, *lines, END, ""])


def original_of(text: str) -> str | None:
    """The name of the hook that a wrapper runs, or None if `text` is no wrapper."""
    found = _ORIGINAL.search(text)
    return found[1] if found else None


def is_shell(text: str) -> bool:
    """Whether lines of sh can go in at the top. Git runs a file with no shebang through sh."""
    has_shell = _SHELL.match(text) if text.startswith("#!") else "\0" not in text
    return bool(has_shell) and not _POLYGLOT.search(without_block(text))


def with_block(text: str, lines: list[str]) -> str:
    """Just below the first line, where no `exit` or `exec` can come before it."""
    rest = without_block(text)
    top = rest.index("\n") + 1 if rest.startswith("#!") else 0
    return rest[:top] + block(lines, whole_file=MADE_BY_US in text) + rest[top:]


def with_block_in_place(text: str, lines: list[str]) -> str:
    return _BLOCK.sub(lambda _: block(lines, whole_file=MADE_BY_US in text), text)


def without_block(text: str) -> str:
    rest = _BLOCK.sub("", text)
    if re.search(rf"^(?:{BEGIN}|{END})\s*$", rest, re.MULTILINE):
        raise EngramError(f"it has only one of the lines `{BEGIN}` and `{END}`; delete that line")
    return rest
