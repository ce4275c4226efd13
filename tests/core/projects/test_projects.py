import json
import shutil
import subprocess

import pytest

from memvault.vault.git.checkout import normalise_remote
from support.machine import all_objects, git
from support.made_up import github_token
from support.teams import join, shared
from support.transcripts import Transcript


def clone(machine, name, url=None):
    folder = machine.home / name
    git(machine.home, "init", "--quiet", name)
    git(folder, "commit", "--quiet", "--allow-empty", "-m", "Start")
    if url:
        git(folder, "remote", "add", "origin", url)
    return folder


def projects(machine, *folders):
    transcripts = [machine.transcript(cwd=folder).user("Hello there").save() for folder in folders]
    machine.run("scan")
    return [machine.json("show", transcript.session_id)["project"] for transcript in transcripts]


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:acme/shop.git",
        "https://github.com/Acme/shop/",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git@github.com-work:acme/shop",
        f"https://bob:{github_token()}@github.com/acme/shop.git",
    ],
    ids=range(5),
)
def test_every_spelling_of_a_remote_is_one_project(url):
    assert normalise_remote(url) == "github.com/acme/shop"


@pytest.mark.parametrize("url, name", [("git@github.com:acme/shop.git", "github.com/acme/shop"), (None, "store")])
def test_worktrees_and_subfolders_are_one_project(machine, url, name):
    main = clone(machine, "store", url)
    (main / "src").mkdir()
    git(main, "worktree", "add", "--quiet", "../fix-auth")
    assert projects(machine, main, main / "src", machine.home / "fix-auth", main / "deleted" / "folder") == [name] * 4


@pytest.mark.parametrize("seen_before", [False, True])
def test_a_deleted_working_directory_keeps_its_project(machine, seen_before):
    main = clone(machine, "store", "https://github.com/acme/shop")
    git(main, "worktree", "add", "--quiet", "../fix-auth")
    if seen_before:
        projects(machine, main)
        shutil.rmtree(main)
    shutil.rmtree(machine.home / "fix-auth")
    assert projects(machine, machine.home / "fix-auth" / "src") == ["github.com/acme/shop"]


def test_two_owners_of_one_name_are_two_projects(machine):
    folders = [clone(machine, f"{owner}/api", f"git@github.com:{owner}/api.git") for owner in ("alice", "bob")]
    assert projects(machine, *folders) == ["github.com/alice/api", "github.com/bob/api"]
    assert [
        len(machine.notes("--project", name)) for name in ("alice/api", "api", "https://github.com/bob/api.git")
    ] == [1, 2, 1]


def test_a_home_kept_in_git_is_not_every_folders_project(machine):
    git(machine.home, "init", "--quiet")
    (machine.home / "scratch").mkdir()
    assert projects(machine, machine.home / "scratch", r"C:\Users\dev\shop") == ["scratch", "shop"]


def test_files_are_relative_to_the_repository(machine):
    main = clone(machine, "store")
    (main / "src").mkdir()
    transcript = (
        machine.transcript(cwd=main / "src").user("Edit").tool("Write", file_path=f"{main}/src/a.py", content="x")
    )
    transcript.tool("Write", "denied", is_error=True, file_path=f"{main}/b.py", content="x").save()
    machine.run("scan")
    assert "files:\n  - src/a.py\nbranch" in machine.text()


def test_a_named_project_applies_to_the_named_transcripts_only(machine):
    named, flagged, other = (machine.transcript().user("Hello there").save() for _ in range(3))
    machine.run("scan", named.path, MEMVAULT_PROJECT="by-variable")
    machine.run("scan", flagged.path, "--project", "by-flag")
    machine.run("scan", MEMVAULT_PROJECT="by-variable")
    shown = [machine.json("show", transcript.session_id)["project"] for transcript in (named, flagged, other)]
    assert shown == ["by-variable", "by-flag", "shop"]


SSH_SETTINGS = """
Include conf.d/*
Host gh-* !gh-old
    HostName = "ssh.github.com"  # through port 443
Host git.corp.example box
    HostName 10.0.0.2
Host corp
    HostName git.corp.example
"""


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@github-work:acme/shop", "github.com/acme/shop"),
        ("job:acme/shop.git", "github.com/acme/shop"),
        ("git@work.example:acme/shop", "github.com/acme/shop"),
        ("ssh://git@gh-second/acme/shop", "github.com/acme/shop"),
        ("gh:acme/shop", "github.com/acme/shop"),
        ("acme:shop", "github.com/acme/shop"),
        ("https://github.com/acme/shop", "github.com/acme/shop"),
        ("git@corp:acme/shop", "git.corp.example/acme/shop"),
        ("git@git.corp.example:acme/shop", "git.corp.example/acme/shop"),
        ("box:acme/shop", "box/acme/shop"),
        ("gh-old:acme/shop", "gh-old/acme/shop"),
    ],
)
def test_an_alias_of_ssh_or_git_gives_the_real_address(machine, url, name):
    (machine.home / ".ssh" / "conf.d").mkdir(parents=True)
    (machine.home / ".ssh" / "config").write_text(SSH_SETTINGS)
    (machine.home / ".ssh" / "conf.d" / "job").write_text("host job work.example\r\n\thostname GitHub.com\r\n")
    rules = {"https://github.com/": "gh:", "git@job:acme/": "acme:", "https://mirror.example/": "https://github.com/"}
    settings = "".join(f'[url "{real}"]\n\tinsteadOf = {short}\n' for real, short in rules.items())
    (machine.home / ".gitconfig").write_text(settings)
    assert projects(machine, clone(machine, "store", url)) == [name]


def test_notes_that_were_filed_under_an_alias_join_the_real_address(machine):
    machine.run("remember", "Use pnpm", "--project", "github-work/acme/shop")
    machine.run("config", "set", "only_projects", "github-work/acme/shop")
    assert projects(machine, clone(machine, "store", "git@github-work:acme/shop")) == ["github.com/acme/shop"]
    assert "Use pnpm" in machine.run("context", "--project", "github.com/acme/shop").stdout
    machine.run("projects", "split", "github-work/acme/shop")
    machine.run("scan")
    assert len(machine.json("projects")["projects"]) == 2


@pytest.mark.parametrize(
    "folder",
    [
        "/home/dev/code/shop/.worktrees/2",
        "/home/dev/code/shop/.claude/worktrees/agent-a1/src",
        "/home/dev/code/shop/worktrees/fix",
        "/home/dev/code/shop.worktrees/fix/auth",
        "/home/dev/code/shop-worktrees/fix",
        "/Users/dev/worktrees/shop/2026-03-10-feat/auth",
        "/Users/dev/code/worktrees/shop/fix",
        "/Users/dev/.cursor/worktrees/shop/abc",
        "/Users/dev/.codex/worktrees/1a2b/shop",
        "/Users/dev/.claude-worktrees/shop/brave-otter",
        "/Users/dev/conductor/workspaces/shop/lisbon",
        r"C:\Users\dev\shop\.worktrees\2",
        "/home/dev/worktrees-demo/shop",
    ],
)
def test_a_worktree_that_was_never_seen_is_known_by_its_path(machine, folder):
    assert projects(machine, folder) == ["shop"]


def test_such_a_worktree_gets_its_repositorys_whole_name_whichever_is_read_first(machine):
    main = clone(machine, "store", "https://github.com/acme/shop")
    gone = Transcript(machine.projects / "-a-worktrees-store-fix", "/home/dev/worktrees/store/fix").user("Hello").save()
    Transcript(machine.projects / "-z-store", main).user("Hello").save()
    machine.run("scan")
    assert machine.json("show", gone.session_id)["project"] == "github.com/acme/shop"


@pytest.mark.parametrize("is_captured_early", [False, True])
def test_a_session_that_starts_above_a_repository_belongs_to_the_one_that_it_works_in(machine, is_captured_early):
    shop, blog = (clone(machine, f"code/{name}", f"https://github.com/acme/{name}") for name in ("shop", "blog"))
    sessions = [machine.transcript(cwd=shop.parent).talk("Hello there", "Yes?").save() for _ in range(4)]
    if is_captured_early:
        machine.run("scan")
    sessions[0].tool("Write", file_path=f"{shop}/src/a.py", content="x").tool("Bash", "ok", command="ls blog")
    sessions[1].tool("Bash", "ok", command="cd shop && make").tool("Bash", "ok", command="git -C shop status")
    for repository in (shop, blog):
        sessions[2].tool("Write", file_path=f"{repository}/a.py", content="x")
    sessions[3].tool("Bash", "ok", command="ls shop")
    for session in sessions:
        session.save()
    machine.run("scan")
    shown = [machine.json("show", session.session_id)["project"] for session in sessions]
    assert shown == ["github.com/acme/shop", "github.com/acme/shop", "code", "code"]
    assert "  - src/a.py\n" in machine.file_of(sessions[0]).read_text()


def test_a_submodule_is_told_its_superprojects_pins(machine):
    shop, library = (clone(machine, name, f"https://github.com/acme/{name}") for name in ("shop", "library"))
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "vendor/library")
    git(shop / "vendor/library", "remote", "set-url", "origin", "https://github.com/acme/library")
    unrelated = clone(machine, "shop/scratch")
    machine.run("remember", "Never push on Fridays", "--project", "github.com/acme/shop", "--pin")
    machine.run("remember", "Totals use decimals", "--project", "github.com/acme/shop")
    assert projects(machine, shop / "vendor/library") == ["github.com/acme/library"]
    for folder, is_told in ((shop / "vendor/library", True), (library, False), (unrelated, False)):
        hook = machine.spawn("hook", "session-start", stdin=subprocess.PIPE)
        told = hook.communicate(json.dumps({"session_id": "1", "cwd": str(folder)}))[0]
        for text in (told, machine.run("context", CLAUDE_PROJECT_DIR=str(folder)).stdout):
            assert ("Fridays" in text) == is_told and "decimals" not in text
        machine.wait_for_worker()


def test_only_projects_lets_in_no_session_from_above_a_listed_repository(machine):
    shop, job = clone(machine, "code/shop"), clone(machine, "code/job")
    machine.run("config", "set", "only_projects", "shop")
    session = machine.transcript(cwd=shop.parent).user("Go").tool("Read", "The walrus", file_path=f"{job}/s.txt")
    session.tool("Write", file_path=f"{shop}/a.py", content="x").save()
    machine.capture("Prune the quince", "Noted", cwd=shop)
    assert "quince" in machine.text() and "walrus" not in machine.text()


@pytest.mark.parametrize(("listed", "project"), [(["acme"], "acme"), (["acme", "api"], "api")])
def test_a_listed_folders_session_goes_on_when_it_works_in_a_repository(machine, listed, project):
    api = clone(machine, "acme/api")
    machine.run("config", "set", "only_projects", *listed)
    session = machine.capture("Begin", "Yes", cwd=api.parent)
    session.user("Prune the quince").tool("Write", file_path=f"{api}/a.py", content="x").save()
    machine.run("scan")
    assert "quince" in machine.text() and machine.json("show", session.session_id)["project"] == project


@pytest.mark.parametrize(("earlier", "project"), [("abab", "code"), ("aaaa", "a")])
def test_one_late_write_in_another_repository_moves_no_session(machine, earlier, project):
    code = machine.home / "code"
    for name in "abc":
        clone(machine, f"code/{name}")
    session = machine.transcript(cwd=code)
    for names in (earlier, "c"):
        session.user("Go on")
        for name in names:
            session.tool("Write", file_path=f"{code}/{name}/x.py", content="x")
        session.assistant("Done").save()
        machine.run("scan")
        assert machine.json("show", session.session_id)["project"] == project
    assert "  - c/x.py\n" in machine.file_of(session).read_text()


ALIAS, ADDRESS = "github-work/acme/shop", "github.com/acme/shop"


@pytest.fixture
def aliased(machine):
    """Return a clone whose project has a note under the name of its ssh alias."""
    machine.run("remember", "Use pnpm", "--project", ALIAS, "--pin")
    return clone(machine, "store", "git@github-work:acme/shop")


def test_a_project_that_was_renamed_from_an_alias_keeps_its_name(machine, aliased):
    machine.run("projects", "rename", ALIAS, "myshop")
    assert projects(machine, aliased) == ["myshop"]
    assert "Use pnpm" in machine.run("context", CLAUDE_PROJECT_DIR=str(aliased)).stdout


@pytest.mark.parametrize("is_scanned_first", [False, True])
def test_a_team_goes_on_getting_a_project_that_it_knows_by_an_alias(machine, aliased, team, is_scanned_first):
    join(machine, team, "Ada")
    if is_scanned_first:
        session = machine.capture("Begin", "Yes", cwd=aliased)
        machine.run("remember", "Picked the medlar", "--kind", "summary", "--session", session.session_id)
    machine.run("remember", "Prune the quince", CLAUDE_PROJECT_DIR=str(aliased))
    machine.run("sync")
    assert "quince" in shared(team) and ("medlar" in shared(team)) == is_scanned_first


def test_that_team_gets_no_notes_that_the_real_address_had_already(machine, aliased, team):
    join(machine, team, "Ada")
    machine.run("remember", "The walrus deal", "--project", ADDRESS)
    assert projects(machine, aliased) == [ADDRESS]
    machine.run("remember", "Prune the quince", CLAUDE_PROJECT_DIR=str(aliased))
    machine.run("sync")
    assert "quince" in shared(team) and "walrus" not in all_objects(team)


def test_an_alias_that_was_merged_elsewhere_does_not_widen_only_projects(machine, aliased):
    machine.run("remember", "Post weekly", "--project", "blog")
    machine.run("config", "set", "only_projects", "blog")
    (page,) = machine.vault.glob("projects/blog-*.md")
    machine.edit(page, "type: project", f"type: project\naliases: [{ALIAS}]")
    for _ in range(2):
        machine.capture("The walrus deal", "Noted", cwd=aliased)
    machine.capture("Prune the quince", "Noted", cwd="/srv/blog")
    assert "quince" in machine.text() and "walrus" not in machine.text()
