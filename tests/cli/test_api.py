import ast
import copy
import pickle
import sys
from typing import get_type_hints

import pytest
from support.project import FOLDER, SOURCE, A, B

import engram


@pytest.mark.parametrize("name", engram.__all__)
def test_public_hints_resolve(name):
    public = getattr(engram, name)
    assert isinstance(get_type_hints(public), dict)
    if public is engram.Engram:
        methods = [each for key, each in vars(public).items() if not key.startswith("_")]
        assert all(get_type_hints(method)["return"] for method in methods)


def test_a_wrong_field_name_fails():
    finding = engram.Finding(code="x", file_path="y", line=None, message="z")
    assert pickle.loads(pickle.dumps(finding)) == copy.deepcopy(finding) == finding
    with pytest.raises(TypeError, match="mesage"):
        engram.Finding(code="x", file_path="y", line=None, mesage="z")
    with pytest.raises(AttributeError, match="mesage"):
        finding.mesage = "z"


def test_each_result_keeps_its_own_problems_and_notice(project):
    project.write(A)
    files = [project.put(f"{FOLDER}/{name}", "") for name in (f"{B}_bad.md", "notes.md")]
    api = project.api
    results = [api.search("x"), api.get(A), api.context(), api.diff(), api.stale(), api.counts()]
    results += [api.for_paths(["code.py"]), api.remember("x", "y")]
    for file in files:
        file.unlink()
    assert (api.recent().problems, api.problems, api.notice) == ([], [], None)
    for result in results:
        assert [problem.code for problem in result.problems] == ["invalid"]
        assert "notes.md" in result.notice


def test_an_endpoint_without_its_extra_names_it(project, server):
    project.write(A)
    project.engram("embed", "endpoint", server.url, "--model", "m")
    script = "import sys; sys.modules['numpy'] = None; from engram.cli.main import main; main()"
    without_numpy = [sys.executable, "-c", script]
    done = project.run(*without_numpy, "search", "decision")
    assert str(A) in done.stdout
    assert "git-engram[endpoint]" in done.stderr
    refused = project.run(*without_numpy, "embed", "trust", status=2)
    assert "git-engram[endpoint]" in refused.stderr


def test_one_statement_to_a_line():
    for path in SOURCE.glob("tests/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            is_joined = isinstance(node, ast.Expr) and isinstance(node.value, ast.Tuple)
            assert not is_joined, f"{path}:{node.lineno}"
