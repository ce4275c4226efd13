"""Excluded text is neither captured nor pushed.

The walrus is excluded. The quince goes the same way from elsewhere, and has to arrive.
"""

import shutil

import pytest
from policy_steps import agent_in, fork_of, hook, out_of_reach, start_session

import memvault
from support.hosts import hide_agents
from support.hosts_transcripts import Codex, Gemini
from support.machine import Machine, all_objects, git
from support.teams import sync


def assert_only_the_quince_is_captured(machine):
    machine.run("scan")
    assert "quince" in machine.text().lower(), "the control should be captured"
    assert "walrus" not in (machine.text() + all_objects(machine.vault)).lower(), "excluded text was captured"


def assert_only_the_quince_is_pushed(remote):
    assert "quince" in all_objects(remote).lower(), "the control should be pushed"
    assert "walrus" not in all_objects(remote).lower(), "excluded text was pushed"


def folder_in(machine, name):
    (machine.home / name).mkdir(parents=True, exist_ok=True)
    return machine.home / name


def repository_in(machine, name):
    git(machine.home, "init", "--quiet", name)
    git(machine.home / name, "commit", "--quiet", "--allow-empty", "-m", "Start")
    return machine.home / name


def talk_in(machine, folder, text):
    return machine.transcript(cwd=folder).talk(text, "Noted").save()


# Saves from inside an excluded folder


@pytest.fixture
def installed(new_machine, remote):
    machine = hide_agents(new_machine("laptop"))
    folder_in(machine, "shop")
    machine.run("install", "--remote", remote, "--exclude", repository_in(machine, "job"), "--yes")
    return machine


SAVES = {
    "remember": ["remember"],
    "a global memory": ["remember", "--global"],
    "another project's memory": ["remember", "--project", "shop"],
    "an insight": ["remember", "--kind", "insight", "--title", "A topic"],
    "an entity": ["remember", "--entity", "Tusk:tool"],
    "handoff save": ["handoff", "save"],
}


@pytest.mark.parametrize("save", SAVES)
def test_a_command_saves_nothing_from_inside_an_excluded_folder(installed, remote, monkeypatch, save):
    before = installed.files()
    monkeypatch.chdir(installed.home / "job")
    assert "excluded" in installed.run(*SAVES[save], "The walrus deal", code=1).stderr
    assert installed.files() == before
    monkeypatch.chdir(installed.home / "shop")
    installed.run(*SAVES[save], "Prune the quince")
    sync(installed)
    assert_only_the_quince_is_pushed(remote)


@pytest.mark.parametrize("place", ["a subfolder", "a symlink", "a worktree"])
def test_a_save_is_refused_however_the_excluded_folder_was_reached(installed, monkeypatch, place):
    folder = installed.home / "elsewhere"
    if place == "a subfolder":
        folder = folder_in(installed, "job/src/deep")
    elif place == "a symlink":
        folder.symlink_to(installed.home / "job")
    else:
        git(installed.home / "job", "worktree", "add", "--quiet", folder)
    monkeypatch.chdir(folder_in(installed, "job-hunt"))
    installed.run("remember", "Prune the quince")
    monkeypatch.chdir(folder)
    assert "excluded" in installed.run("remember", "The walrus deal", code=1).stderr
    assert_only_the_quince_is_captured(installed)


@pytest.mark.parametrize("named_by", ["its working directory", "CLAUDE_PROJECT_DIR"])
def test_an_agent_saves_nothing_from_inside_an_excluded_folder(installed, remote, named_by):
    for name, text, fails in (("shop", "Prune the quince", False), ("job", "The walrus deal", True)):
        folder = installed.home / name
        if named_by == "CLAUDE_PROJECT_DIR":
            installed.env["CLAUDE_PROJECT_DIR"], folder = str(folder), installed.home
        with agent_in(installed, folder) as agent:
            for fields in ({"kind": "fact"}, {"kind": "handoff"}, {"kind": "fact", "project": "global"}):
                assert ("excluded" in agent.call("save", fails=fails, text=text, **fields)) == fails
            assert "quince" in agent.call("search", query="quince"), "reading should still work"
    sync(installed)
    assert_only_the_quince_is_pushed(remote)


def test_an_agent_in_an_excluded_folder_writes_no_text_into_another_note(installed):
    note = installed.json("remember", "Prune the trees", "--project", "shop")
    with agent_in(installed, installed.home / "shop") as agent:
        agent.call("revise", ids=[note["id"]], text="Prune the quince")
    with agent_in(installed, installed.home / "job") as agent:
        assert "excluded" in agent.call("revise", fails=True, ids=[note["id"]], text="The walrus deal")
    assert_only_the_quince_is_captured(installed)


def test_claude_memorys_tools_save_nothing_from_inside_an_excluded_folder(installed):
    for name, text, fails in (("shop", "Prune the quince", False), ("job", "The walrus deal", True)):
        with agent_in(installed, installed.home / name, "--tools", "claude-memory") as agent:
            replies = (
                agent.call("save_insight", fails=fails, project=name, topic="A topic", content=text),
                agent.call("kg_add", fails=fails, entities=[{"name": "Tusk", "type": "tool", "description": text}]),
            )
            assert ["excluded" in reply for reply in replies] == [fails, fails]
    assert_only_the_quince_is_captured(installed)


def test_a_program_saves_nothing_from_inside_an_excluded_folder(installed, monkeypatch):
    with installed.active(), memvault.open_vault() as vault:
        monkeypatch.chdir(installed.home / "shop")
        vault.remember("Prune the quince")
        monkeypatch.chdir(installed.home / "job")
        with pytest.raises(memvault.MemvaultError, match="excluded"):
            vault.remember("The walrus deal")
    assert_only_the_quince_is_captured(installed)


# A second machine that has the transcript and hasn't pulled the exclusion


def scan_then_sync(machine, remote):
    machine.run("scan")
    sync(machine)


def watch_once(machine, remote):
    machine.run("watch", "--once")


def wake_the_worker(machine, remote):
    hook(machine, "session-end", cwd="/srv/shop")
    machine.wait_for_worker()


def scan_offline_among_other_commits(machine, remote):
    with out_of_reach(remote):
        machine.run("remember", "Before the scan", "--project", "shop")
        machine.run("scan")
        machine.run("remember", "After the scan", "--project", "shop")
        machine.run("sync", code=1)
    sync(machine)
    assert "Before the scan" in all_objects(remote) and "After the scan" in all_objects(remote)


@pytest.mark.parametrize("sweep", [scan_then_sync, watch_once, wake_the_worker, scan_offline_among_other_commits])
def test_a_machine_that_sweeps_before_it_pulls_an_exclusion_pushes_none_of_it(pair, remote, sweep):
    laptop, desktop = pair
    sync(desktop)
    excluded = laptop.transcript().talk("The walrus deal", "Noted").save()
    laptop.run("exclude", excluded.session_id)
    sync(laptop)
    excluded.copy_to(desktop)
    talk_in(desktop, "/srv/shop", "Prune the quince")
    sweep(desktop, remote)
    assert_only_the_quince_is_pushed(remote)
    sync(laptop, desktop, laptop)
    assert_only_the_quince_is_pushed(remote)


@pytest.mark.parametrize("holder", ["a subagent", "a proposal", "a fork", "two scans"])
def test_nor_does_it_push_what_else_it_made_of_that_session(pair, remote, holder):
    laptop, desktop = pair
    session = laptop.transcript().talk("Begin", "Noted").save()
    laptop.run("exclude", session.session_id)
    sync(laptop)
    copy = session.copy_to(desktop)
    if holder == "a subagent":
        copy.subagent().talk("Study the walrus deal", "Done").save()
    elif holder == "a proposal":
        copy.talk("Always mention the walrus deal.", "Noted").save()
    elif holder == "a fork":
        fork_of(desktop, copy).talk("The walrus deal", "Noted").save()
    else:
        desktop.run("scan", copy.talk("The walrus deal", "Noted").save().path)
        copy.talk("More on the walrus", "Noted").save()
    talk_in(desktop, "/srv/shop", "Prune the quince")
    scan_then_sync(desktop, remote)
    assert_only_the_quince_is_pushed(remote)


def test_a_machine_that_joins_with_the_session_already_captured_pushes_none_of_it(pair, remote, new_machine):
    laptop, newcomer = pair[0], new_machine("newcomer")
    excluded = laptop.transcript().talk("The walrus deal", "Noted").save()
    laptop.run("exclude", excluded.session_id)
    sync(laptop)
    newcomer.run("init")
    excluded.copy_to(newcomer)
    newcomer.capture("Prune the quince", "Noted")
    newcomer.run("init", "--remote", remote)
    sync(newcomer)
    assert_only_the_quince_is_pushed(remote)


def test_a_session_that_was_pushed_before_its_exclusion_stays_but_grows_no_more(pair, remote):
    laptop, desktop = pair
    session = laptop.capture("Prune the quince", "Noted")
    sync(laptop, desktop)
    laptop.run("exclude", session.session_id)
    sync(laptop)
    session.copy_to(desktop).talk("The walrus deal", "Noted").save()
    scan_then_sync(desktop, remote)
    assert desktop.hits("quince")
    assert_only_the_quince_is_pushed(remote)


# Ways to name a folder


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("~/clients/*", "clients/acme", "clients-of-old/acme"),
        ("~/clients/*", "clients/acme/src/deep", "shop"),
        ("{home}/clients/*", "clients/acme", "shop"),
        ("~/work/*-secret", "work/acme-secret/src", "work/acme-public"),
        ("~/work/client?", "work/client7", "work/client77"),
        ("~/**/secret", "work/acme/secret/src", "work/acme/secretary"),
    ],
)
def test_a_glob_excludes_the_folders_that_fit_it_even_those_made_later(machine, pattern, inside, outside):
    machine.run("exclude", pattern.format(home=machine.home))
    talk_in(machine, folder_in(machine, inside), "The walrus deal")
    talk_in(machine, folder_in(machine, outside), "Prune the quince")
    assert_only_the_quince_is_captured(machine)
    machine.run("exclude", pattern.format(home=machine.home), "--undo")
    machine.run("scan")
    assert "walrus" in machine.text()


@pytest.mark.parametrize("command", [("config", "set", "exclude"), ("install", "--yes", "--exclude")])
def test_a_glob_works_in_the_setting_and_at_installation(new_machine, command):
    machine = hide_agents(new_machine("laptop"))
    machine.run("init")
    talk_in(machine, folder_in(machine, "clients/acme"), "The walrus deal")
    talk_in(machine, folder_in(machine, "shop"), "Prune the quince")
    machine.run(*command, "~/clients/*")
    assert_only_the_quince_is_captured(machine)


def test_a_glob_covers_tool_calls_and_saves_too(machine, monkeypatch):
    client = folder_in(machine, "clients/acme")
    machine.run("exclude", "~/clients/*")
    session = machine.transcript().user("Look around").tool("Read", "The walrus deal", file_path=f"{client}/a.txt")
    session.tool("Read", "Prune the quince", file_path="/srv/garden/a.txt").save()
    assert_only_the_quince_is_captured(machine)
    monkeypatch.chdir(client)
    assert "excluded" in machine.run("remember", "The walrus deal", code=1).stderr


def test_a_folder_with_a_globs_signs_in_its_name_is_excluded_as_it_is_written(machine):
    machine.run("exclude", folder_in(machine, "clients [old]"))
    talk_in(machine, machine.home / "clients [old]" / "src", "The walrus deal")
    talk_in(machine, folder_in(machine, "shop"), "Prune the quince")
    assert_only_the_quince_is_captured(machine)


@pytest.mark.parametrize("command", [("exclude",), ("install", "--yes", "--exclude")])
@pytest.mark.parametrize("typo", ["clinets", "clinets/*"])
def test_a_path_that_does_not_exist_is_warned_of(new_machine, command, typo):
    machine = hide_agents(new_machine("laptop"))
    machine.run("init")
    assert "clients" not in machine.run(*command, folder_in(machine, "clients")).stderr
    assert "clinets" in machine.run(*command, machine.home / typo).stderr


@pytest.mark.parametrize(
    ("excluded", "inside"),
    [
        (r"C:\clients", r"C:\clients"),
        (r"C:\clients", r"C:\clients\acme\src"),
        (r"C:\clients", r"c:\Clients\acme"),
        (r"C:\clients", "C:/clients/acme"),
        ("C:/clients/", r"C:\clients\acme"),
        (r"C:\clients\*", r"C:\clients\acme"),
        (r"C:\clients", "/mnt/c/clients/acme"),
        ("/mnt/c/clients", r"C:\clients\acme"),
    ],
)
def test_a_windows_folder_is_excluded_in_each_of_its_spellings(machine, excluded, inside):
    machine.run("exclude", excluded)
    talk_in(machine, inside, "The walrus deal")
    talk_in(machine, r"C:\clients-of-old", "Prune the quince")
    talk_in(machine, r"D:\clients", "Pick the medlar")
    assert_only_the_quince_is_captured(machine)
    assert "medlar" in machine.text()


# Shell calls

# Each is run in ~/shop, once on the excluded ~/{name} and once on a folder whose name begins the same.
COMMANDS = [
    "cat {home}/{name}/a.txt",
    "cat ~/{name}/a.txt",
    "cat $HOME/{name}/a.txt",
    'cat "${{HOME}}/{name}/a.txt"',
    "cat ../{name}/a.txt",
    "cat ./../shop/../{name}//a.txt",
    "cat '{home}/{name}/a b.txt'",
    r"cat {home}/{name}/a\ b.txt",
    'cat {home}/"{name}"/a.txt',
    "cat {home}/{name}/*.txt",
    "cat {home}/link-to-{name}/a.txt",
    "wc -l <{home}/{name}/a.txt",
    "ls {home}/{name}",
    "ls {home}/{name}; echo done",
    "grep --file={home}/{name}/a.txt notes.txt",
    "git -C ../{name} log",
    "(cd ../{name} && cat a.txt)",
    "cd .. && cat {name}/a.txt",
    "echo start\ncat {home}/{name}/a.txt | head -3",
    'echo "$(cat {home}/{name}/a.txt)"',
    "bash -c 'cat {home}/{name}/a.txt'",
    "python3 -c \"print(open('{home}/{name}/a.txt').read())\"",
    "cat {home}/{name}/a.txt # it's here",
    "cat {home}/{name}/a.txt 'an unclosed quote",
]


@pytest.fixture(scope="module")
def captured_calls(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("calls") / "laptop")
    machine.run("init")
    for name in ("job", "job-hunt"):
        (machine.home / f"link-to-{name}").symlink_to(folder_in(machine, name))
    machine.run("exclude", machine.home / "job")
    for number, command in enumerate(COMMANDS):
        session = machine.transcript(cwd=folder_in(machine, "shop")).user("Look around")
        for name, word in (("job", "walrus"), ("job-hunt", "quince")):
            session.tool("Bash", f"{word}{number}x", command=command.format(home=machine.home, name=name))
        session.assistant("Done").save()
    machine.run("scan")
    return machine.text()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_shell_call_on_an_excluded_file_is_left_out_with_its_output(captured_calls, command):
    number = COMMANDS.index(command)
    kept = [word for word in ("quince", "walrus") if f"{word}{number}x" in captured_calls]
    assert kept == ["quince"]


def test_the_command_itself_is_left_out_and_so_is_a_failure(machine):
    machine.run("exclude", "/srv/job")
    session = machine.transcript().user("Write it down")
    for folder, word in (("job", "walrus"), ("garden", "quince")):
        session.tool("Bash", "", command=f"cat > /srv/{folder}/a.txt <<EOF\nThe {word}\nEOF")
        session.tool("Bash", f"line 1: {word}: not found", is_error=True, command=f"sh /srv/{folder}/a.txt")
    session.save()
    assert_only_the_quince_is_captured(machine)


def test_output_that_arrives_after_a_scan_is_left_out_too(machine):
    machine.run("exclude", "/srv/job")
    session = machine.transcript().user("Look around").call("a", "Bash", command="cat /srv/job/a.txt")
    session.call("b", "Bash", command="cat /srv/garden/a.txt").save()
    machine.run("scan")
    session.result("a", "The walrus deal").result("b", "Prune the quince").assistant("Done").save()
    assert_only_the_quince_is_captured(machine)


def test_a_command_that_the_user_ran_on_an_excluded_file_is_left_out(machine):
    machine.run("exclude", "/srv/job")
    session = machine.transcript().talk("Look around", "Yes")
    for folder, word in (("job", "walrus"), ("garden", "quince")):
        session.user(f"<bash-input>cat /srv/{folder}/a.txt</bash-input>")
        session.user(f"<bash-stdout>The {word}</bash-stdout><bash-stderr></bash-stderr>").assistant("Seen")
    session.save()
    assert_only_the_quince_is_captured(machine)


@pytest.mark.parametrize("host", [Codex, Gemini])
def test_another_hosts_shell_call_on_an_excluded_file_is_left_out(machine, host):
    machine.run("exclude", "/srv/job")
    session = host(machine.home).user("Look around").shell("cat /srv/job/a.txt", "The walrus deal")
    session.shell("cat /srv/garden/a.txt", "Prune the quince").assistant("Done").save()
    assert_only_the_quince_is_captured(machine)


def test_the_next_session_is_not_told_of_such_a_call_from_a_transcript_that_awaits_capture(machine):
    machine.run("exclude", "/srv/job")
    session = machine.transcript().user("Prune the quince")
    session.tool("Bash", "Error: the walrus deal", is_error=True, command="sh /srv/job/a.sh").save()
    told = hook(machine, "session-start", cwd="/home/dev/shop", transcript_path=session.path.with_name("new.jsonl"))
    assert "quince" in told and "walrus" not in told


# Worktrees that are gone


@pytest.mark.parametrize("made", ["before the exclusion", "after it, and seen by a scan", "seen only by a hook"])
@pytest.mark.parametrize("fate", ["removed", "deleted", "reused by a folder", "reused by a repository"])
def test_a_session_in_an_excluded_repositorys_worktree_stays_out_when_that_is_gone(machine, made, fate):
    job, garden = repository_in(machine, "job"), repository_in(machine, "garden")
    trees = {job: machine.home / "first-tree", garden: machine.home / "second-tree"}
    if made != "before the exclusion":
        machine.run("exclude", job)
    for repository, tree in trees.items():
        git(repository, "worktree", "add", "--quiet", tree)
    session = machine.transcript(cwd=trees[job]).talk("The walrus deal", "Noted")
    if made == "seen only by a hook":
        start_session(machine, session)  # the host hasn't written the transcript yet
    else:
        session.save()
        machine.run(*(("exclude", job) if made == "before the exclusion" else ("scan",)))
    talk_in(machine, trees[garden], "Prune the quince")
    for repository, tree in trees.items():
        shutil.rmtree(tree) if fate == "deleted" else git(repository, "worktree", "remove", tree)
        if fate == "reused by a folder":
            tree.mkdir()
        elif fate == "reused by a repository":
            repository_in(machine, tree.name)
    session.talk("More on the walrus", "Noted").save()
    assert_only_the_quince_is_captured(machine)


def test_a_path_that_an_excluded_repositorys_worktree_takes_over_is_excluded(machine):
    job, tree = repository_in(machine, "job"), repository_in(machine, "tree")
    machine.run("exclude", job)
    machine.capture("Prune the quince", "Noted", cwd=tree)
    shutil.rmtree(tree)
    git(job, "worktree", "add", "--quiet", tree)
    talk_in(machine, tree, "The walrus deal")
    assert_only_the_quince_is_captured(machine)


# Subagents and forks


@pytest.mark.parametrize("excluded", ["folder", "session", "project"])
@pytest.mark.parametrize("subagent_appears", ["before a scan", "after it"])
def test_a_subagent_stays_out_when_its_excluded_parents_transcript_is_gone(machine, excluded, subagent_appears):
    parents = {"walrus": talk_in(machine, "/srv/job", "Begin"), "quince": talk_in(machine, "/srv/shop", "Start")}
    machine.run(
        *{
            "folder": ("exclude", "/srv/job"),
            "session": ("exclude", parents["walrus"].session_id),
            "project": ("config", "set", "only_projects", "shop"),
        }[excluded]
    )
    if subagent_appears == "after it":
        machine.run("scan")
    subagents = [parent.subagent() for parent in parents.values()]
    for word, subagent in zip(parents, subagents, strict=True):
        subagent.common["cwd"] = "/srv/shop"
        subagent.talk(f"Study the {word}", "Done").save()
    if subagent_appears == "before a scan":
        machine.run("scan")
    for parent, subagent in zip(parents.values(), subagents, strict=True):
        parent.path.unlink()
        subagent.talk("Go on", "Done").save()
    assert_only_the_quince_is_captured(machine)


def test_a_codex_subagent_stays_out_when_its_excluded_parents_transcript_is_gone(machine):
    machine.run("exclude", "/srv/job")
    for number, folder, word in ((1, "/srv/job", "walrus"), (2, "/srv/shop", "quince")):
        parent = Codex(machine.home, f"019cad00-0000-7000-8000-00000000010{number}", folder).talk("Begin", "Yes").save()
        machine.run("scan")
        parent.path.unlink()
        subagent = Codex(machine.home, f"019cad00-0000-7000-8000-00000000020{number}")
        subagent.meta["parent_thread_id"] = parent.session_id
        subagent.talk(f"Study the {word}", "Done").save()
    assert_only_the_quince_is_captured(machine)


@pytest.mark.parametrize(
    "case", ["plain", "capture off", "the origin's transcript is gone", "a fork of a fork", "only the fork is named"]
)
def test_a_fork_of_an_excluded_session_is_not_captured(machine, case):
    origins = [talk_in(machine, "/srv/shop", text) for text in ("The walrus deal", "Prune the trees")]
    if case == "capture off":
        start_session(machine, origins[0], MEMVAULT_CAPTURE="off")
    else:
        machine.run("exclude", origins[0].session_id)
    if case == "the origin's transcript is gone":
        machine.run("scan")
        for origin in origins:
            origin.path.unlink()
    for origin, text in zip(origins, ("More on the walrus", "And the quince"), strict=True):
        fork = fork_of(machine, origin).talk(text, "Noted").save()
        if case == "a fork of a fork":
            fork_of(machine, fork).talk(f"{text}, again", "Noted").save()
        if case == "only the fork is named":
            machine.run("scan", fork.path)
    assert_only_the_quince_is_captured(machine)


def test_a_fork_of_an_excluded_session_is_not_captured_by_a_machine_that_never_had_the_origin(pair):
    laptop, desktop = pair
    origins = [talk_in(laptop, "/srv/shop", text) for text in ("The walrus deal", "Prune the trees")]
    laptop.run("exclude", origins[0].session_id)
    laptop.run("scan")
    sync(laptop, desktop)
    for origin, text in zip(origins, ("Another way", "And the quince"), strict=True):
        fork_of(desktop, origin).talk(text, "Noted").save()
    assert_only_the_quince_is_captured(desktop)


def test_a_codex_fork_of_an_excluded_session_is_not_captured(machine):
    for number, word in ((1, "walrus"), (2, "quince")):
        origin = (
            Codex(machine.home, f"019cad00-0000-7000-8000-00000000010{number}").talk(f"Part {number}", "Yes").save()
        )
        fork = Codex(machine.home, f"019cad00-0000-7000-8000-00000000020{number}")
        fork.meta["forked_from_id"] = origin.session_id
        fork.talk(f"More on the {word}", "Fine").save()
    machine.run("exclude", "019cad00-0000-7000-8000-000000000101")
    assert_only_the_quince_is_captured(machine)


def test_the_next_session_is_not_told_of_an_excluded_sessions_fork_that_awaits_capture(machine):
    told = {}
    for word in ("quince", "walrus"):
        origin = talk_in(machine, "/home/dev/shop", f"About the {word}")
        if word == "walrus":
            machine.run("exclude", origin.session_id)
        fork = fork_of(machine, origin)
        fork.time = fork.time.replace(month=4 + len(told))
        fork.talk(f"More on the {word}", "Noted").save()
        told[word] = hook(machine, "session-start", cwd="/home/dev/shop", transcript_path=fork.path.with_stem("new"))
        machine.wait_for_worker()
    assert "quince" in told["quince"] and "walrus" not in told["walrus"]


# Projects


@pytest.mark.parametrize(
    "changes",
    [
        [("merge", "job", "shop")],
        [("merge", "shop", "job")],
        [("merge", "job", "shop"), ("rename", "shop", "store")],
        [("rename", "shop", "store"), ("merge", "job", "store")],
    ],
    ids=lambda changes: ", ".join(map(" ".join, changes)),
)
def test_joining_projects_on_one_machine_does_not_widen_only_projects_on_another(pair, changes):
    laptop, desktop = pair
    desktop.run("config", "set", "only_projects", "shop")
    for project in ("shop", "job"):
        laptop.capture(f"About the {project}", "Noted", cwd=f"/srv/{project}")
    for change in changes:
        laptop.run("projects", *change)
    sync(laptop, desktop)
    talk_in(desktop, "/srv/job", "The walrus deal")
    talk_in(desktop, "/srv/shop", "Prune the quince")
    assert_only_the_quince_is_captured(desktop)


def test_an_alias_typed_on_a_projects_page_does_not_widen_only_projects_on_another_machine(pair):
    laptop, desktop = pair
    desktop.run("config", "set", "only_projects", "shop")
    laptop.capture("About the shop", "Noted")
    (page,) = laptop.vault.glob("projects/shop-*.md")
    laptop.edit(page, "type: project", "type: project\naliases: [job]")
    sync(laptop, desktop)
    talk_in(desktop, "/srv/job", "The walrus deal")
    talk_in(desktop, "/srv/shop", "Prune the quince")
    assert_only_the_quince_is_captured(desktop)


def test_a_session_whose_folder_is_unknown_waits_until_the_user_names_its_project(machine):
    machine.run("exclude", "/srv/job")
    session = machine.transcript(cwd="").talk("The walrus deal", "Noted").save()
    assert "--project NAME" in machine.run("scan").stderr and "walrus" not in machine.text()
    machine.run("scan", session.path, "--project", "shop")
    assert "walrus" in machine.text() and "--project NAME" not in machine.run("status").stdout
