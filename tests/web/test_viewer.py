"""The viewer, in a real browser."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations

import pytest
from playwright.sync_api import expect

from support.browser import tab
from support.lessons import RTK, texts, write_sessions
from support.machine import CHECKOUT, Machine, wait_until
from support.server import TOKEN, listening

pytestmark = pytest.mark.browser
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("viewer") / "laptop")
    machine.run("init")
    machine.run("scan", CHECKOUT / "memvault" / "demo")
    relations = ["shop uses Postgres", "Postgres deployed_to Hetzner", "shop uses Stripe", "Stripe related_to shop"]
    machine.run("remember", "The stack", "--project", "shop", *(f"--relation={each}" for each in relations))
    long = machine.transcript(cwd="/srv/archive").talk(*(f"Filler number {number}" for number in range(130)))
    long.user("Why is the job dead?").assistant("Looking.\n\n" * 60 + f"`{'unbroken' * 40}`")
    for number in range(5):
        long.tool("Bash", "segfault in libzebra" if number == 3 else "fine", command=f"echo 'step {number}'")
    long.save()
    machine.run("scan")
    with listening(machine) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with tab(browser, server) as page:
        yield page


@pytest.fixture
def other_site():
    """Serves its `html` on another port, and lists the paths that were asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(site.html.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url, site.asked, site.html = f"http://127.0.0.1:{site.server_port}", [], ""
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_search_as_you_type_leads_to_the_turn_by_keyboard_alone(page):
    page.goto("/health")
    page.keyboard.press("/")
    page.keyboard.type("pers")
    expect(page.locator(".hit mark").first).to_have_text("persistence")
    page.keyboard.type("istence deploy")
    page.keyboard.press("Enter")
    expect(page.locator(".hit").first).to_be_focused()
    expect(page).to_have_url(re.compile(r"/search\?query=persistence\+deploy$"))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Stop logging customers out on deploy")
    expect(page.locator(".turn.chosen")).to_have_id("turn-2")
    expect(page.locator("#turn-2 .best mark").first).to_be_in_viewport()
    page.keyboard.press("j")
    expect(page.locator("#turn-3")).to_be_focused()
    page.go_back()
    expect(page.locator(".hit").first).to_contain_text("persistence")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Health")
    page.keyboard.type("gm")
    expect(page.locator("h1")).to_have_text("Memories")


def test_filters_narrow_the_hits_as_they_change(page):
    page.goto("/search?query=Postgres")
    expect(page.locator(".hit").first).to_be_visible()
    page.get_by_label("Project", exact=True).select_option("mobile-app")
    expect(page.get_by_text("No results")).to_be_visible()
    page.get_by_label("Project", exact=True).select_option("shop")
    page.get_by_text("More filters").click()
    page.get_by_label("Until").fill("whenev")
    expect(page.get_by_role("alert")).to_contain_text("whenev")
    page.get_by_label("Until").fill("2026-03")
    expect(page.locator(".hit h2").first).to_have_text("Stop logging customers out on deploy")


def test_a_hit_in_a_tool_call_far_into_a_session_is_unfolded_and_in_view(page):
    page.goto("/search?query=libzebra")
    page.locator(".hit").click()
    expect(page.locator("#turn-132 mark")).to_be_in_viewport()
    expect(page.locator(".fold[open]")).to_have_count(1)
    expect(page.locator("#turn-1")).to_have_count(0)
    page.get_by_role("link", name="Earlier turns").click()
    expect(page.locator("#turn-120")).to_be_in_viewport()


def test_a_session_reads_as_a_conversation(page):
    page.goto("/")
    page.get_by_label("Project", exact=True).select_option("shop")
    expect(page.get_by_text("Fix the 401")).to_have_count(0)
    page.get_by_text("Stop logging customers out").click()
    expect(page.locator(".turn > header b")).to_have_text(["You", "Assistant", "You", "Assistant"])
    expect(page.get_by_text("24 passed")).to_be_hidden()
    page.get_by_text("Run the tests").click()
    expect(page.get_by_text("24 passed")).to_be_visible()
    page.locator("summary", has_text="Edit").click()
    expect(page.locator("pre .gi")).to_have_text('+ SESSION_STORE = "database"')
    page.goto("/search?query=libzebra")
    page.locator(".hit").click()
    page.locator(".fold summary").first.click()
    expect(page.locator(".fold").first.locator("pre .s1")).to_have_text("'step 0'")


def test_a_memory_is_written_edited_pinned_restored_and_forgotten(page, server):
    page.goto("/memories?project=shop")
    link(page, "New memory").click()
    page.get_by_label("Text").fill("Prices are in cents")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    note_id = server.machine.hits("cents")[0]["id"]
    page.keyboard.press("e")
    page.get_by_label("Text").fill("Prices are in cents.\nNever floats.")
    page.get_by_label("Tags").fill("money, Data Model")
    button(page, "Save").click()
    expect(page.locator("article")).to_contain_text("Never floats.")
    read = server.get("read", id=note_id)
    assert (read["text"], read["project"]) == ("Prices are in cents.\nNever floats.", "shop")
    link(page, "#data-model").click()
    expect(page.locator(".memory")).to_have_count(1)
    button(page, "Pin").click()
    expect(button(page, "Unpin")).to_be_focused()

    link(page, "Context").click()
    told = server.get("context", project="shop")
    assert f"Pinned:\n- [fact {note_id}]" in told["text"]
    expect(page.locator("#tokens")).to_have_text(str(told["tokens"]))
    assert page.locator("#told").text_content() == told["text"]

    link(page, note_id).click()
    link(page, "History").click()
    expect(page.locator(".gi", has_text="Never floats.")).to_be_visible()
    button(page, "Restore this version").last.click()
    expect(page.locator("article")).to_have_text("Prices are in cents")
    link(page, "Forget").click()
    button(page, "Forget").click()
    expect(page.get_by_role("status")).to_contain_text("Forgotten")
    server.get("read", 404, id=note_id)


def test_superseding_shows_on_both_notes(page, server):
    old = server.post("save", text="Releases go out on Friday")
    page.goto(f"/note/{old['id']}")
    link(page, "Supersede").click()
    page.get_by_label("Text").fill("Releases go out on Tuesday")
    button(page, "Save").click()
    expect(page.locator(".lineage li")).to_contain_text(["Tuesday", "Friday"])
    link(page, "Releases go out on Friday").click()
    expect(page.locator(".notice")).to_contain_text("Now in force: Releases go out on Tuesday")
    page.goto("/memories?state=superseded")
    expect(page.locator(".memory", has_text="Friday")).to_contain_text("Superseded by Releases go out on Tuesday")


def test_an_edit_on_a_stale_page_loses_neither_text(page, server):
    note = server.post("save", text="Retry three times")
    page.goto(f"/edit/{note['id']}")
    server.machine.run("edit", note["id"], "Retry five times")
    page.get_by_label("Text").fill("Retry <b> times")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    expect(page.locator(".newer")).to_contain_text("Retry five times")
    expect(page.get_by_label("Text")).to_have_value("Retry <b> times")
    assert server.get("read", id=note["id"])["text"] == "Retry five times"
    button(page, "Save").click()
    expect(page.locator("h1")).to_have_text("Retry <b> times")


def test_a_text_too_long_to_send_stays_in_its_form(page):
    page.goto("/new")
    page.get_by_label("Text").fill(text := "é" * 180_000)
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("too long to send")
    assert page.get_by_label("Text").input_value() == text


def test_review_settles_items_but_not_one_that_changed(page, server):
    machine = server.machine
    twins = [server.post("save", text=f"Staging listens on port {port} behind the proxy") for port in (8080, 9090)]
    page.goto("/review")
    expect(page.locator(".count")).to_have_text("2")
    expect(page.locator(".case", has_text="Proposal")).to_contain_text("Said in turn 3")
    button(page, "Remember it").click()
    expect(page.locator(".count")).to_have_text("1")
    assert "[preference " in server.get("context", project="shop")["text"]

    machine.run("edit", twins[1]["id"], "Staging listens on port 9091 behind the proxy")
    button(page, "Replace the older").click()
    expect(page.get_by_role("status")).to_contain_text("nothing was done")
    expect(page.locator(".case")).to_contain_text("9091")
    button(page, "Keep both").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert machine.json("review")["items"] == [] and len(machine.hits("staging")) == 2


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_the_graph_is_a_picture_to_click_through(browser, server, options):
    with tab(browser, server, **options) as page:
        page.goto("/graph")
        picture = page.locator("#graph")
        expect(link(picture, "Hetzner")).to_be_visible()
        room, boxes = picture.bounding_box(), [each.bounding_box() for each in picture.locator("rect").all()]
        assert all(room["x"] <= box["x"] <= room["x"] + room["width"] - box["width"] for box in boxes)
        for one, other in combinations(boxes, 2):
            (left, right), (top, bottom) = (sorted((one, other), key=lambda box: box[axis]) for axis in "xy")
            assert left["x"] + left["width"] <= right["x"] or top["y"] + top["height"] <= bottom["y"]
        link(picture, "Postgres").click()
        expect(page.locator(".centre")).to_have_accessible_name("Postgres")
        expect(picture.locator(".node")).to_have_count(3)
        link(picture, "Hetzner").press("Enter")
        expect(page.locator(".centre")).to_have_accessible_name("Hetzner")
        page.get_by_label("Path to").fill("Stripe")
        button(page, "Show").click()
        expect(picture.locator(".node text")).to_have_text(["Hetzner", "Postgres", "shop", "Stripe"])
        page.locator(".relations a.faint").first.click()
        expect(page.locator("article")).to_have_text("The stack")


def test_no_page_is_wider_than_a_phone(browser, server):
    session, note = server.machine.hits("libzebra")[0]["id"], server.machine.hits("stack")[0]["id"]
    paths = ["/", "/search?query=unbroken*", f"/note/{session}?turn=132", "/memories", "/review", "/context"]
    paths += ["/activity", "/health", "/new", *(f"/{page}/{note}" for page in ("note", "edit", "history", "forget"))]
    with tab(browser, server, **PHONE) as page:
        for path in paths:
            assert page.goto(path).status == 200
            assert page.locator("html").evaluate("root => root.scrollWidth") == 360, path


def test_the_theme_follows_the_system_until_it_is_switched(browser, server):
    with tab(browser, server, color_scheme="dark") as page:
        page.goto("/")
        expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 22)")
        button(page, "Switch between light and dark").click()
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", "rgb(250, 249, 247)")


def test_markup_in_a_note_neither_runs_nor_loads(page, server, other_site):
    script = "<script>document.title='ran'</script>"
    markup = f'{script} <img src="{other_site.url}/a"> ![chart]({other_site.url}/b) [go](javascript:void(0)) quokka'
    server.machine.capture(markup, f"```html\n</code></pre>{markup}\n```", cwd="/srv/markup")
    server.machine.write("notes/markup.md", f'---\nid: markup\ntitle: "{script}"\nkind: fact\n---\n{markup}\n')
    session = server.machine.hits("quokka", "--kind", "session")[0]["id"]
    for path in ("/", "/memories", "/search?query=script", "/note/markup?query=script", f"/note/{session}", "/context"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("<script>")
        expect(page.locator("main :is(script, img, a[href^=javascript])")).to_have_count(0)
        assert page.title() != "ran"
    assert other_site.asked == []


def test_another_site_can_link_to_a_page_but_not_send_a_form(browser, server, other_site):
    form = f'<form method="post" action="{server.url}/new"><input name=text value=planted><button>Go</button></form>'
    other_site.html = f'{form}<a href="{server.url}/memories">Link</a>'
    with browser.new_page() as page:
        page.goto(other_site.url)
        button(page, "Go").click()
        expect(page.get_by_text("came from another site")).to_be_visible()
        page.goto(other_site.url)
        link(page, "Link").click()
        expect(page.locator("h1")).to_have_text("Memories")
    assert server.machine.hits("planted") == []


def test_the_printed_link_lets_a_browser_in_and_forms_need_no_script(browser, machine):
    with listening(machine, "--token", TOKEN) as server, tab(browser, server, java_script_enabled=False) as page:
        assert page.goto("/").status == 401
        page.goto(server.link)
        assert page.url == f"{server.url}/"
        page.goto("/new")
        page.get_by_label("Text").fill("Tabs, not spaces")
        button(page, "Save").click()
        page.get_by_role("searchbox").fill("tabs")
        page.keyboard.press("Enter")
        expect(page.locator(".hit mark")).to_have_text("Tabs")


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_a_lesson_shows_its_evidence_and_can_be_dismissed_restored_and_kept(browser, machine, options):
    taught = ["> Use pnpm, not npm.", *RTK, f"make test SUITE={'unbroken' * 10}"]
    write_sessions(machine, taught, taught, taught)
    with listening(machine) as server, tab(browser, server, **options) as page:
        page.goto("/lessons")
        assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
        lesson = page.locator(".lesson", has_text="“Use pnpm")
        button(lesson, "Dismiss").click()
        expect(page.get_by_role("heading", name="Dismissed")).to_be_visible()
        assert texts(machine, "instruction") == []
        button(lesson, "Tell it again").click()
        button(lesson, "Keep as a memory").click()
        wait_until(lambda: machine.notes("--kind", "preference"))
        page.goto("/lessons")
        lesson.get_by_text("3 sessions").click()
        lesson.get_by_role("link").first.click()
        expect(page.locator("#turn-1")).to_contain_text("Use pnpm, not npm.")
