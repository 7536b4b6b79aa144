"""What counts as added by a change."""

import json

import pytest
from support.project import A, B
from support.rules import NEW, OLD, add_rule, blamed

from engram.enforcement import comments


@pytest.fixture
def ruled(project):
    return add_rule(project)


@pytest.mark.parametrize(
    ("files", "places"),
    [
        ({"src/a.ts": f"ok();\n{NEW}"}, ["src/a.ts:2"]),
        ({"src/env.ts": NEW, "tools/a.ts": NEW}, []),
        ({"src/old.ts": f"start();\nmore();\n{OLD}stop();\n"}, []),
        ({"src/old.ts": f"if (x) {{\r\n    {OLD[:-1]}\r\n}}\r\n"}, []),
        ({"src/old.ts": "start();\n", "src/moved.ts": OLD}, []),
        ({"src/copied.ts": OLD}, ["src/copied.ts:1"]),
        ({"src/old.ts": f"{OLD}first();\nstart();\n{OLD}stop();\n"}, ["src/old.ts:1"]),
        ({"src/old.ts": "const port =\n  process.env.PORT ??\n  8080;\n"}, []),
        ({"src/old.ts": "const port = process.env.PORT ?? 8080;\n"}, []),
        ({"src/old.ts": "const port = process.env.HOST || 80;\n"}, ["src/old.ts:1"]),
        ({"src/old.ts": "const port = process.env.PORT || process.env.P;\n"}, ["src/old.ts:1"]),
        ({"src/old.ts": "audit(user, process.env.PORT, now);\n"}, ["src/old.ts:1"]),
        ({"src/a.md": NEW, "src/notes.txt": NEW, "src/README": NEW, "src/a.bin": f"\0{NEW}"}, []),
        ({"src/requirements.txt": "LegacyLib==1\n"}, ["src/requirements.txt:1"]),
        ({"src/a.ts": b"\xef\xbb\xbf// caf\xe9 process.env\n" + NEW.encode()}, ["src/a.ts:2"]),
        (
            {"src/frozen.ts": "thawed();\n", "lib/__tests__/a.png": "\0"},
            ["lib/__tests__/a.png", "src/frozen.ts"],
        ),
    ],
)
def test_only_what_is_added_is_blamed(ruled, files, places):
    for path, content in files.items():
        ruled.put(path, content)
    assert blamed(ruled) == places


def test_renaming_and_deleting_are_free_but_moving_code_into_the_scope_is_not(ruled):
    ruled.put("tools/x.ts", NEW)
    ruled.commit()
    ruled.git("mv", "src/old.ts", "src/renamed.ts")
    ruled.git("rm", "-q", "src/frozen.ts")
    assert blamed(ruled) == []
    ruled.git("mv", "tools/x.ts", "src/x.ts")
    assert blamed(ruled) == ["src/x.ts:1"]


def test_comments_are_skipped_in_each_language_and_strings_are_not(project):
    project.write(A, forbid=["banned", "# type: ignore"])
    project.commit()
    files = {
        "a.ts": "// banned\n/*\n banned\n*/\nx('http://banned'); /* banned */\n",
        "a.py": '"""Not\nbanned."""\nx = 1  # banned\ny = "# banned"\nz = 2  # type: ignore\n',
        "b.py": 'run(\n    """\n    banned\n    """\n)\ndef f():\n    """banned"""\n',
        "a.tsx": "<p>Don't, image/* https://x/{banned}</p>;\nx(); // banned\n<B\n  a={1} // banned\n/>; {/* banned */}\n<p>Isn't</p>; /** */\n",
        "a.yml": "run: |\n  # banned\n  banned\n",
        "a.scss": "a {\n  color: red; // banned\n}\n",
        ".env.example": "U=http://banned -- banned\n",
        "long.py": "x = 1\n\n" * 9000 + 'def f():\n    """\n    banned\n    """\n    banned()\n',
        "a.c": "/* banned */\n#include <banned>\n",
        "a.sql": "-- banned\nSELECT banned;\n",
        "a.html": "<!-- banned -->\n<script>// banned\nbanned()</script>\n",
        "a.pl": "# banned\nbanned();\n",
        "Dockerfile": "# banned\nFROM banned\n",
        "a.unheard-of": "# banned\nx // banned\nbanned\n",
        "a.ipynb": json.dumps({"cells": [
            {"cell_type": "markdown", "source": ["banned"]},
            {"cell_type": "code", "source": ["# banned\n", "banned()"], "outputs": ["banned"]},
        ]}),
    }  # fmt: skip
    for path, text in files.items():
        project.put(path, text)
    assert blamed(project) == [
        ".env.example:1", "Dockerfile:2", "a.c:2", "a.html:3", "a.ipynb:2", "a.pl:2", "a.py:4",
        "a.py:5", "a.sql:2", "a.ts:5", "a.tsx:1", "a.unheard-of:3", "a.yml:3", "b.py:3", "long.py:18005",
    ]  # fmt: skip


def test_a_lexer_that_runs_out_of_time_leaves_the_usual_comment_marks(ruled, monkeypatch):
    monkeypatch.setattr(comments, "_SECONDS_FOR_LEXING", 0)
    ruled.put("src/a.ts", f"// {NEW}{NEW}")
    assert blamed(ruled) == ["src/a.ts:2"]


@pytest.mark.parametrize(
    ("ending", "is_waived"),
    [
        (f"// engram allow {A}: it runs before env.ts", True),
        (f"/* engram allow {B}: one. engram allow {A}: two */", True),
        (f"/* engram allow {A}: */", False),
        (f"// engram allow {B}: another decision", False),
        (f"log('engram allow {A}: in a string');", False),
        (f"\n// engram allow {A}: on the next line", False),
    ],
)
def test_a_waiver_needs_a_comment_the_id_and_a_reason(ruled, ending, is_waived):
    ruled.put("src/a.ts", f"{NEW[:-1]} {ending}\n")
    assert blamed(ruled) == ([] if is_waived else ["src/a.ts:1"])


@pytest.mark.parametrize(
    "before", [f"// {NEW}", f"/*\n{NEW}*/\n", f"{NEW[:-1]} // engram allow {A}: for now\n"]
)
def test_taking_away_a_comment_mark_or_a_waiver_adds_the_term(ruled, before):
    ruled.put("src/a.ts", before)
    ruled.commit()
    ruled.put("src/a.ts", NEW)
    assert blamed(ruled) == ["src/a.ts:1"]


def test_a_waiver_may_stand_alone_on_the_line_above(ruled):
    waiver = f"// engram allow {A}: agreed\n"
    ruled.put("src/a.ts", f"  {waiver}{NEW}other(); {waiver}{NEW}")
    assert blamed(ruled) == ["src/a.ts:4"]


def test_a_removed_use_excuses_no_unrelated_one(ruled):
    ruled.put("src/a.ts", "connect(\n  process.env.KEY,\n);\n")
    ruled.commit()
    ruled.put("src/a.ts", "connect(process.env.KEY);\n")
    assert blamed(ruled) == []
    ruled.put("src/a.ts", "send(url, process.env.KEY);\n")
    assert blamed(ruled) == ["src/a.ts:1"]


def test_too_many_terms_cost_only_the_newest_rules(ruled):
    for number in range(50):
        ruled.write(B + number, forbid=[f"term{number}_{n}" for n in range(100)])
    ruled.put("src/a.ts", NEW)
    assert blamed(ruled) == ["src/a.ts:1"]
    assert ruled.codes() == ["too-many-terms"]


def test_existing_lists_old_lines_and_fails_only_if_strict(ruled):
    ruled.put("src/a.ts", NEW)
    assert ruled.engram("check").stdout == "engram: no problems\n"
    assert (
        "src/old.ts:2: warning: `process.env` is forbidden"
        in ruled.engram("check", "--existing").stdout
    )
    ruled.engram("check", "--existing", "--strict", status=1)
    assert blamed(ruled, existing=True) == ["src/a.ts:1", "src/old.ts:2"]
    assert blamed(ruled, existing=True, ref="HEAD") == ["src/old.ts:2"]
    assert ruled.codes(existing=True, staged=True) == ["forbidden", "existing"]
