"""In a real browser, each action does what it reports, and no more."""

import re

import pytest
from playwright.sync_api import expect

from memvault.vault.notes.escape import JOINER
from support.browser import tab
from support.machine import Machine
from support.made_up import github_token
from support.memories import properties, queue, remember, text_of
from support.server import listening

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("actions") / "laptop")
    machine.run("init")
    with listening(machine) as server:
        yield server


@pytest.fixture
def laptop(server):
    return server.machine


@pytest.fixture
def page(browser, server):
    with tab(browser, server) as page:
        yield page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_editor_saves_markdown_tags_and_an_expiry_as_typed(page, laptop):
    note, text = (
        remember(laptop, "A proxy"),
        "- [[shop]] uses [[Caddy]]\n\n# Why\n\n> [!note] Mind\n> Press <kbd>q</kbd>",
    )
    page.goto(f"/edit/{note['id']}")
    page.get_by_label("Text").fill(text)
    page.get_by_label("Tags").fill("C++, c#")
    page.get_by_label("Expires").fill("tomorrow")
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    expect(page.locator(".tag")).to_have_text(["#c++", "#c#"])
    assert (laptop.vault / note["path"]).read_text().endswith(f"\n{text}\n")
    assert "Caddy" in laptop.run("graph", "shop").stdout and JOINER not in properties(laptop, note)["title"]
    page.get_by_role("link", name="#c#").click()
    expect(page.locator(".memory")).to_have_count(1)


def test_forgetting_a_merged_memory_says_that_the_merge_stays(page, laptop):
    one, other = remember(laptop, "Ann is on leave"), remember(laptop, "Ben has the pager")
    laptop.run("merge", one["id"], other["id"])
    page.goto(f"/forget/{one['id']}")
    expect(page.get_by_role("alert")).to_contain_text("Agents will still be told this")
    button(page, "Forget").click()
    expect(page.get_by_role("status")).to_contain_text("this merge was made from it and stays")
    expect(page.locator("article")).to_contain_text("Ben has the pager")


def test_saving_after_the_warning_changes_only_what_was_touched(page, laptop):
    note = remember(laptop, "Retry three times")
    page.goto(f"/edit/{note['id']}")
    laptop.run("edit", note["id"], "Retry five times", "--kind", "warning", "--importance", "5")
    laptop.run("pin", note["id"])
    page.get_by_label("Tags").fill("network")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    expected = {"kind": "warning", "importance": 5, "pinned": True, "tags": ["network"]}
    assert properties(laptop, note).items() >= expected.items() and text_of(laptop, note) == "Retry five times"


def test_superseding_notices_changes_and_passes_on_relations(page, laptop):
    old = remember(laptop, "Mail goes out hourly", "--relation=mailer uses Postfix", "--relation=mailer uses Cron")
    page.goto(f"/new?supersedes={old['id']}")
    page.get_by_label("Text").fill("Mail goes out at once")
    page.get_by_label("mailer uses Cron").check()
    laptop.run("pin", old["id"])
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    expect(page.get_by_label("Pin it")).to_be_checked()
    remember(laptop, "Mail goes out daily", "--supersedes", old["id"])
    button(page, "Save").click()
    expect(page.locator(".newer")).to_contain_text("Mail goes out daily")
    button(page, "Save").click()
    expect(page.locator(".lineage li")).to_contain_text(["at once", "daily", "hourly"])
    graph = laptop.run("graph", "mailer").stdout
    assert "Postfix" in graph and "Cron" not in graph and queue(laptop, "rival") == []


def test_text_that_exists_is_offered_the_values_that_were_typed(page, laptop):
    note = remember(laptop, "Tabs are four wide", "--importance", "5", "--tag", "style")
    page.goto("/new?project=shop")
    page.get_by_label("Text").fill("Tabs are four wide")
    page.get_by_label("Kind").select_option("decision")
    page.get_by_label("Tags").fill("editor")
    page.get_by_label("Expires").fill("2099-01-31")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("already saved, and kept its own kind and expiry and tags")
    assert properties(laptop, note)["kind"] == "fact"
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    saved = properties(laptop, note)
    assert (saved["kind"], saved["tags"], saved["importance"]) == ("decision", ["style", "editor"], 5)
    assert str(saved["expires"]).startswith("2099-01-31")


def test_pinning_an_expired_memory_promises_nothing(page, laptop):
    page.goto(f"/note/{remember(laptop, 'The freeze is on', '--expires', '2020-01-01')['id']}")
    button(page, "Pin").click()
    expect(page.get_by_role("status")).to_contain_text("agents aren't told it")


def test_history_shows_compares_and_restores_versions(page, laptop):
    note = remember(laptop, "Use Node 18")
    for number in (20, 22):
        laptop.run("edit", note["id"], f"Use Node {number}")
    laptop.run("pin", note["id"])
    page.goto(f"/history/{note['id']}")
    expect(page.locator(".lineage a")).to_have_text([f"Use Node {number}" for number in (22, 22, 20, 18)])
    page.get_by_label("From").select_option(index=3)
    page.get_by_label("To", exact=True).select_option(index=2)
    button(page, "Compare").click()
    expect(page.locator(".version .gi").last).to_have_text("+Use Node 20")
    expect(page.locator(".version .gd").last).to_have_text("-Use Node 18")
    page.get_by_role("link", name="All versions").click()
    page.get_by_role("link", name="Use Node 18").click()
    expect(page.locator(".version .prose")).to_have_text("Use Node 18")
    button(page, "Restore this version").click()
    expect(page.locator("article")).to_have_text("Use Node 18")
    expect(button(page, "Unpin")).to_be_visible()


@pytest.mark.parametrize("width", [1280, 360])
def test_a_second_click_settles_nothing_and_the_first_can_be_undone(browser, machine, width):
    machine.capture(
        "Always run the linter first.", "Yes.", "Never deploy on a Friday.", "Yes.", "Always sign each tag."
    )
    before = machine.files()
    with listening(machine) as server, tab(browser, server, viewport={"width": width, "height": 900}) as page:
        page.goto("/review")
        box, below = button(page, "Drop it").first.bounding_box(), page.locator(".case").last.bounding_box()
        page.mouse.click(box["x"] + 10, box["y"] + 10)
        expect(page.locator(".settled")).to_contain_text("You chose “Drop it”")
        page.mouse.click(box["x"] + 10, box["y"] + 10)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.locator(".case").last.bounding_box() == below and len(queue(machine)) == 2
        button(page, "Remember it").last.click()
        expect(page.locator(".count")).to_have_text("1")
        for waiting in (2, 3):
            button(page, "Undo").first.click()
            expect(page.locator(".case")).to_have_count(waiting)
        assert machine.files() == before


def test_undo_needs_no_script(browser, machine):
    machine.capture("Always run the linter first.")
    with listening(machine) as server, tab(browser, server, java_script_enabled=False) as page:
        page.goto("/review")
        button(page, "Drop it").click()
        button(page, "Undo").click()
        expect(page.locator(".case")).to_contain_text("run the linter")


def test_duplicates_become_one_of_them_or_an_edited_text(page, laptop):
    older, newer = (remember(laptop, f"Squash the commits of a branch before merging{end}") for end in ("", " it"))
    page.goto("/review?kind=duplicate")
    card = page.locator("#cases > article", has_text="Squash")
    button(card, "Keep only the older").click()
    expect(button(card, "Undo")).to_be_visible()
    assert [hit["id"] for hit in laptop.hits("squash")] == [older["id"]]
    button(card, "Undo").click()
    card.get_by_text("Edit the result").click()
    card.get_by_label("Merged text").fill("Squash before merging")
    laptop.run("pin", newer["id"])
    button(card, "Merge into this text").click()
    expect(page.get_by_role("status")).to_contain_text("nothing was done")
    card.get_by_label("Merged text").press("Control+Enter")
    expect(button(card, "Undo")).to_be_visible()
    assert [text_of(laptop, hit) for hit in laptop.hits("squash")] == ["Squash before merging"]


def test_saving_with_the_server_stopped_keeps_the_form(browser, machine):
    with browser.new_page() as page:
        with listening(machine) as server:
            page.goto(f"{server.url}/new")
        page.get_by_label("Text").fill("An hour of typing")
        button(page, "Save").click()
        expect(page.get_by_role("alert")).to_contain_text("isn't answering")
        expect(page.get_by_label("Text")).to_have_value("An hour of typing")
        with machine.spawn("ui", "--no-browser", "--port", server.host.partition(":")[2]) as process:
            try:
                assert server.url in process.stdout.readline()
                button(page, "Save").click()
                expect(page.locator("article")).to_have_text("An hour of typing")
            finally:
                process.terminate()


def test_sync_reports_conflicts_held_files_and_failures_on_health(browser, pair, remote):
    laptop, desktop = pair
    note = remember(laptop, "The limit is ten", "--title", "Limit")
    for machine in pair:
        machine.run("config", "set", "machine", machine.home.name)
        machine.run("sync")
    laptop.run("edit", note["id"], "The limit is twenty")
    desktop.run("edit", note["id"], "The limit is one hundred")
    desktop.run("sync")
    with listening(laptop) as server, tab(browser, server) as page:
        page.goto("/health")
        button(page, "Sync now").click()
        expect(page.get_by_role("status")).to_contain_text("a conflict to settle")
        page.goto(f"/note/{note['id']}")
        page.get_by_role("link", name="Compare them in Review").click()
        sides = [re.compile(r"from desktop, \d{4}-"), re.compile(r"from this machine \(laptop\), \d{4}-")]
        expect(page.locator(".writers dd")).to_have_text(sides)
        laptop.write("key.md", github_token())
        page.goto("/health")
        button(page, "Sync now").click()
        expect(page.get_by_role("status")).to_contain_text("except for what is held back")
        remote.rename(remote.with_name("moved"))
        button(page, "Sync now").click()
        expect(page.get_by_role("alert")).to_contain_text("didn't finish")
        expect(page).to_have_url(re.compile("/health$"))
        expect(page.get_by_text("the remote couldn't be read")).to_be_visible()
        expect(page.get_by_text("fatal:")).to_be_hidden()
