"""Change a decision's paths, rule, topics or status.

With no option, it opens the decision in your editor.
Nothing else in the file changes, and a record stays valid for its own tools. Each option replaces
the whole list, and an empty value removes it.

examples:
  engram edit 20260314093000 --paths 'src/billing/**' --forbid 'float('
  engram edit 20260314093000 --forbid ''
"""

import os
from argparse import ArgumentParser, Namespace

from engram.base.errors import EngramError
from engram.base.files import refuse_symlinks
from engram.cli.editor import open_in_editor
from engram.cli.options import add_id, add_json, add_keys, keys_from
from engram.cli.output import complain, open_engram, print_json, report_problems, say


def add_arguments(parser: ArgumentParser) -> None:
    add_id(parser)
    add_keys(parser)
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    if keys := keys_from(options, engram.repo):
        edited = engram.edit(options.id, **keys)
        if options.json:
            print_json(edited.to_json())
        else:
            say("\n  ".join([f"{edited.title} ({edited.file_path})", *edited.describe()]))
            complain([*edited.warnings, *(edited.reach.describe() if edited.reach else ())])
    else:
        path = refuse_symlinks(engram.repo.root, engram.get(options.id).file_path)
        if not open_in_editor(engram.repo, os.path.abspath(path)):
            raise EngramError("the editor did not run; set `core.editor`, or give an option")
        engram.recent(limit=1)  # Any read finds the problems in what was typed.
    report_problems(engram)
