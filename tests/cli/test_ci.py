"""The action's steps and the GitLab script, for a fork whose upstream has moved on."""

import re
import sys

import pytest
import yaml
from support.project import IS_WINDOWS, SOURCE, A, B, Project


@pytest.fixture(params=[A, B], ids=["colliding", "sound"])
def pipeline(request, project):
    """A checkout of the fork's branch, and the exit status that its check should have."""
    project.git("clone", "-q", ".", "../fork")
    Project(project.root.with_name("fork")).branch(
        "topic", {"id": request.param, "title": "Forked"}
    )
    project.write(A)
    project.commit()
    project.git(
        "clone", "-q", "--depth=1", "-b", "topic", f"file://{project.root}/../fork", "../ci"
    )
    return Project(project.root.with_name("ci")), int(request.param == A)


@pytest.mark.registry
def test_the_github_action(pipeline, source_repository, tmp_path):
    checkout, status = pipeline
    checkout.put("venv.py", "raise SystemExit('the branch ran')")
    env = {
        "GITHUB_ACTION_PATH": str(source_repository.root),
        "GITHUB_BASE_REF": "main",
        "GITHUB_REPOSITORY": "repo",
        "GITHUB_SERVER_URL": f"file://{tmp_path}",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
        "PYTHON": sys.executable,
        "RUNNER_OS": "Windows" if IS_WINDOWS else "Linux",
        "RUNNER_TEMP": str(tmp_path),
        "STRICT": "false",
    }
    steps = yaml.safe_load((SOURCE / "action.yml").read_text())["runs"]["steps"]
    install, check = (step["run"] for step in steps if "run" in step)
    checkout.run("bash", "-eo", "pipefail", "-c", install, env=env)
    env["ENGRAM"] = (tmp_path / "output").read_text().strip().removeprefix("engram=")
    done = checkout.run("bash", "-eo", "pipefail", "-c", check, env=env, status=status)
    checkout.run(env["ENGRAM"], "log", A if status else B)  # It needs GitPython.
    assert ("::error file=" in done.stdout) == bool(status)
    assert "Forked" in (tmp_path / "summary").read_text()


def test_the_gitlab_script(pipeline, project):
    checkout, status = pipeline
    checkout.git("fetch", "-q", "--unshallow")
    example = re.findall(r"```yaml\n(.*?)```", (SOURCE / "docs/ci.md").read_text(), re.DOTALL)[-1]
    install, *script = yaml.safe_load(example)["memories"]["script"]
    env = {
        "CI_MERGE_REQUEST_PROJECT_URL": f"file://{project.root}",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    }
    done = checkout.run("sh", "-ec", "\n".join(script), env=env, status=status)
    assert "$" not in install
    assert ("duplicate id" in done.stdout) == bool(status)
