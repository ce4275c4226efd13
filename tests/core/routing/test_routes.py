"""Which vault gets a session or a save, and what each vault shows."""

import json
import shutil
from contextlib import chdir, closing

import pytest

import memvault
from memvault import config
from memvault.core.capture.scan import scan, transcripts
from memvault.core.shared_workspace import SharedWorkspace
from support.hosts_transcripts import Codex, CursorAgent, Gemini
from support.machine import git
from support.resuming import Copy
from support.server import listening
from support.vaults import BLOG, PATTERN, SHOP, add_work, anywhere_in, checkout, run_in, session_in, vault_of


@pytest.fixture
def work(machine):
    add_work(machine)
    return vault_of(machine)


def where(machine, text):
    folders = sorted(machine.home.glob("memory-vault-*"))
    names = [folder.name.removeprefix("memory-vault-") for folder in folders]
    vaults = {"default": machine} | {name: vault_of(machine, name) for name in names}
    return [name for name, vault in vaults.items() if anywhere_in(vault, text)]


def test_one_vault_leaves_no_trace_of_routes(machine):
    machine.capture("Hello", "Hi")
    machine.run("sync")
    assert "vaults" not in machine.json("status") and "vaults" not in machine.json("sync")
    assert not (machine.state / "routes.json").exists()
    assert [each["name"] for each in machine.json("vaults")["vaults"]] == ["default"]


def test_sessions_go_by_project_folder_worktree_and_parent(machine, work):
    shop, blog = checkout(machine, SHOP), checkout(machine, BLOG)
    in_job = checkout(machine, "github.com/oss/lib", "job/lib")
    git(in_job, "commit", "--allow-empty", "-m", "First")
    git(in_job, "worktree", "add", machine.home / "elsewhere")
    vendored = checkout(machine, "github.com/oss/zlib", "code/shop/vendor/zlib")
    session_in(machine, shop, "bypattern", "Ok").subagent().talk("bysubagent", "Ok").save()
    session_in(machine, machine.home / "job" / "gone", "byfolder", "Ok")
    session_in(machine, machine.home / "elsewhere", "byworktree", "Ok")
    session_in(machine, vendored, "byenclosing", "Ok")
    session_in(machine, blog, "personal", "Ok")
    session_in(machine, machine.home / "job-hunt", "neighbour", "Ok")
    assert machine.json("scan")["new"] == 7
    for word in ("bypattern", "bysubagent", "byfolder", "byworktree", "byenclosing"):
        assert where(machine, word) == ["work"], word
    assert where(machine, "personal") == where(machine, "neighbour") == ["default"]
    assert machine.json("scan")["new"] == 0


def test_a_session_stays_in_its_vault_when_its_folder_is_gone(machine, work):
    session = session_in(machine, checkout(machine, SHOP), "First", "Ok")
    machine.run("scan")
    shutil.rmtree(machine.home / "code")
    shutil.rmtree(machine.state / "vaults")
    session.talk("laterword", "Ok").save()
    machine.run("scan")
    assert where(machine, "laterword") == ["work"]


def test_work_in_the_other_vaults_folder_stays_out(machine, work):
    shop, blog = checkout(machine, SHOP), checkout(machine, BLOG)
    for folder, other, word in ((blog, shop, "employers"), (shop, blog, "diary")):
        session = session_in(machine, folder, f"ask{word}")
        session.tool("Read", f"read{word}", file_path=f"{other}/a.txt")
        session.tool("Bash", f"cat{word}", command=f"cd {other} && cat a.txt")
        session.assistant(f"there{word}", cwd=str(other))
        session.tool("Bash", f"own{word}", command="cat a.txt /etc/hosts ~/.nvm/nvm.sh").save()
    session_in(machine, machine.home, "From above").tool("Bash", "globbed", command="cat j*/plan.txt").save()
    session_in(machine, blog, "Peek").tool("Bash", "peeked", command=f"grep -r x {work.vault}").save()
    machine.run("scan")
    for word in ("employers", "diary"):
        assert not any(where(machine, f"{how}{word}") for how in ("read", "cat", "there"))
    assert where(machine, "askemployers") == where(machine, "ownemployers") == ["default"]
    assert where(machine, "askdiary") == where(machine, "owndiary") == ["work"]
    assert where(machine, "globbed") == where(machine, "peeked") == []


def test_a_work_session_leaves_out_a_personal_project_that_is_no_repository(machine, work):
    session_in(machine, machine.home / "diary", "Dear diary", "Ok")
    session = session_in(machine, machine.home / "job", "Look around")
    session.tool("Read", "diaryword", file_path=f"{machine.home}/diary/today.md")
    session.tool("Read", "manualword", file_path=f"{machine.home}/Downloads/manual.txt").save()
    machine.run("scan")
    assert (where(machine, "diaryword"), where(machine, "manualword")) == ([], ["work"])


def test_a_fork_in_a_personal_folder_leaves_the_work_turns_behind(machine, work):
    blog = checkout(machine, BLOG)
    origin, fork = session_in(machine, checkout(machine, SHOP), "copiedword", "Ok"), session_in(machine, blog)
    fork.records = [record | {"cwd": str(blog), "sessionId": fork.session_id} for record in origin.records]
    fork.last, fork.time = origin.last, origin.time
    fork.talk("forkword", "Ok").save()
    machine.run("scan")
    assert (where(machine, "copiedword"), where(machine, "forkword")) == (["work"], ["default"])


def test_a_work_session_that_is_resumed_in_another_folder_stays_at_work(machine, work):
    session = session_in(machine, machine.home / "job" / "gone", "Begin", "Ok")
    machine.run("scan")
    session.path.unlink()
    with chdir(machine.home):
        Copy(machine, session.session_id, "claude-code", "--vault", "work").talk("resumedword", "Ok")
    machine.run("scan")
    assert where(machine, "resumedword") == ["work"]


def test_two_routes_that_match_are_an_error_until_one_is_chosen(machine, work):
    shop = checkout(machine, SHOP)
    machine.run("vaults", "add", "client", "--match", "*/shop")
    session_in(machine, shop, "disputed", "Ok")
    for result in (machine.run("scan", "--strict", code=1), run_in(shop, machine, "remember", "disputed", code=1)):
        assert f"client (--match */shop) and work (--match {PATTERN})" in result.stderr
    assert "more than one vault" in machine.run("status").stdout and where(machine, "disputed") == []
    machine.run("vaults", "move", "shop", "client")
    assert not machine.run("scan").stderr and where(machine, "disputed") == ["client"]


def test_a_removed_vault_keeps_its_notes_and_its_routes(machine, work):
    shop = checkout(machine, SHOP)
    session_in(machine, shop, "before", "Ok")
    machine.run("scan")
    machine.run("vaults", "remove", "work")
    session_in(machine, shop, "afterwards", "Ok")
    machine.run("scan")
    assert "before" in work.text() and where(machine, "afterwards") == []
    assert "memvault vaults add work" in machine.run("status").stdout
    assert "memvault vaults add work" in run_in(shop, machine, "remember", "afterwards", code=1).stderr
    assert "memvault vaults add work" in machine.run("remember", "afterwards", "--project", SHOP, code=1).stderr
    machine.run("vaults", "add", "work")
    machine.run("scan")
    assert where(machine, "afterwards") == ["work"]


def test_a_lost_route_still_holds_and_a_dropped_one_does_not(machine, work):
    shop = checkout(machine, SHOP)
    shutil.rmtree(machine.vault / ".routes")
    old = session_in(machine, shop, "whilelost", "Ok")
    machine.run("scan")
    assert where(machine, "whilelost") == ["work"] and PATTERN in machine.text()
    machine.run("vaults", "remove", "work", "--match", PATTERN, code=1)
    machine.run("vaults", "remove", "work", "--match", PATTERN, "--yes")
    old.talk("goeson", "Ok").save()
    session_in(machine, shop, "newone", "Ok")
    machine.run("scan")
    assert (where(machine, "goeson"), where(machine, "newone")) == (["work"], ["default"])
    machine.run("vaults", "remove", "work")
    machine.run("scan")
    assert where(machine, "goeson") == ["work"]


def test_a_damaged_route_stops_capture_and_one_saved_on_windows_does_not(machine, work):
    (file,) = (each for each in (machine.vault / ".routes").iterdir() if "match" in each.read_text())
    session_in(machine, checkout(machine, SHOP), "guarded", "Ok")
    file.write_text("<<<<<<< ours\n")
    assert file.name in machine.run("scan", code=1).stderr and where(machine, "guarded") == []
    file.write_bytes(f"\ufeffwork  match {PATTERN.upper()} \r\n\r\n".encode())
    machine.run("scan")
    assert where(machine, "guarded") == ["work"]


@pytest.mark.parametrize(
    "pattern", ["git@git.example.com:acme/*", "https://git.example.com/Acme/", "git.example.com", "*/acme/sho?"]
)
def test_a_pattern_may_be_typed_as_an_address_or_a_group(machine, pattern):
    machine.run("vaults", "add", "work", "--match", pattern)
    machine.run("remember", "typedword", "--project", SHOP)
    assert where(machine, "typedword") == ["work"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["default"], "can't be called"),
        (["../x"], "can't be called"),
        (["b", "--match", "~/job"], "Use --folder"),
        (["b", "--match", "a\nb"], "can't be a route"),
        (["b", "--path", "~/memory-vault/b"], "overlaps"),
        (["work", "--path", "~/other"], "is at"),
    ],
)
def test_bad_arguments_change_nothing(machine, work, arguments, cause):
    before = machine.files(), machine.json("vaults")
    assert cause in machine.run("vaults", "add", *arguments, code=2).stderr
    assert (machine.files(), machine.json("vaults")) == before


def test_vaults_share_no_remote_route_or_source(machine, remote):
    machine.run("init", "--remote", remote)
    assert "remote of the vault default" in add_work(machine, "--remote", remote, code=2).stderr
    add_work(machine)
    assert "more than one vault" in machine.run("vaults", "add", "b", "--match", PATTERN, code=1).stderr
    assert "overlaps with the vault work" in machine.run("sources", "add", vault_of(machine).vault, code=2).stderr
    assert "part of a route" in machine.run("purge", "--yes", input="example.com/acme", code=2).stderr


def test_what_was_forgotten_excluded_or_purged_does_not_come_back_in_the_new_vault(machine):
    shop = checkout(machine, SHOP)
    forgotten, purged = session_in(machine, shop, "forgottenword", "Ok"), session_in(machine, shop, "Hush 7781 lark")
    machine.run("scan")
    machine.run("forget", forgotten.session_id, "--yes")
    machine.run("purge", "--yes", input="Hush 7781 lark")
    machine.run("exclude", session_in(machine, shop, "excludedword", "Ok").session_id)
    add_work(machine)
    purged.talk("Again: Hush 7781 lark", "wentonword").save()
    machine.run("scan")
    text = vault_of(machine).text()
    assert "wentonword" in text and not any(word in text for word in ("forgottenword", "excludedword", "7781"))


@pytest.mark.parametrize("is_excluded", [False, True])
def test_a_session_that_is_excluded_as_a_scan_starts_is_not_copied_to_its_new_vault(machine, is_excluded):
    shop = checkout(machine, SHOP)
    session = session_in(machine, shop, "acmeearlier", "Ok")
    machine.run("scan")
    add_work(machine)
    session.talk("acmelater", "Ok").save()
    with machine.workspace() as workspace:
        work = workspace.other("work")
        if is_excluded:
            config.save(machine.state, "exclude", [str(shop)])
        scan(work, transcripts())
    assert where(machine, "acmeearlier") == (["default"] if is_excluded else ["default", "work"])
    assert where(machine, "acmelater") == ([] if is_excluded else ["work"])


def test_a_server_gives_its_other_vaults_the_settings_that_a_scan_took_up(machine, work):
    session_in(machine, checkout(machine, BLOG), "Hello", "Hi")
    with machine.workspace() as first, closing(SharedWorkspace(first)) as shared:
        with shared.opened() as workspace:
            workspace.other("work")
            config.save(machine.state, "redact_patterns", ["Walrusworth"])
            scan(workspace, transcripts())
        with shared.opened() as workspace:
            assert "Walrusworth" not in workspace.other("work").redactor.redact("Write to Walrusworth")


def test_the_command_line_shows_the_vault_of_the_folder_or_project(machine, work):
    shop, blog = checkout(machine, SHOP), checkout(machine, BLOG)
    ours = json.loads(run_in(shop, machine, "remember", "pelican at work", "--json").stdout)
    run_in(blog, machine, "remember", "pelican at home")

    def found(folder, *options):
        hits = json.loads(run_in(folder, machine, "search", "pelican", "--json", *options).stdout)["hits"]
        return sorted((hit["title"][-4:], hit.get("vault")) for hit in hits)

    assert found(shop) == found(blog, "--vault", "work") == found(blog, "--project", "shop") == [("work", None)]
    assert found(blog) == found(shop, "--vault", "default") == found(shop, "--project", "blog") == [("home", None)]
    assert found(blog, "--all-vaults") == [("home", "default"), ("work", "work")]
    run_in(blog, machine, "show", ours["id"], code=1)
    run_in(shop, machine, "show", ours["id"])
    agent = {"CLAUDE_CODE_SESSION_ID": "abc", "CLAUDE_PROJECT_DIR": str(blog)}
    for options in (["--all-vaults"], ["--vault", "work"], ["--vault", work.vault]):
        assert "only its own vault" in machine.run("search", "pelican", *options, code=1, **agent).stderr
    assert "at work" not in run_in(shop, machine, "search", "pelican", "--project", SHOP, **agent).stdout


def test_a_save_goes_to_the_vault_of_its_project_by_every_way_in(machine, work):
    shop, blog = checkout(machine, SHOP), checkout(machine, BLOG)
    checkout(machine, "github.com/oss/lib", "job/lib")
    run_in(blog, machine, "remember", "byname", "--project", SHOP)
    run_in(blog, machine, "remember", "byshortname", "--project", "shop", "--vault", "default")
    run_in(blog, machine, "remember", "byrepository", "--project", "github.com/oss/lib")
    run_in(machine.home / "job", machine, "handoff", "save", "byhandoff")
    run_in(shop, machine, "remember", "byglobal", "--global")
    with machine.active(), chdir(shop), memvault.open_vault() as own, memvault.open_vault(machine.vault) as default:
        own.remember("bypython")
        default.remember("byotherpython")
    with listening(machine) as server:
        server.post("save", text="byhttp", project=SHOP)
        moved_to = server.submit("/new", text="byviewer", scope=SHOP).headers["location"]
        assert "byviewer" in server.page(moved_to)
    for word in ("name", "shortname", "repository", "handoff", "global", "python", "otherpython", "http", "viewer"):
        assert where(machine, f"by{word}") == ["work"], word
    run_in(shop, machine, "remember", "Personal", "--global", "--vault", "default")
    assert "Personal" in machine.text()


def test_the_viewer_switches_and_keeps_its_vault(machine, work):
    note = machine.json("remember", "pelican at work", "--project", SHOP)
    with listening(machine) as server:
        assert "pelican" not in server.page("/memories") and 'href="/memories?vault=work"' in server.page("/memories")
        server.page(f"/note/{note['id']}", 404)
        for path in ("/", "/memories", "/lessons", "/graph", "/context", "/activity", f"/note/{note['id']}", "/search"):
            page = server.page(f"{path}?vault=work")
            links = [link.partition('"')[0] for link in page.replace("action=", "href=").split('href="/')[1:]]
            assert [link for link in links if "vault=" not in link and not link.startswith("static")] == [
                "search",
                "openapi.json",
            ]
            assert page.count('name="vault" value="work"') == page.count("<form") - page.count('method="post"')
        assert (
            server.get("search", query="pelican", vault="work")["hits"]
            and not server.get("search", query="pelican")["hits"]
        )
        server.get("search", 404, query="pelican", vault="other")
    with listening(machine, "--vault", "default") as server:
        server.get("search", 404, query="pelican", vault="work")


def test_an_import_is_split_between_the_vaults(machine, work, tmp_path):
    shop, blog = checkout(machine, SHOP), checkout(machine, BLOG)
    for folder, word in ((shop, "shop"), (blog, "blog")):
        memory = session_in(machine, folder, f"{word}session", "Ok").path.parent / "memory"
        memory.mkdir()
        (memory / "tabs.md").write_text(f"---\nname: Tabs\ntype: feedback\n---\nUse {word}memory\n")
    for _ in range(2):
        assert machine.json("import", machine.home / ".claude")["skipped"] == []
    assert (where(machine, "shopmemory"), where(machine, "blogmemory")) == (["work"], ["default"])
    machine.run("import", machine.projects / next(machine.projects.glob("*shop/*.jsonl")))
    assert where(machine, "shopsession") == ["work"]
    (export := tmp_path / "export.json").write_text(machine.run("export", "--vault", "work").stdout)
    assert "another vault" in machine.run("import", export).stderr and where(machine, "shopsession") == ["work"]


def test_a_second_installation_says_so_before_it_takes_the_hooks(machine):
    assert "already wired" not in machine.run("install", "--host", "claude-code").stderr
    settings, other = machine.home / ".claude" / "settings.json", {"MEMVAULT_HOME": str(machine.home / "second")}
    before = settings.read_text()
    warning = machine.run("install", "--host", "claude-code", "--dry-run", **other).stderr
    assert f"MEMVAULT_HOME={machine.state}" in warning and "vaults add" in warning and settings.read_text() == before
    output = machine.run("install", "--host", "claude-code", **other).output
    assert output.index("already wired into claude-code") < output.index("Wired claude-code")


@pytest.mark.parametrize("host", [Codex, Gemini, CursorAgent])
def test_other_hosts_sessions_are_routed_too(machine, work, host):
    places = {
        "bypattern": checkout(machine, SHOP),
        "byfolder": machine.home / "job",
        "personal": checkout(machine, BLOG),
    }
    for number, (word, folder) in enumerate(places.items()):
        session_id = f"019cad0{number}-0000-7000-8000-00000000000{number}"
        host(machine.home, session_id=session_id, cwd=str(folder)).talk(word, "Ok").save()
        if host is Gemini:  # it keeps a folder for each project
            (machine.home / ".gemini/tmp/shop").rename(machine.home / ".gemini/tmp" / word)
    machine.run("scan")
    assert [where(machine, word) for word in places] == [["work"], ["work"], ["default"]]


def test_a_session_with_no_known_folder_waits_for_the_user(machine, work):
    session = Gemini(machine.home, cwd="").talk("unplaced", "Ok").save()
    assert "another vault" in machine.run("scan").stderr and where(machine, "unplaced") == []
    machine.run("scan", session.path, "--project", SHOP)
    session.talk("goeson", "Ok").save()
    assert not machine.run("scan").stderr and where(machine, "unplaced") == where(machine, "goeson") == ["work"]
