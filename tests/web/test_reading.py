"""The viewer shows what was typed, and leads to what it promised."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import tab
from support.machine import Machine
from support.server import listening

pytestmark = pytest.mark.browser
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
TYPED = (
    "_Glob:_\n\nFix pkg/__init__.py and src/**/*.py, *not* C:\\new\\.git &amp; <b>\n# no heading\n  3. indented\n---\n"
    "[a](b) `x ** y` https://example.com/a_b_c\n```py\nprint(1)\n```"
)
REPLY = "**Changed** pkg/__init__.py and src/**/*.py, so `a === b` and `2 ** n` hold for **kwargs."


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("reading") / "laptop")
    machine.run("init")
    machine.transcript(cwd="/srv/glob").talk(TYPED, REPLY, "Thanks").save()
    long = machine.transcript(cwd="/srv/shop", start="2026-03-02T09:00")
    long.talk(*(f"Filler number {number}" for number in range(130))).edit("src/cart.py")
    long.subagent().user("Look at the till").edit("src/till.py").assistant("The till is fixed now.").save()
    long.time = long.time.replace(day=9)
    long.user("Why is it slow?").assistant("One ocelot.\n\n" + "Looking.\n\n" * 40)
    for number in range(5):
        failure = "ok\n" * 150 + "The ocelot cache overflowed at ocelot shard nine."
        long.bash(f"step {number}", failure if number == 3 else "fine")
    long.save()
    for project in ("blog", "wiki"):
        machine.transcript(cwd=f"/srv/{project}", start="2026-03-05T09:00").talk(
            f"Remember that the {project} needs a heron", f"The heron of the {project} is noted."
        ).save()
    machine.run("scan")
    machine.run("remember", "Use `**/*.md` and `a === b`, with **care**", "--project", "glob")
    machine.env["MEMVAULT_PROJECT"] = "blog"
    with listening(machine) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with tab(browser, server) as page:
        yield page


def test_a_prompt_is_shown_as_it_was_typed_and_a_reply_keeps_its_names(page):
    page.goto("/?project=glob")
    plain = "Changed pkg/__init__.py and src/**/*.py, so a === b and 2 ** n hold for **kwargs."
    expect(page.locator(".entry")).to_contain_text(["Use **/*.md and a === b, with care", plain])
    page.locator(".entry").last.click()
    expect(page.locator("#turn-2 .prose")).to_have_text(plain)
    expect(page.locator("#turn-2 strong")).to_have_text("Changed")
    assert page.locator("#turn-1 .prose").text_content() == TYPED
    expect(page.locator("#turn-1 .prose a")).to_have_attribute("href", "https://example.com/a_b_c")
    expect(page.locator(".outline a").first).to_contain_text("pkg/__init__.py and src/**/*.py, *not*")


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_a_hit_opens_at_the_words_that_it_quoted(browser, server, options):
    with tab(browser, server, **options) as page:
        page.goto("/search?query=ocelot")
        expect(page.locator(".hit")).to_contain_text("cache overflowed")
        page.locator(".hit").click()
        expect(page.locator(".fold[open]").first).to_contain_text("cache overflowed")
        expect(page.locator(".best mark").first).to_be_in_viewport()
        page.locator(".fold[open]").first.locator("pre").last.evaluate(
            "code => scrollBy(0, code.getBoundingClientRect().top - 100)"
        )
        expect(page.locator(".fold[open]").first.locator("mark").last).to_be_in_viewport()


def test_a_subagents_changed_file_leads_to_its_session(page, server):
    page.goto(f"/note/{server.machine.hits('till', '--file', 'till.py')[0]['id']}")
    expect(page.get_by_text("Subagent of")).to_be_visible()
    page.get_by_role("link", name="src/till.py").click()
    expect(page.locator(".tally")).to_have_text("1 session")
    page.locator(".entry").last.click()
    expect(page.locator(".files a")).to_have_text(["src/cart.py", "src/till.py"])


def test_a_day_of_activity_leads_to_as_many_sessions_and_to_that_days_turns(page):
    page.goto("/activity?year=2026")
    expect(page.get_by_role("heading", name="4 sessions in 2026")).to_be_visible()
    page.locator(".calendar a", has_text="9 Mar 2026: 1 session").click()
    expect(page.get_by_label("From")).to_have_value("2026-03-09")
    expect(page.locator(".day")).to_have_text("Monday, 9 Mar 2026")
    expect(page.locator(".entry")).to_contain_text("day 2 of 2")
    page.locator(".entry").click()
    expect(page.locator("#turn-131")).to_be_in_viewport()


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_the_timeline_goes_to_the_dates_that_are_chosen(browser, server, options):
    with tab(browser, server, **options) as page:
        page.goto("/?kind=session")
        page.get_by_label("From").fill("2026-03-02")
        page.get_by_label("To", exact=True).fill("2026-03-05")
        page.get_by_role("button", name="Show").click()
        expect(page.locator(".day")).to_have_text(["Thursday, 5 Mar 2026", "Monday, 2 Mar 2026"])
        expect(page.locator(".tally")).to_have_text("3 sessions")
        page.get_by_label("From").fill("2026-03-06")
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_role("alert")).to_contain_text("later than")
        expect(page.get_by_label("From")).to_have_value("2026-03-06")


def test_search_favours_the_current_project_and_choosing_another_keeps_the_query(page, server):
    page.goto("/search?query=heron&kind=session&mode=keyword")
    in_order = [hit["project"] for hit in server.machine.hits("heron", "--kind", "session")]
    assert in_order[0] == "blog"
    expect(page.locator(".hit .project")).to_have_text(in_order)
    page.locator(".projects").get_by_role("link", name="wiki").click()
    expect(page).to_have_url(re.compile(r"/search\?project=wiki&query=heron&kind=session"))
    page.locator(".hit").first.click()
    page.locator(".projects").get_by_role("link", name="All").click()
    expect(page).to_have_url(re.compile(r"/search\?query=heron$"))


def test_review_and_its_count_follow_the_chosen_project(page):
    page.goto("/review")
    expect(page.locator(".case")).to_have_count(2)
    page.locator(".projects").get_by_role("link", name="wiki").click()
    expect(page.locator(".case")).to_contain_text(["wiki needs a heron"])
    expect(page.locator(".case")).to_have_count(1)
    expect(page.locator(".count")).to_have_text("1")
    page.get_by_label("Project", exact=True).select_option("shop")
    expect(page.get_by_text("Nothing to review here")).to_be_visible()


def test_a_phone_reaches_a_long_sessions_prompts_and_files_from_anywhere_in_it(browser, server):
    with tab(browser, server, **PHONE) as page:
        page.goto(f"/note/{server.machine.hits('ocelot')[0]['id']}#turn-30")
        contents = page.get_by_role("button", name="Contents")
        for number in (50, 124):  # on this page, and on another
            expect(contents).to_be_in_viewport()
            contents.tap()
            page.locator(".outline").get_by_text(f"Filler number {number}", exact=True).tap()
            expect(page.locator(f"#turn-{number + 1}")).to_be_in_viewport()
            expect(page.locator("#rail")).to_be_hidden()
        contents.tap()
        page.get_by_role("link", name="src/cart.py").tap()
        expect(page.locator(".tally")).to_have_text("1 session")
