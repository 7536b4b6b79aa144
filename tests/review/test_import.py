from datetime import date

import pytest
from support.project import snapshot

from engram.jobs.importing.written_dates import possible_dates

NEWER = "# 2. Use Postgres\n\nDate: 2021-05-06\n\n## Status\n\nAccepted\n"
LINK = "[2. Use Postgres](0002-use-postgres.md)"


def imported(project, records, status=0):
    for name, text in records.items():
        project.put(f"docs/adr/{name}", text)
    done = project.engram("import", "docs/adr", status=status)
    hits = project.api.recent(include_superseded=True, limit=100)
    return {hit.title: project.api.get(hit.id) for hit in hits}, done.stdout + done.stderr


@pytest.mark.parametrize(
    "older",
    [
        f"# 1. Use MySQL\n\nDate: 2020-03-04\n\n## Status\n\nSuperseded by {LINK}\n\n## Context\n",
        f"\ufeff# ADR 1: Use MySQL\r\n\r\nDate: 2020-03-04\r\n\r\n## Status\r\nSuperceded by {LINK}\r\n",
        "---\nstatus: superseded by ADR-0002\ndate: 2020-03-04\n---\n# Use MySQL\n",
        "---\ntitle: Use MySQL\nsuperseded_by: 0002-use-postgres.md\ndate: '2020-03-04'\n---\n## Context\n",
        f"# Use MySQL\n\n* **Status:** superseded by {LINK}\n* **Date**: March 4th, 2020\n",
        f"# [ADR-001] Use MySQL\n\n| Key | Value |\n|--|--|\n| Date | 4 Mar 2020 |\n| Status | Superseded by {LINK} |\n",
        "# Use MySQL\n\n| Status | Date |\n|--|--|\n| Superseded by ADR 2 | 2020/03/04 |\n",
        "# Use MySQL\n\n| Date | 2020-03-04 |\n|--|--|\n| Status | Superseded by [ADR-2] |\n",
        f"Use MySQL\n=========\n\n04.03.2020\n\nContext\n-------\n\nText.\n\nStatus\n------\n\nReplaced by:\n\n{LINK}\n",
        f"# Use MySQL\n\n_4 mars 2020_\n\n## Statut\n\n*Remplacé par {LINK}*\n",
        f"# Use MySQL\n\n> **Note:** This ADR has been superseded by {LINK}.\n\n## Date\n\n2020-03-04\n",
        "# DR-1: Use MySQL\n\n## Status\n\nSuperseded by [2. Do not retry, which replaces 1](0002-use-postgres.md) as it is not supported\n\n## Changelog\n\n- 2020-03-04: Draft\n",
        '+++\ntitle = "Use MySQL"\ndate = 2020-03-04\nstatus = "superseded by 2"\n+++\n## Context\n',
        f"<!-- # Not this -->\n# Use MySQL\n\n## Status\n\nAccepted 2020-03-04\n\nSuperseded on 2021-05-06 by {LINK}\n",
    ],
)
def test_the_ways_to_say_superseded(project, older):
    memories, _ = imported(project, {"0001-use-mysql.md": older, "0002-use-postgres.md": NEWER})
    old, new = memories["Use MySQL"], memories["Use Postgres"]
    assert (old.id, new.id, new.supersedes) == (20200304000000, 20210506000000, [old.id])
    assert old.body == older.lstrip("\ufeff").replace("\r", "").strip()


@pytest.mark.parametrize(
    "status",
    [
        f"Partly superseded by {LINK}",
        f"Superseded in part by {LINK}",
        f"Superseded by {LINK} (partially)",
        f"Amended by {LINK}",
        "Superseded by: N/A",
        f"Accepted (the retry rule superseded by {LINK})",
        f"Accepted\n\nExtended by 7, which zips. Superseded by\n{LINK}, which changes the codec.",
        "Proposed | Accepted | Superseded",
        "Replaces 2 cron jobs with a worker.",
        f"Rejected\n\nSupersedes {LINK}",
        f"Accepted\n\nSuperseded by:\n\nSupersedes: none\n\n## Context\n\nIt was superseded by {LINK}.",
        f"Accepted\n\n```\nSuperseded by {LINK}\n```",
        f"Accepted <!-- Superseded by {LINK} -->",
    ],
)
def test_what_does_not_supersede(project, status):
    older = f"# Use MySQL\n\n## Status\n\n{status}\n"
    memories, _ = imported(project, {"0001-use-mysql.md": older, "0002-use-postgres.md": NEWER})
    assert [memory.supersedes for memory in memories.values()] == [[], []]
    assert memories["Use MySQL"].status != "retired"


def test_a_mixed_folder(project):
    records = {
        f"{n}-r.md": f"# Record {n}\n\n- Date: 2020-01-01\n- Tags: A, b\n" for n in (1, 2, 10)
    }
    records |= {
        "api/20190708-named.md": "# Dated by name\n\n## Links\n\n- Supersedes [x](../1-r.md)\n",
        "0007-own-folder/README.md": "# In its own folder\n\nDate: 2018-01-01",
        "0008-use-a-template.md": "# Use a template\n\nDate: 2018-01-02",
        "README.md": "# Index",
        "0000-template.md": "# Title",
        "3-empty.md": "",
        "4-latin.md": "# Café".encode("cp1252"),
        "5-secret.md": "# Key\n\nghp_" + "a1" * 18,
    }
    project.put("docs/adr/0009-undated.md", "# Undated")
    project.commit(env={"GIT_AUTHOR_DATE": "2017-02-03T12:00:00Z"})
    assert "1 to import" in project.engram("import", "docs/adr", "--dry-run").stdout
    assert not project.folder.exists()
    memories, report = imported(project, records, status=1)
    assert {title: memory.id for title, memory in memories.items()} == {
        "Record 1": 20200101000000,
        "Record 2": 20200101000001,
        "Record 10": 20200101000002,
        "Dated by name": 20190708000000,
        "In its own folder": 20180101000000,
        "Use a template": 20180102000000,
        "Undated": 20170203000000,
    }
    assert memories["Record 1"].superseded_by == 20190708000000
    assert memories["Record 2"].topics == ["a", "b"]
    assert all(name in report for name in list(records)[-5:])
    assert project.codes() == []
    before = snapshot(project.folder)
    imported(project, {}, status=1)
    assert snapshot(project.folder) == before


@pytest.mark.parametrize(
    "written",
    ["March 4th, 2020", "4. März 2020", "4 de marzo de 2020", "4 марта 2020", "2020年3月4日", "2020 Mar 04"],
)  # fmt: skip
def test_dates_in_words(written):
    assert possible_dates(written) == [date(2020, 3, 4)]


def test_an_ambiguous_date_is_named_unless_the_set_settles_it(project):
    project.put("docs/adr/1-a.md", "# A\n\nDate: 01/02/2020")
    assert "two ways" in project.engram("import", "docs/adr", "--dry-run").stderr
    memories, _ = imported(project, {"2-b.md": "# B\n\nDate: 25/02/2020"})
    assert memories["A"].id == 20200201000000


def test_a_link_names_one_record_whatever_its_text(project):
    records = {
        "web/0001-a.md": "# State: keep it\n\n## Status\n\nSuperseded by [2. Gateway](../api/0002-b.md)",
        "web/0002-c.md": "# Tags\n\n## Context\n\nTags: are pushed by CI, never by hand",
        "api/0002-b.md": "# Gateway",
    }
    memories, _ = imported(project, records)
    assert memories["State: keep it"].successors == [memories["Gateway"].id]
    assert memories["Tags"].topics == []


def test_a_record_is_known_again_in_another_worktree_and_after_a_move(project):
    project.put("docs/adr/0002-a.md", NEWER)
    project.commit()
    second = project.worktree("second")
    imported(project, {})
    imported(second, {})
    assert snapshot(project.folder) == snapshot(second.folder)
    project.git("mv", "docs/adr", "adr")
    project.put("adr/0002-a.md", NEWER + "Edited.")
    assert "0 imported, 0 already here, 1 updated" in project.engram("import", "adr").stdout


def test_a_branchs_symlink_is_not_followed(project, tmp_path):
    project.put("../outside/adr/1-private.md", "# Private")
    (project.root / "docs").symlink_to(tmp_path / "outside")
    assert "symlink" in project.engram("import", "docs/adr", status=1).stderr


@pytest.mark.parametrize("title", ["Use {}", "Database"])
def test_a_namesake_is_another_record(project, title):
    for name in ("Postgres", "Mongo", "Mongo"):
        text = f"# 1. {title.format(name)}\n\nDate: 2020-01-01\n\n## Decision\n\n{name}.\n"
        project.engram("import", project.put(f"../{name}/adr/0001-database.md", text).parent)
    assert len(project.api.recent()) == 2
