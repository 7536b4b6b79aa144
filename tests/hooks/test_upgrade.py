"""Beside what another version of engram has left, or is still running."""

import shutil

from support.project import SOURCE, A, B

from engram import __version__


def test_the_scripts_of_an_older_version_are_mended_by_the_next_hook(hooked):
    scripts = hooked.root / ".git/engram/hooks"
    installed = scripts / "installed.sh"
    installed.write_text(installed.read_text().replace(__version__, "0.3.1"))
    (scripts / "pre-push").write_text("# Outdated.\n")
    hooked.write(A)
    hooked.commit()
    assert (scripts / "pre-push").read_text() == (SOURCE / "hooks/pre-push").read_text()


def test_two_versions_share_no_rows_and_stop_rebuilding(project, tmp_path):
    other = shutil.copytree(SOURCE / "src/engram", tmp_path / "other/engram")
    version = other / "__init__.py"
    version.write_text(version.read_text().replace(__version__, "99.0"))
    project.write(A)
    project.write(B)

    def applied(env):
        return project.json("sync", env=env)["applied"]

    turns = [applied(env) for _ in range(4) for env in ({}, {"PYTHONPATH": str(other.parent)})]
    assert turns[:2] == [[A, B]] * 2
    assert turns[4:] == [[]] * 4
