import os
import shutil
import sys

import pytest
from support.project import A


@pytest.mark.registry
@pytest.mark.parametrize("form", ["wheel", "git URL"])
def test_installed_outside_the_checkout_and_then_deleted(
    project, source_repository, tmp_path, form
):
    venv = tmp_path / "a venv's home"
    project.run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip, package = [sys.executable, "-m", "pip"], f"git+file://{source_repository.root}"
    if form == "wheel":
        project.run(*pip, "wheel", "--no-deps", "-w", tmp_path, source_repository.root)
        [package] = tmp_path.glob("*.whl")
    project.run(*pip, "--python", venv / "bin/python", "install", "--no-deps", package, "PyYAML")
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
