"""What the viewer's server does, where no browser is needed to see it."""

import html
import os
import re
import subprocess
import sys
import zipfile
from collections import Counter
from datetime import date
from urllib.parse import quote

import pytest
from conftest import NETWORK_ENV
from hypothesis import given
from hypothesis import strategies as st

from memvault.index.keyword import analyzer
from memvault.vault.sources import Source
from memvault.web import charts, chat, markup
from support.machine import CHECKOUT, Machine
from support.server import listening

SECTIONS = ("/", "/search?query=x", "/memories", "/lessons", "/review", "/graph", "/context", "/activity", "/health")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("pages") / "laptop")
    machine.env["TZ"] = "JST-9"
    machine.run("init")
    machine.run("scan", CHECKOUT / "memvault" / "demo")
    with listening(machine) as server:
        yield server


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page[page.index("<main") :])).split())


def form_in(page):
    """As a browser would send it untouched."""
    page = page[page.index("<main") :]
    fields = dict(re.findall(r'<input (?:type="hidden" )?name="(\w+)" value="([^"]*)"', page))
    fields |= dict(re.findall(r'(?s)<select name="(\w+)".*?<option value="([^"]*)" selected', page))
    if text := re.search(r"(?s)<textarea[^>]*>\n(.*)</textarea>", page):
        fields["text"] = text[1].replace("\n", "\r\n")
    return {name: html.unescape(value) for name, value in fields.items()}


def test_an_empty_vault_says_what_to_do_next(machine):
    with listening(machine) as server:
        for path in SECTIONS:
            assert re.search(r"memvault (install|remember)|Tell your agent", words(server.page(path))), path


def test_read_only_offers_no_change_and_refuses_each(machine):
    machine.run("scan", CHECKOUT / "memvault" / "demo")
    note = machine.json("remember", "Use pnpm")["id"]
    machine.run("edit", note, "Use pnpm 9")
    (item,) = machine.json("review")["items"]
    before = machine.files(), machine.git("rev-parse", "HEAD")
    with listening(machine, "--read-only") as server:
        for path in (*SECTIONS, f"/note/{note}", f"/history/{note}", f"/note/{machine.hits('redis')[0]['id']}"):
            assert not re.search(r'method="post"|href="/(edit|new|forget)', server.page(path)), path
        fields = {"text": "x", "version": server.get("read", id=note)["version"], "back": "/", "pinned": "true"}
        fields |= {"commit": "a", "item": item["id"], "verdict": "approve", "lesson": "abcd", "decision": "keep"}
        for path in (
            "/new",
            "/lessons",
            "/review",
            "/sync",
            *(f"/{each}/{note}" for each in ("edit", "pin", "revert", "forget")),
        ):
            assert "read-only" in server.submit(path, 403, **fields).text
        server.post("save", 403, text="x")
        server.post("revise", 403, id=note, text="x")
        server.post("forget", 403, ids=[note])
    assert (machine.files(), machine.git("rev-parse", "HEAD")) == before


def test_a_form_must_say_that_it_is_our_own(server):
    assert server.send("POST", "/new", "text=Unvouched", Content_Type="application/x-www-form-urlencoded").status == 403
    assert server.machine.hits("unvouched") == []


@pytest.mark.parametrize("back", ["//shop.example", "/\\shop.example", "https://shop.example", "/\t/shop.example"])
def test_a_form_leads_back_only_to_our_pages(server, back):
    note = server.post("save", text="Pin me")
    assert server.submit(f"/pin/{note['id']}", back=back, pinned="true").headers["location"] == "/?done=pinned"


@pytest.mark.parametrize(
    ("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["as on Linux", "as Notepad saves it"]
)
def test_a_new_tag_leaves_the_rest_of_a_hand_written_note_alone(server, start, newline):
    path = f"notes/by hand #{len(newline)}?.md"
    lines = [
        "---",
        "title: Café  # mine",
        "version: 1.10",
        "---",
        "",
        "# Heading",
        "",
        "---",
        "  [[Other]] %%x%%  ",
        "",
    ]
    file = server.machine.write(path, start + newline.join(lines))
    address = f"/edit/{quote(path)}"
    server.submit(address, **form_in(server.page(address)) | {"tags": "kept"})
    tagged = [*lines[:3], "tags:", "  - kept", *lines[3:]]
    assert file.read_bytes().decode() == start + newline.join(tagged)


def test_editing_the_text_keeps_a_persons_own_markup_live(server):
    body = "# Runbook\n\n> [!note] Mind this\n> See [[Other]] #ops\n\n---\n\nRestart once.\n"
    body += "\n![plan](img/a.png) <kbd>q</kbd> %%mine%%\n\n```dataview\nlist\n```\n\n> [!quote]- Said in jest\n> Ha\n"
    file = server.machine.write("notes/runbook.md", f"---\ntitle: Ops\n---\n\n{body}")
    fields = form_in(server.page("/edit/notes/runbook.md"))
    server.submit("/edit/notes/runbook.md", **fields | {"text": fields["text"].replace("once", "twice")})
    assert file.read_text().endswith(body.replace("once", "twice"))


def test_an_edit_makes_nothing_live_that_was_not(machine):
    file = machine.write(
        "own.md", "---\ntags: [ProjectX, a.b]\n---\n```dataviewjs\nmine()\n```\n\n```\n<iframe>\n```\n"
    )
    machine.run("edit", "own.md", "```dataviewjs\ntheirs()\n```\n\n<iframe>", "--title", "Two\nlines")
    assert "```dataviewjs" not in file.read_text() and "<iframe>" not in file.read_text()
    machine.run("edit", "own.md", "--tag", "projectx", "--tag", "a.b", "--tag", "New")
    assert "- ProjectX\n  - a.b\n  - new\n" in file.read_text() and "title: Two lines" in file.read_text()


def test_a_refused_form_keeps_what_was_typed(server):
    note = server.post("save", text="Soon gone")
    address = f"/edit/{note['id']}"
    fields = form_in(server.page(address)) | {"text": "My long </textarea> text"}
    for path in (address, "/new"):
        refused = server.submit(path, 400, **fields | {"expires": "whenever"}).text
        assert "whenever" in words(refused) and form_in(refused)["text"] == fields["text"]
    server.post("forget", ids=[note["id"]])
    refused = server.submit(address, 404, **fields).text
    assert 'action="/new"' in refused and form_in(refused)["text"] == fields["text"]


def test_forgetting_or_restoring_from_a_stale_page_is_refused(server):
    note = server.post("save", text="Old words")
    version = form_in(server.page(f"/forget/{note['id']}"))["version"]
    commit = server.machine.git("rev-parse", "HEAD")
    server.post("revise", id=note["id"], text="New words")
    for action in ("forget", "revert"):
        server.submit(f"/{action}/{note['id']}", 409, version=version, commit=commit)
    assert server.get("read", id=note["id"])["text"] == "New words"


def test_every_link_leads_to_a_page_however_odd_the_notes(server):
    machine = server.machine
    machine.write("odd/broken.md", "---\ntitle: a: b\n---\nSee [[twin-a|the twin]] and [[nothing]].")
    machine.write("odd/empty.md", "")
    machine.write("odd/bytes.md", b"\xff\xfe\x00 bad \xc3")
    machine.write(
        "odd/slash.md", "---\nid: ../a b\nkind: fact\nproject: 数据/库 & co\ncreated: 9999-12-31T23:59:59Z\n---\nx"
    )
    machine.write("odd/session.md", "---\nkind: session\ncreated: 1970-01-01\n---\n")
    for name in "ab":
        machine.write(f"odd/twin-{name}.md", f"---\nid: fromatemplate\nkind: fact\n---\nTwin {name}")
    seen, waiting, texts = set(), list(SECTIONS), []
    while waiting:
        path = waiting.pop()
        texts.append(page := server.page(path))
        links = {html.unescape(each) for each in re.findall(r'<a [^>]*href="(/[^"#]*)', page)}
        # Filters combine without end, so those are followed from the sections only.
        fresh = {each for each in links if "?" not in each or path in SECTIONS} - seen - {"/openapi.json"}
        seen |= fresh
        waiting += fresh
    assert {"/note/odd/twin-a.md", "/note/odd/twin-b.md", "/edit/odd/slash.md"} <= seen
    assert '<a href="/note/odd/twin-a.md">the twin</a> and [[nothing]].' in "".join(texts)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/note/nothing", 404),
        ("/note/..%2F..%2F.bashrc", 400),
        ("/static/../app.py", 404),
        ("/?offset=-1", 400),
        ("/?since=whenever", 400),
        ("/?offset=9999&self=1&path=2&project=%ff%00", 200),
        ("/search?query=%22%3Cb%3E&mode=psychic", 200),
        ("/graph?entity=shop&to=nothing", 200),
        ("/review?kind=nothing", 200),
        ("/activity?year=2020&project=nothing", 200),
    ],
)
def test_a_bad_address_gets_a_page(server, path, status):
    assert 'aria-label="Sections"' in server.page(path, status)


def test_a_note_from_a_source_offers_no_change(server):
    machine = server.machine
    folder = machine.home / "wiki"
    folder.mkdir()
    (folder / "runbook.md").write_text("Restart the okapi queue first.")
    with machine.workspace() as workspace:
        workspace.sources.save({"wiki": Source("wiki", str(folder))})
    (hit,) = server.get("search", query="okapi")["hits"]
    page = server.page(f"/note/{hit['id']}")
    assert "from wiki" in words(page) and "Restart the okapi" in page
    assert not re.search(r'method="post"|href="/(edit|forget|history)', page)
    server.page(f"/edit/{hit['id']}", 400)
    server.post("revise", 400, id=hit["id"], text="x")
    server.post("forget", 400, ids=[hit["id"]])
    assert (folder / "runbook.md").read_text() == "Restart the okapi queue first."


def test_health_syncs_and_review_settles_the_conflict(pair, remote):
    laptop, desktop = pair
    note = laptop.json("remember", "The limit is ten", "--title", "Limit")["id"]
    laptop.run("sync")
    desktop.run("sync")
    laptop.run("edit", note, "The limit is twenty")
    desktop.run("edit", note, "The limit is thirty")
    desktop.run("sync")
    with listening(laptop) as server:
        assert "1 commit to push" in words(server.page("/health"))
        server.submit("/sync")
        assert "1 conflict to settle" in words(server.page("/health"))
        page = server.page("/review")
        (other,) = re.findall(r'class="gi">\+(The limit is \w+)', page)
        server.submit("/review", verdict="approve", **form_in(page))
        assert server.get("read", id=note)["text"] == other
        laptop.wait_for_worker()
        remote.rename(remote.with_name("moved"))
        server.submit("/sync", 409)
        assert "Failed just now" in words(server.page("/health"))


def test_a_session_names_its_commits_and_subagents(server):
    session = server.machine.transcript(cwd="/srv/ledger").user("Commit the rounding fix")
    session.tool("Bash", "[main 1a2b3c4] Round half up", command='git commit -m "Round half up"').save()
    session.subagent().talk("Check the totals again", "They add up.").save()
    server.machine.run("scan")
    page = words(server.page(f"/note/{session.session_id}"))
    assert "Subagents Check the totals again" in page and "Commits 1a2b3c4 Round half up" in page


def test_the_charts_count_sessions_and_usage(server):
    with server.machine.workspace() as workspace:
        (workspace.state / "usage.log").write_text(f"{date.today()} search 1200\n{date.today()} read 34\n")
    page = words(server.page("/activity?year=2026&project=shop"))
    assert "2 sessions in 2026" in page and "9 Mar 2026: 1 session" in page and "Tokens sent to agents1,234" in page
    assert "20:00: 1 session" in page  # 11:30 in UTC


@pytest.mark.installer
def test_the_wheel_ships_the_templates_and_static_files(tmp_path):
    command = [sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path, CHECKOUT]
    subprocess.run(command, env=os.environ | NETWORK_ENV, check=True, timeout=600)
    files = [*CHECKOUT.glob("memvault/web/static/*"), *CHECKOUT.glob("memvault/web/templates/*")]
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {"memvault/py.typed", *(str(file.relative_to(CHECKOUT)) for file in files)} <= set(wheel.namelist())


def test_the_calendar_starts_weeks_on_monday_and_shades_by_rank():
    amounts = Counter({"2026-03-01": 1, "2026-03-02": 2, "2026-03-03": 900})
    days = charts.calendar(amounts, date(2026, 3, 1), date(2026, 3, 4))
    assert [(day.week, day.level) for day in days] == [(0, 2), (1, 3), (1, 4), (1, 0)]


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("a &amp; <b> amp", "amp", "a &amp;<mark>amp</mark>; &lt;b&gt; <mark>amp</mark>"),
        ("数据库连接超时", "连接", "数据库<mark>连接</mark>超时"),
        ("`refreshAccessToken` café", "access cafe", "<code><mark>refreshAccessToken</mark></code> <mark>café</mark>"),
        ("[code](src/code.py)", "code", '<a title="src/code.py"><mark>code</mark></a>'),
        ("**https://shop.example**", "", '<strong><a href="https://shop.example" '),
        ("[https://shop.example](a)", "", '<a title="a">https://shop.example</a>'),
        ("[x]: https://shop.example/a.", "", '[x]: <a href="https://shop.example/a" rel="noopener noreferrer"'),
    ],
)
def test_text_is_shown_as_it_was_written_with_matches_marked(text, query, expected):
    assert expected in markup.marked(markup.prose(text), set(analyzer.terms(query)))


_PIECES = ["<", ">", '"', "`", "```", "\n", "![", "[", "[[", "]]", "](", ")", "|", "-", "&", "a", " ", "> [!example]- "]
_PIECES += ["<img src=x>", "javascript:", "https://shop.example/", "onload=", "html", ":-:", "*"]


@given(st.lists(st.sampled_from(_PIECES), max_size=30).map("".join))
def test_any_text_gives_only_inert_tags(text):
    attribute = r'(?:class|title|rel|target|start|data-language)="[^"<>]*"|href="(?:https://|/note/)[^"<>]*"'
    names = "p|br|a|em|strong|s|code|pre|span|mark|ul|ol|li|hr|blockquote|table|thead|tbody|tr|th|td"
    for run in chat.runs(text, {"a", "img"}, True, lambda target: "/note/x"):
        for block in run.blocks:
            assert "<" not in re.sub(rf"</?(?:{names})(?: (?:{attribute}))*>", "", str(block.html + block.subject))
