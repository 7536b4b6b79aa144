"""Opening a file in the editor that git would use."""

import os
import subprocess

from engram.base.system import program
from engram.git.layout import Repo
from engram.git.plumbing import Git

_FALLBACKS = ("vi", "editor")
"""Git names one of these if no editor is set. Without a terminal they would wait for ever."""


def open_in_editor(repo: Repo, path: str) -> bool:
    """Open a file in git's editor and wait for it. Tell whether there is one, and it succeeded."""
    editor = Git(repo).program("EDITOR")
    if not editor or (editor in _FALLBACKS and not os.isatty(0)):
        return False
    # As in git, the editor is a line of sh. The path goes in as an argument, never as code.
    return not subprocess.run([program("sh"), "-c", f'{editor} "$@"', editor, path]).returncode
