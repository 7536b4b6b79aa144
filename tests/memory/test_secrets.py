import json

import pytest
from support.project import FOLDER, A, B

RUN = "Zq7" * 40
KEY_LINE = "MIIEpAIBAAKCAQEA" + RUN[:48]
HEADER, FOOTER = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA " + "PRIVATE KEY-----"
SECRETS = {
    "private key": f"{HEADER}\n{KEY_LINE}\n{KEY_LINE}\nZq7Zq7==\n{FOOTER}",
    "encrypted key": f"{HEADER}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES,0\n\n{KEY_LINE}\n{FOOTER}",
    "key in JSON": rf'"{HEADER}\n{KEY_LINE}\nZq7Zq7==\n{FOOTER}\n"',
    "quoted key, cut short": f"{HEADER}\n> {KEY_LINE}\n> {KEY_LINE}",
    **{prefix: prefix + RUN[:16].upper() for prefix in ("AKIA", "ASIA")},
    **{
        prefix: prefix + RUN[:length]
        for prefix, length in {
            "ghp_": 36, "gho_": 36, "ghu_": 36, "ghs_": 36, "ghr_": 76, "github_pat_": 82,
            "glpat-": 20, "xoxb-1": 40, "hooks.slack.com/services/T01/B02/": 24, "sk_live_": 99,
            "rk_live_": 24, "sk-": 48, "sk-ant-api03-": 95, "sk-proj-": 100, "AIza": 35,
            "npm_": 36, "pypi-AgE": 100, "hf_": 34, f"SG.{RUN[:22]}.": 43,
        }.items()
    },
}  # fmt: skip
TOKEN = SECRETS["ghp_"]


@pytest.mark.parametrize("shape", SECRETS)
def test_each_shape_is_refused_masked_whole_and_can_be_allowed(project, shape):
    body = f"Deploy with {SECRETS[shape]}\n\nThen rest."
    with pytest.raises(Exception, match="looks like a secret") as refusal:
        project.api.remember("x", body)
    assert "zq7" not in str(refusal.value).lower()
    project.write(A, body=body)
    api = project.api
    served = api.get(A).body
    assert "zq7" not in served.lower()
    assert served.endswith("Then rest.")
    assert "Deploy" in served
    assert [(problem.code, problem.line) for problem in api.problems] == [("secret", 8)]
    project.write(A, body=f"<!-- allowlist secret --> {SECRETS[shape]}")
    assert SECRETS[shape] in api.get(A).body
    assert api.problems == []


@pytest.mark.parametrize(
    "harmless",
    [
        f"A key file begins with `{HEADER}`, and is never committed.",
        f"{HEADER}\n...\n{FOOTER}",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "hooks.slack.com/services/T00000000/B00000000/" + "X" * 24,
        "A task-" + "a" * 40 + " and sk-learn, in ASIA.",
    ],
)
def test_what_only_looks_like_one(project, harmless):
    saved = project.api.remember("x", harmless)
    assert project.api.get(saved.id).body == harmless
    assert project.codes() == []


def test_no_field_ref_or_embedder_gets_it(project, server):
    project.git("checkout", "-qb", "side")
    head = f"title: Deploy {TOKEN}\ntopics: [{TOKEN}]\npaths: [{TOKEN}]\nauthor: {TOKEN}"
    project.put(f"{FOLDER}/{A}_a.md", f"---\n{head}\n---\n{TOKEN}")
    project.commit()
    project.engram("embed", "endpoint", server.url, "--model", "m")
    for command in (
        "search deploy",
        f"show {A}",
        f"show {A} --ref HEAD",
        "context",
        "diff",
        "status",
    ):
        done = project.engram(*command.split())
        shown = (done.stdout + done.stderr).lower()
        assert "zq7" not in shown
        assert "[secret]" in shown
    project.engram("search", "deploy", TOKEN)
    assert "Deploy" in server.texts[0]
    assert "Zq7" not in json.dumps(server.texts)
    assert b"Zq7" not in project.db.read_bytes()


def test_a_secret_in_a_file_that_is_left_out_is_named_too(project):
    project.put(f"{FOLDER}/notes.md", TOKEN)
    project.put(f"{FOLDER}/{B}_b.md", TOKEN)
    assert project.codes().count("secret") == 2


@pytest.mark.parametrize("before", ["?token%3D", "Bearer%20", "a\\n"])
def test_after_an_escape(project, before):
    project.write(A, body=before + TOKEN)
    assert project.api.get(A).body == before + "(secret removed)"


def test_in_a_files_name(project):
    project.write(A, slug=TOKEN)
    done = project.engram("recent", "--json")
    assert "looks like a secret" in done.stderr
    assert TOKEN not in done.stdout + done.stderr


@pytest.mark.parametrize("piece", [f"{HEADER}Comment: ", f"Comment: {HEADER}\n"])
def test_the_search_for_a_key_stops_at_the_next_key(project, piece):
    """Searching past it would be quadratic, and would mask the headers before the real key too."""
    project.write(A, body=piece * 20_000 + SECRETS["private key"])
    served = project.api.get(A).body
    assert served == piece * 20_000 + "(secret removed)"
