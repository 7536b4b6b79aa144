"""The README in the memories folder, which tells a colleague what the folder is."""

from __future__ import annotations

import json
import os
import shlex
from importlib.metadata import PackageNotFoundError, distribution

from engram.base.files import refuse_symlinks, replace_file
from engram.git.layout import MEMORIES, Repo, list_folder

_PACKAGE = "git-engram"
_README = """\
# Team decisions

Each other markdown file in this folder is one decision: what we chose, and why. `sources.txt`, if
it is here, lists the decision records that we keep elsewhere in the repository.

You can read and edit these files without any tool. engram also searches them, brings them to coding
agents before an edit, and stops a commit that adds what a decision forbids. It needs Python 3.11:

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
| Browse them all | `engram page`, then open `engram.html` |
| Take engram out of your clone | `engram uninstall --keep-agents` |
"""


def create_memories_folder(repo: Repo) -> bool:
    """Create the memories folder with a README, and tell whether the README is new."""
    folder = refuse_symlinks(repo.root, MEMORIES)
    if "readme.md" in map(str.lower, list_folder(folder)):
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
