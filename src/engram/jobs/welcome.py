"""The README in the memories folder, which tells a colleague what the folder is."""

from __future__ import annotations

import json
import os
import shlex
from importlib.metadata import PackageNotFoundError, distribution

from engram.base.files import refuse_symlinks, replace_file
from engram.base.system import to_text
from engram.git.layout import MEMORIES, Repo, list_folder
from engram.git.plumbing import Git

_PACKAGE = "git-engram"
_README = """\
# Team decisions

Each markdown file here, apart from this one, is a decision: what we chose, and why. If there is a
`sources.txt`, it lists the decision records that we keep elsewhere in the repository.

You can read and edit these files without any tool. engram also searches them, brings them to coding
agents before an edit, and stops a commit that adds what a decision forbids. With Python 3.11 or
later:

```sh
pipx install {source}
engram init    # once in each clone: installs the git hooks
```

The Python package is `git-engram`. The one called `engram` is someone else's.

| To | Run |
|---|---|
| Find a decision | `engram search why do we retry` |
| See what governs a file | `engram recall src/pay.py` |
| Record a decision | `engram new "Its title"` |
| Browse them all | `engram page -o ../decisions.html`, then open that file |
| Stop using engram | `engram uninstall --keep-committed`, then `pipx uninstall git-engram` |
"""


def create_memories_folder(repo: Repo) -> bool:
    """Create the memories folder with a README, and tell whether the README is new."""
    folder = refuse_symlinks(repo.root, MEMORIES)
    # In a sparse checkout, the team's README may be only in git's index.
    tracked = (os.path.basename(to_text(entry.path)) for entry in Git(repo).tracked(MEMORIES))
    if any(name.lower().startswith("readme") for name in (*list_folder(folder), *tracked)):
        return False
    text = _README.format(source=shlex.quote(_source_of_package()))
    replace_file(os.path.join(folder, "README.md"), text.encode())
    return True


def _source_of_package() -> str:
    """Return what a colleague gives to pipx to get engram from where this copy came from."""
    try:
        origin = json.loads(distribution(_PACKAGE).read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {"url": ""}
    if not origin:  # Only a package that came from an index has no such file.
        return _PACKAGE
    if "vcs_info" in origin and not origin["url"].startswith("file:"):
        return f"git+{origin['url']}"
    return "PATH-TO-A-CLONE-OF-ENGRAM"  # A path of this machine would mean nothing to others.
