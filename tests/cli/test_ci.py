"""The action's steps and the GitLab script, for a fork whose upstream has moved on."""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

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
        "COMMENT": "false",
    }
    steps = yaml.safe_load((SOURCE / "action.yml").read_text())["runs"]["steps"]
    install, check = (step["run"] for step in steps if "run" in step)
    checkout.run("bash", "-eo", "pipefail", "-c", install, env=env)
    env["ENGRAM"] = (tmp_path / "output").read_text().strip().removeprefix("engram=")
    done = checkout.run("bash", "-eo", "pipefail", "-c", check, env=env, status=status)
    checkout.run(env["ENGRAM"], "log", A if status else B)  # It needs GitPython.
    assert ("::error file=" in done.stdout) == bool(status)
    assert "Forked" in (tmp_path / "summary").read_text()


class GitHub(BaseHTTPRequestHandler):
    """The part of GitHub's API that keeps a pull request's comments, one to a page."""

    def do_GET(self):
        page = int(self.path.rpartition("=")[2])
        self.reply(200, self.server.comments[page - 1 : page])

    def do_POST(self):
        comments = self.server.comments
        if self.headers["Authorization"] != "Bearer may-write":
            return self.reply(403, {})
        if self.command == "POST":
            comments.append({"id": len(comments) + 1, "user": {"login": "github-actions[bot]"}})
        number = len(comments) if self.command == "POST" else int(self.path.rpartition("/")[2])
        comments[number - 1] |= json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        return self.reply(200, {})

    do_PATCH = do_POST

    def reply(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


def test_the_report_is_kept_in_one_comment(project):
    imitation = {"id": 1, "user": {"login": "stranger"}, "body": "<!-- engram diff -->\nMine"}
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.comments = [dict(imitation)]
        Thread(target=server.serve_forever, daemon=True).start()

        def comment(report, token="may-write"):
            env = {
                "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
                "GITHUB_REPOSITORY": "a/b",
                "PULL_REQUEST": "7",
                "TOKEN": token,
                "no_proxy": "127.0.0.1",
            }
            script = SOURCE / ".github/comment.py"
            return project.run(sys.executable, "-I", script, stdin=report, env=env).stdout

        comment("No decisions change.")
        assert "pull-requests: write" in comment("Decisions\n| one |", token="read-only")
        assert server.comments == [imitation]
        comment("Decisions\n| one |")
        comment("No decisions change.")
        server.shutdown()
    assert [each["body"].splitlines()[1] for each in server.comments] == [
        "Mine",
        "No decisions change.",
    ]


def test_the_gitlab_script(pipeline, project):
    checkout, status = pipeline
    checkout.git("fetch", "-q", "--unshallow")
    guide = (SOURCE / "docs/guides/review.md").read_text("utf-8")
    [example] = re.findall(r"### GitLab\s+```yaml\n(.*?)```", guide, re.DOTALL)
    install, *script = yaml.safe_load(example)["memories"]["script"]
    env = {
        "CI_MERGE_REQUEST_PROJECT_URL": f"file://{project.root}",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    }
    done = checkout.run("sh", "-ec", "\n".join(script), env=env, status=status)
    assert "$" not in install
    assert ("duplicate id" in done.stderr) == bool(status)
    assert len(json.loads((checkout.root / "engram.json").read_text())) == status
