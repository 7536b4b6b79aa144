"""The forms that teams' records take, and what is read from each."""

import pytest
from support.records import LIST, adr, by_title

from engram.records.dates import date_in

NEWER = "# 2. Use Postgres\n\nDate: 2021-05-06\n\n## Status\n\nAccepted\n"
LINK = "[2. Use Postgres](0002-use-postgres.md)"


def read(project, records, line="docs/adr"):
    project.put(LIST, line)
    for name, text in records.items():
        project.put(f"docs/adr/{name}", text)
    return by_title(project)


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
        "# Use MySQL\n\nDate of decision: 2020-03-04 | Status: Accepted, superseded by ADR-2\n",
        f"# Use MySQL\n\nDate (accepted): 2020-03-04\n\n## Status\n\nSuperseded. See {LINK}\n",
        "# Use MySQL\n\n2020-03-04\n\n## Status\n\nThis decision has been\nsuperseded by [it][new].\n\n[new]: 0002-use-postgres.md\n",
        "# Use MySQL\n\n- 日期：2020-03-04\n- 状态：已由 ADR-002 撤销\n",
        f"<!-- # Not this -->\n# Use MySQL\n\n## Status\n\nAccepted 2020-03-04\n\nSuperseded on 2021-05-06 by {LINK}\n",
    ],
)
def test_the_ways_to_say_superseded(project, older):
    memories = read(project, {"0001-use-mysql.md": older, "0002-use-postgres.md": NEWER})
    old, new = memories["Use MySQL"], memories["Use Postgres"]
    assert (old.date, new.date, new.supersedes) == ("2020-03-04", "2021-05-06", [old.id])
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
        f"Accepted\n\nOnly the part about retries is\nsuperseded by {LINK}.",
        f"Accepted\n\nThe part about retries is\nSuperseded by {LINK}.",
        f"Accepted\n\nSuperseded by {LINK} (for retries)",
        "Accepted (partly superseded by ADR-2)\n\nSuperseded by: ADR-2",
        f"Accepted <!-- Superseded by {LINK} -->",
    ],
)
def test_what_does_not_supersede(project, status):
    older = f"# Use MySQL\n\n## Status\n\n{status}\n"
    memories = read(project, {"0001-use-mysql.md": older, "0002-use-postgres.md": NEWER})
    assert [memory.supersedes for memory in memories.values()] == [[], []]
    assert memories["Use MySQL"].status != "retired"


@pytest.mark.parametrize("claim", ["Supersedes", "Superseding", "Successor to", "Replaces"])
def test_the_ways_to_point_backwards(project, claim):
    memories = read(project, {"1-a.md": "# A", "2-b.md": adr("B", f"{claim} ADR-1")})
    assert (memories["B"].status, memories["B"].supersedes) == ("accepted", [memories["A"].id])


def test_a_mixed_folder(project):
    records = {
        f"{n}-r.md": f"# Record {n}\n\n- Date: 2020-01-01\n- Tags: A, b\n" for n in (1, 2, 10)
    }
    records |= {
        "api/20190708-named.md": "# Dated by name\n\n## Links\n\n- Supersedes [x](../1-r.md)\n",
        "0007-own-folder/README.md": "# In its own folder\n\nDate: 2018-01-01",
        "0007-own-folder/tests.md": "# An attachment",
        "0008-use-a-template.md": "# Use a template\n\nDate: 2018-01-02",
        "0009-undated.md": "# Undated",
        "README.md": "# Index",
        "0000-template.md": "# Title",
        "diagram.png": "",
    }
    memories = read(project, records)
    assert list(memories) == [
        "Record 10",
        "Record 2",
        "Record 1",
        "Dated by name",
        "Use a template",
        "In its own folder",
        "Undated",
    ]
    assert memories["Record 1"].superseded_by == memories["Dated by name"].id
    assert (memories["Record 2"].topics, memories["Record 2"].label) == (["a", "b"], "ADR-2")
    assert project.codes() == []
    assert not project.api.sync().changed


@pytest.mark.parametrize(
    "written",
    ["March 4th, 2020", "4. März 2020", "4 de marzo de 2020", "4 марта 2020", "2020年3月4日", "2020 Mar 04"],
)  # fmt: skip
def test_dates_in_words(written):
    assert date_in(written) == (20200304, 20200304)


def test_an_ambiguous_date_is_unknown_until_another_record_settles_it(project):
    assert read(project, {"1-a.md": "# A\n\nDate: 01/02/2020"})["A"].date is None
    assert read(project, {"2-b.md": "# B\n\nDate: 25/02/2020"})["A"].date == "2020-02-01"
    assert read(project, {"2-b.md": "# B\n\nDate: 02/25/2020"})["A"].date == "2020-01-02"


def test_a_link_names_one_record_whatever_its_text(project):
    records = {
        "web/0001-a.md": "# State: keep it\n\n## Status\n\nSuperseded by [2. Gateway](../api/0002-b.md)",
        "web/0002-c.md": "# Tags\n\n## Context\n\nTags: are pushed by CI, never by hand",
        "api/0002-b.md": "# Gateway",
    }
    memories = read(project, records)
    assert memories["State: keep it"].successors == [memories["Gateway"].id]
    assert memories["Tags"].topics == []


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("---\nstatus: Draft\n---\n# T", "proposed"),
        ("# T\n\n## Status\n\nRejected (too slow)", "rejected"),
        ("# T\n\n* **Statut** : Déprécié", "retired"),
        ("# T\n\n- ステータス: 提案中", "proposed"),
        ("# T\n\n| Status | Date |\n|-|-|\n| In review | 2020-01-01 |", "proposed"),
        ("# T\n\n## Status\n\n- Proposed 2020-01-01\n- Accepted 2020-02-01", "accepted"),
        ("# T\n\n## Status\n\n~~Accepted~~ Deprecated", "retired"),
        ("# T\n\n## Status\n\n- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected", "accepted"),
        ("# T\n\n## Status\n\nAccepted\n\n## Options\n\n**Status**: Rejected", "accepted"),
        ("# T\n\n## Plan\n\nStatus: deprecated", "accepted"),
        ("# T\n\n## Status\n\nNot approved", "Not approved"),
        ("---\nstatusHistory:\n- status: decided\n- status: deprecated\n---\n# T", "retired"),
        ("---\nstatus: superseded-in-part by 7\n---\n# T", "accepted"),
    ],
)
def test_status_comes_across(project, text, status):
    assert read(project, {"0001-t.md": text})["T"].status == status


@pytest.mark.parametrize(
    ("name", "text", "title", "paths"),
    [
        (".cursor/rules/a.mdc", "---\ndescription: Use cents\nglobs: *.ts,src/*.{a,b}\nalwaysApply: false\n---\nText.", "Use cents", ["*.ts", "src/*.{a,b}"]),
        (".cursor/rules/be-kind.mdc", "---\ndescription:\nglobs:\nalwaysApply: true\n---\nText.", "be kind", ["**"]),
        (".claude/rules/a.md", '---\npaths:\n  - "src/**"\n---\n# T', "T", ["src/**"]),
        (".claude/rules/a.md", "# T", "T", ["**"]),
        (".github/instructions/css.instructions.md", '---\napplyTo: "**/*.css,**/*.scss"\n---\nText.', "css", ["**/*.css", "**/*.scss"]),
        (".kiro/steering/a.md", '---\ninclusion: fileMatch\nfileMatchPattern: "db/**"\n---\n# T', "T", ["db/**"]),
        (".kiro/steering/a.md", "---\ninclusion: manual\n---\n# T", "T", []),
        (".serena/memories/code_style.md", "## Overview\n\nText.", "code style", []),
        ("memory/a.md", "---\nname: a\ndescription: Move them\n---\n## Problem\n\n- Folders 20050101-20240101", "Move them", []),
        ("text/0003-a.md", "- Feature Name: `refunds`\n\n# Summary\n\nText.\n\n# Design", "refunds", []),
        ("text/0004-gift-cards.md", "- Feature Name: N/A\n\n## Summary\n\nText.", "gift cards", []),
        ("adr/0004-a.md", "# ADR-x7k: Number them {#adr_4}", "Number them", []),
        ("adr/0004-a.md", "# UTF-8: use `Result<T>` everywhere", "UTF-8: use `Result<T>` everywhere", []),
        ("web/.cursor/rules/a.mdc", "---\nglobs: src/**, *.ts, !web/x\n---\n# T", "T", ["web/src/**", "web/**/*.ts", "!web/x"]),
        ("web/.claude/rules/a.md", "# T", "T", ["web/**"]),
        ("adr/0004-a.md", "#4. Number them", "Number them", []),
    ],
)  # fmt: skip
def test_titles_and_scopes(project, name, text, title, paths):
    project.put(name, text)
    assert read(project, {}, name)[title].paths == paths


@pytest.mark.parametrize(
    "log",
    [
        "# Log\n\n## 2024-03-01 - Use cents\n\nFloats drift.\n\n## Queue the mail (2024-04-01)\n\nSlow.",
        "# Log\n\n## Spring\n\n### 2024-03-01: Use cents\n\nDrift.\n\n## Later\n\n### [2024-04-01] Queue the mail\n\nSlow.",
        "# Log\n\n## Decision\n\n* [2024-03-01 10:00:00] Use cents\n\n## Rationale (short)\n\nDrift.\n\n## Decision\n\n* [2024-04-01] Queue the mail",
        "# Log\n\n## Purpose of this file\n\nText.\n\n## Index\n\n| a |\n|-|\n| b |\n\n## ADR-1: Use cents\n\nDate: 2024-03-01\n\n```\n## Not one\n```\n\n"
        "## ADR-2: Queue the mail\n\n### Date\n\n2024-04-01\n\n## Adding a new decision\n\nCopy this.\n\n## ADR-NNN: Title\n\nStatus: Proposed",
        "# Log\n\n- 2024-03-01: Use cents\n- 2024-04-01: Queue the mail\n",
        "## Use cents\n\nDate: 2024-03-01\n\nDrift.\n\n## Queue the mail\n\nDate: 2024-04-01\n\nSlow.",
    ],
)
def test_a_log_gives_one_record_for_each_entry(project, log):
    dated = {title: each.date for title, each in read(project, {"DECISIONS.md": log}).items()}
    assert dated == {"Use cents": "2024-03-01", "Queue the mail": "2024-04-01"}
    assert project.codes() == []


def test_entries_with_one_title_are_told_apart_by_their_numbers(project):
    entry = "## ADR-{}: Use Redis\n\nText.\n\n".format
    read(project, {"DECISIONS.md": entry(7) + entry(9)})
    before = project.api.get("ADR-7").id
    read(project, {"DECISIONS.md": entry(12) + entry(9) + entry(7)})
    assert project.api.get("ADR-7").id == before


def test_an_entry_keeps_its_id_through_edits_and_gives_it_to_no_other(project):
    first = read(project, {"DECISIONS.md": "## Use MySQL\n\nText.\n\n## Deploy daily\n\nText."})
    edited = "## Mask cards\n\nText.\n\n## 7. Deploy daily (deprecated)\n\nOther text."
    second = read(project, {"DECISIONS.md": edited})
    assert second["Deploy daily"].id == first["Deploy daily"].id
    assert second["Deploy daily"].status == "retired"
    assert second["Mask cards"].id != first["Use MySQL"].id


@pytest.mark.parametrize(
    ("folder", "stated", "status"),
    [
        ("rejected", "Proposed", "rejected"),
        ("superseded", "Accepted", "retired"),
        ("drafts", "", "proposed"),
        ("archive", "", "retired"),
        ("archive", "Implemented", "accepted"),
        ("review", "", "accepted"),
        ("draft/adr", "", "accepted"),
    ],
)
def test_a_subfolder_gives_a_status(project, folder, stated, status):
    assert read(project, {f"{folder}/1-t.md": adr("T", stated)})["T"].status == status


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("0001-a.rst", ".. _old:\n\n============\n1. Use MySQL\n============\n\n:Date: 2020-03-04\n\nStatus\n******\n\nSuperseded by :doc:`0002-use-postgres`\n\nDecision\n********\n\nOrders live there.\n\n.. include:: /etc/passwd\n"),
        ("0001-a.adoc", "= ADR-1: Use MySQL\n:revdate: 2020-03-04\n// Status: Accepted\n\n== Status\n\nSuperseded by xref:0002-use-postgres.md[the next]\n\n== Decision\n\nOrders live there.\n\n[source]\n----\n== Status\n----\n"),
        ("0001-a.adoc", "= Use MySQL\n\n|===\n|Date |2020-03-04\n|Status\n|Superseded by ADR-2\n|===\n\n== Decision\n\nOrders live there.\n"),
    ],
)  # fmt: skip
def test_restructured_text_and_asciidoc(project, name, text):
    old = read(project, {name: text, "0002-use-postgres.md": NEWER})["Use MySQL"]
    assert (old.label, old.date, old.status) == ("ADR-1", "2020-03-04", "retired")
    assert (len(old.successors), old.gist) == (1, "Orders live there.")


def test_an_accepted_record_is_hidden_by_no_other_and_the_doubt_is_named(project):
    files = {"1-a.md": "# A\n\nStatus: Accepted", "2-b.md": "# B\n\nSupersedes: ADR-1"}
    assert read(project, files)["A"].superseded_by is None
    assert project.codes() == ["unclear-link"]
    assert read(project, {"1-a.md": "# A"})["A"].superseded_by
    assert project.codes() == []


def test_joint_successors_are_no_rivals_but_a_third_is(project):
    files = {
        "2024-03-01_001-a.md": "# A\n\nStatus: Superseded (never built) by [ADR 2](/adr/2) and 3",
        "2024-03-02_002-b.md": "# B",
        "2024-03-03_003-c.md": "# C",
    }
    old = read(project, files)["A"]
    assert len(old.successors) == 2
    assert project.codes() == []
    project.write(20260101000000, supersedes=[old.id])
    assert project.codes() == ["contested"] * 3


def test_a_sidecar(project):
    files = {
        "0001-a/README.md": "# A",
        "0001-a/kep.yaml": "status: replaced\ncreation-date: 2020-02-03",
    }
    memory = read(project, files)["A"]
    assert (memory.date, memory.status) == ("2020-02-03", "retired")
    project.settle()
    project.put("docs/adr/0001-a/kep.yaml", "status: implemented")
    assert project.api.get(memory.id).status == "accepted"


@pytest.mark.parametrize("glob", ["src/**/!(*.test).ts", "'^src/.*\\.ts$'", "src/@(a|b)/**"])
def test_a_glob_in_another_dialect_is_named(project, glob):
    read(project, {"1-a.md": f"---\npaths: [{glob}]\n---\n# A"})
    assert project.codes() == ["unknown-glob"]
