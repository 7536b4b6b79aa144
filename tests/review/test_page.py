"""`engram page`, as a command and in a real browser."""

import pytest
from support.browser import chromium
from support.project import A, B, C, D, E
from support.records import adr, imported

HOSTILE = (
    '</script><script>document.title = "owned"</script>'
    '<img src="http://127.0.0.1:9/a" onerror="document.title = \'owned\'">'
)


@pytest.fixture
def visit(project):
    """Writes the page and opens it. Any request, script error or broken policy fails the test."""
    faults = []

    def open_page(*arguments, at="", **options):
        project.engram("page", *arguments)
        address = (project.root / "engram.html").as_uri()
        page = browser.new_page(**options)
        page.on("request", lambda asked: asked.url.startswith(address) or faults.append(asked.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(address + at)
        return page

    with chromium() as browser:
        yield open_page
    assert faults == []


@pytest.fixture
def team(project):
    project.put("src/pay/retry.py", "")
    project.put("src/pay/charge.py", "")
    project.put("src/web/app.py", "")
    project.write(A, "Retry inline", "It is simple.", topics=["billing"])
    body = "**Decision:** Use a queue.\n\n| Try | Wait |\n|---|---|\n| 1 | 5 s |"
    rule = {"paths": ["src/pay/**"], "forbid": ["time.sleep"]}
    project.write(B, "Retry from a queue", body, supersedes=[A], **rule)
    project.write(C, "Render on the server", "Crawlers of cafés need it.", status="proposed")
    project.commit()
    return project


def listed(page):
    return page.locator("#results strong").all_inner_texts()


def heading(page, text):
    page.locator("#decision h2", has_text=text).wait_for()
    return page.inner_text("#decision")


def test_search_and_filters(team, visit):
    page = visit()
    assert listed(page) == ["Render on the server", "Retry from a queue", "Retry inline"]
    page.fill("#query", "CAFES crawlers")
    assert listed(page) == ["Render on the server"]
    page.fill("#query", "how do we do retries in queues?")
    assert listed(page) == ["Retry from a queue"]
    page.fill("#query", "zanzibar servers")
    assert listed(page) == ["Render on the server"]
    assert "only some of the words" in page.inner_text("#count")
    page.fill("#query", "zanzibar")
    assert listed(page) == []
    page.fill("#query", "")
    page.select_option("#topic", "billing")
    assert listed(page) == ["Retry from a queue", "Retry inline"]
    page.select_option("#status", "superseded")
    assert listed(page) == ["Retry inline"]
    assert page.inner_text("#count") == "1 of 3 decisions"


def test_a_decision_has_its_own_link_with_its_scope_rule_and_history(team, visit):
    page = visit(at=f"#{B}")
    shown = heading(page, "Retry from a queue")
    assert "src/pay/**" in shown
    assert "time.sleep" in shown
    assert page.inner_text("#decision td") == "1"
    page.click("#decision svg a.superseded")
    assert "no longer holds" in heading(page, "Retry inline")
    page.go_back()
    heading(page, "Retry from a queue")


def test_the_picture_of_what_replaced_what_joins_splits_and_merges(team, visit):
    team.write(D, "Retry by the provider", supersedes=[A])
    team.write(E, "Retry both ways", supersedes=[B, D])
    page = visit(at="#history")
    assert page.locator("#history-view svg").count() == 1
    assert page.locator("#history-view rect").count() == 4
    assert page.locator("#history-view path").count() == 4


def test_the_map_of_folders_leads_to_their_decisions(team, visit):
    page = visit(at="#folders")
    assert "2 of 4 files" in page.inner_text("#folders-view")
    assert "0 of 1 file" in page.locator(".folder", has_text="web/").inner_text()
    page.locator(".folder", has_text="pay/").get_by_role("link").click()
    page.locator("#results").wait_for()
    assert listed(page) == ["Retry from a queue"]


def test_the_keyboard_reaches_a_decision_and_comes_back(team, visit):
    page = visit(at="#folders")
    page.keyboard.press("/")
    page.keyboard.type("retry")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    heading(page, "Retry inline")
    page.keyboard.press("Escape")
    assert "Retry inline" in page.evaluate("document.activeElement.innerText")


def test_a_phone_shows_one_pane_with_nothing_off_the_side(team, visit):
    team.write(D, "W" * 200, f"```\n{'x' * 300}\n```", paths=["y" * 200], supersedes=[C])
    page = visit(viewport={"width": 360, "height": 700})
    assert not page.is_visible("#decision")
    page.click("#results a")
    heading(page, "WWW")
    assert not page.is_visible("#results")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_follows_the_readers_colour_scheme(team, visit):
    script = "getComputedStyle(document.body).backgroundColor"
    light, dark = (visit(color_scheme=name).evaluate(script) for name in ("light", "dark"))
    assert (light, dark) == ("rgb(255, 255, 255)", "rgb(20, 23, 28)")


def test_a_decisions_text_runs_nothing_and_loads_nothing(project, visit):
    body = (
        f"{HOSTILE}\n\nA List<T> ![logo](http://127.0.0.1:9/b.png) [one](javascript:alert(1))"
        " [two](data:text/html,x) [three](//127.0.0.1:9/c) [four](https://example.com/d)"
        " $script\n\n<style>@import 'http://127.0.0.1:9/e';</style>"
    )
    project.write(A, HOSTILE, body, topics=[HOSTILE], paths=["<b>/*"], author=HOSTILE)
    project.write(B, "Later", supersedes=[A])
    page = visit(at=f"#{A}")
    shown = heading(page, HOSTILE)
    assert "A List<T> [image: logo]" in shown
    assert page.title().startswith(HOSTILE)
    assert page.locator("#decision :is(img, script, style)").count() == 0
    links = page.locator("#decision > div a")
    assert [link.get_attribute("href") for link in links.all()] == ["https://example.com/d"]


def test_a_link_between_records_stays_in_the_page(project, visit):
    first, second = adr("1. Use SQLite"), adr("2. Index it", text="See [that](0001-a.md#why).")
    imported(project, {"docs/adr/0001-a.md": first, "docs/adr/0002-b.md": second})
    page = visit(at="#ADR-2")
    page.get_by_role("link", name="that", exact=True).click()
    heading(page, "Use SQLite")
    assert page.get_attribute("#results [aria-current]", "href") == "#ADR-1"


def test_a_long_list_is_shown_a_part_at_a_time_and_searched_whole(project, visit):
    for number in range(250):
        project.write(A + number, f"Decision {number}.")
    page = visit()
    assert len(listed(page)) == 100
    page.click("#more")
    assert len(listed(page)) == 200
    page.fill("#query", "decision 7.")
    assert "Decision 7." in listed(page)


def test_an_empty_store_and_a_broken_file_are_said_to_be_so(project, visit):
    project.put(f".agents/memories/{A}_a.md", "no frontmatter")
    page = visit()
    assert "No decisions are recorded" in page.inner_text("#decision")
    assert f"{A}_a.md" in page.text_content("#problems")


def test_a_ref_shows_that_commit_and_its_folders(team, visit):
    team.branch("other", {"id": D, "title": "Only on the other branch"})
    team.put("uncommitted/file.py", "")
    assert "uncommitted" not in team.api.page().html
    team.git("add", "-A")
    page = visit("--ref", "other")
    assert "Only on the other branch" in listed(page)
    assert "uncommitted" not in page.content()
    assert "Only on the other branch" not in team.api.page().html


def test_a_file_that_git_ignores_leaves_no_trace(team):
    team.write(E + 1, "Not yet committed", supersedes=[E])
    before = team.api.page().html
    team.put(".git/info/exclude", "*note-to-self*\n")
    team.write(D, "Zanzibar", slug="note-to-self", supersedes=[B])
    team.write(E, "Inherited from", slug="note-to-self", topics=["zanzibar"])
    team.write(C, "A twin", slug="note-to-self")
    page = team.api.page()
    assert page.html == before
    assert "leaves out 3 files" in page.notice


def test_an_ignored_file_is_known_in_an_ascii_locale(team):
    team.put(".git/info/exclude", "*note-to-self*\n")
    team.write(D, "Zanzibar", slug="note-to-self-café")
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "Zanzibar" not in team.engram("page", "-o", "-", env=locale).stdout


def test_a_record_that_git_ignores_is_left_out(project):
    project.put(".gitignore", "*-mine.md\n")
    imported(
        project, {"docs/adr/0001-a.md": adr("1. Ours"), "docs/adr/0002-mine.md": adr("2. Mine")}
    )
    assert (len(project.api.recent()), project.api.page().decisions) == (2, 1)


@pytest.mark.posix("symlinks")
def test_the_page_is_not_written_through_a_link(team, tmp_path):
    (team.root / "public").symlink_to(tmp_path)
    assert "symlink" in team.engram("page", "-o", "public/index.html", status=1).stderr
    assert not (tmp_path / "index.html").exists()


def test_where_the_page_is_written(team):
    assert team.engram("page", "-o", "public/a.html").stdout.startswith(
        "Wrote 3 decisions to public/a.html\nAdd it to .gitignore"
    )
    assert team.engram("page", "-o", "-").stdout == (team.root / "public/a.html").read_text("utf-8")
    assert "is not a page" in team.engram("page", "-o", "public", status=1).stderr
    own = team.put("engram.html", "mine")
    assert "is not a page" in team.engram("page", status=1).stderr
    assert own.read_text() == "mine"
