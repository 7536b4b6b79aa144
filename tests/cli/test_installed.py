import os
import shutil
import sys

import pytest
from support.project import A

PIP = (sys.executable, "-m", "pip")


def install(project, venv, *package):
    project.run(sys.executable, "-m", "venv", "--without-pip", venv)
    project.run(*PIP, "--python", venv / "bin/python", "install", "--no-deps", *package, "PyYAML")


@pytest.mark.registry
def test_an_editable_install_takes_the_hooks_from_the_checkout(
    project, source_repository, tmp_path
):
    install(project, tmp_path / "venv", "--editable", source_repository.root)
    script = source_repository.root / "hooks/post-commit"
    script.write_text(script.read_text() + "# Edited after the install.\n")
    project.run(tmp_path / "venv/bin/git-engram", "init")
    assert (project.root / ".git/engram/hooks/post-commit").read_text() == script.read_text()


@pytest.mark.registry
@pytest.mark.parametrize("form", ["wheel", "sdist", "git URL"])
def test_installed_outside_the_checkout_and_then_deleted(
    project, source_repository, tmp_path, form
):
    venv, package = tmp_path / "a venv's home", f"git+file://{source_repository.root}"
    if form != "git URL":
        build = (sys.executable, "-m", "hatchling", "build", "-t", form, "-d", tmp_path / "dist")
        source_repository.run(*build)
        [package] = (tmp_path / "dist").iterdir()
    install(project, venv, package)
    shutil.rmtree(source_repository.root)

    project.run(venv / "bin/git-engram", "init")
    project.commit()
    project.branch("side", A)
    project.git("checkout", "-q", "side")
    assert project.cached_ids() == [A]

    shutil.rmtree(venv)
    planted = project.put("bin/git-engram", "#!/bin/sh\n: >ran\n", 0o755)
    nowhere = {"PATH": f"bin:{planted.parent}::{os.path.dirname(shutil.which('git'))}"}
    assert project.git("checkout", "-q", "main", env=nowhere).stderr.count("\n") == 1
    project.write(A)
    assert project.commit(env=nowhere).stderr.count("engram: not found") == 1
    assert not (project.root / "ran").exists()

    project.write(A, slug="twin")
    assert "duplicate id" in project.commit(status=1).stderr
    assert "duplicate id" in project.commit(status=1, env=nowhere).stderr
