"""Which tool calls count as reaching into an excluded subfolder."""

import pytest

from support.machine import Machine, git
from support.transcripts import Transcript

KEPT = [
    'git commit -m "Load data lazily"',
    "git commit -m 'Load\ndata lazily'",
    "git commit -m \"$(cat <<'EOF'\nIt's the `data` that\n\n* is slow\nEOF\n)\"",
    'psql -c "SELECT * FROM data"',
    "cat > a.js <<E\n/**\n * The data\n */\nE",
    "python3 - <<'E'\nprint(reply['data'], reply.get('data'), 2 * 3)\nE",
    "make # the data is *",
    "find src -name '*'",
    "gh workflow view ci | grep secrets",
    "grep -C 3 secrets README.md",
    "bash run.sh 'all data'",
    "cat *.md src/*",
    "pnpm add crypto@workspace:*",
    "echo \ud83d ~\ud83d/x \udc80/x",
    "echo a\0b /a\0/b ~\0",
    "grep [z-a]* /[/*",
    f"echo {'a' * 9000} /{'a' * 3000}/b",
    f"ls /{'a/' * 3000}",
]
LEFT_OUT = [
    "ls data",
    'ls "data"',
    "ls old",
    "ls link",
    "cat data/x",
    "cd data && cat x",
    "cd -P src && ls ../data",
    "cd src && grep -C 3 a ../data/x",
    "git -C src diff ../data/x",
    "cd ../blog && ls secrets",
    "cat ../*/secrets/x",
    "head */x",
    "cat dat?/x",
    "cat {src,data}/x",
    "tar c --directory=data .",
    "D=data; cat $D/x",
    "ls \\\n  data",
    "# it's here\nls data # isn't it",
    "echo $((1 << n))\nls data",
    "cat <<E\nIt's here\nE\nls data",
    "bash -c 'cat data/x'",
    "sudo /bin/sh -lc 'cd data && cat x'",
    "bash <<'E'\ncd data\ncat *\nE",
    'echo "It has $(ls data)"',
    "cat <<E\n$(ls data)\nE",
    "python3 - <<E\nprint(open('data/x').read())\nE",
    'python3 -c "print(os.listdir(\\"data\\"))"',
    "cat data/\ud83d",
    "cat data/\0x",
    f"cat data/{'a' * 9000}",
]


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("calls") / "laptop")
    machine.run("init")
    shop = machine.home / "shop"
    git(machine.home, "init", "--quiet", "shop")
    for folder in ("shop/data", "shop/src", "blog/secrets"):
        (machine.home / folder).mkdir(parents=True)
    (shop / "link").symlink_to("data")
    machine.run("config", "set", "exclude", shop / "data", shop / "old", "~/*/secrets")
    session = machine.transcript(cwd=shop).user("Look around")
    for number, command in enumerate(KEPT + LEFT_OUT):
        session.tool("Bash", f"It printed output{number}x", command=command)
    session.tool("Bash", "src/a.txt\ud83d\nsrc/\0: the quince", command="ls | head -c 12")
    session.tool("mcp__tracker__file", "The medlar", title="Slow", body="The data is * slow")
    session.tool("mcp__files__list", "The walrus", folder="data").save()
    machine.run("scan")
    return machine.text()


@pytest.mark.parametrize("command", KEPT + LEFT_OUT, ids=lambda command: ascii(command[:40]))
def test_only_a_command_that_names_an_excluded_path_is_left_out(captured, command):
    assert "Look around" in captured
    assert (f"output{(KEPT + LEFT_OUT).index(command)}x" in captured) == (command in KEPT)


def test_output_that_no_file_could_be_called_is_kept(captured):
    assert "the quince" in captured


def test_another_tools_argument_counts_if_it_is_a_path_as_a_whole(captured):
    assert "medlar" in captured and "walrus" not in captured


def test_a_plain_word_counts_where_the_folder_is_not_there_to_look_in(machine):
    machine.run("exclude", "/srv/*/secrets")
    session = machine.transcript(cwd="/srv/shop").user("Look around").tool("Bash", "The walrus", command="ls secrets")
    session.tool("Bash", "The quince", command="git commit -m 'Rotate secrets'").save()
    machine.run("scan")
    assert "quince" in machine.text() and "walrus" not in machine.text()


@pytest.mark.parametrize("pattern", ["/srv/*/secrets", "/srv/**/secrets", "/srv/sho?/secret[sz]/**"])
def test_a_pattern_is_compared_whole_with_a_hosts_name_for_a_folder(machine, pattern):
    machine.run("exclude", pattern)
    for name, word in (("-srv-shop", "quince"), ("-srv-shop-secrets-keys", "walrus")):
        parent = Transcript(machine.projects / name, "/srv/shop")  # its own transcript is gone
        parent.subagent().talk(f"Study the {word}", "Done").save()
    machine.run("scan")
    assert "quince" in machine.text() and "walrus" not in machine.text()


def test_git_is_asked_about_a_remote_once_however_many_paths_are_named(machine):
    git(machine.home, "init", "--quiet", "shop")
    git(machine.home / "shop", "remote", "add", "origin", "git@github-work:acme/shop")
    machine.run("exclude", "/srv/job")
    command = f"cat {' '.join(f'src/{number}.py' for number in range(50))}"
    machine.transcript(cwd=machine.home / "shop").user("Look").tool("Bash", "The quince", command=command).save()
    machine.run("scan", GIT_TRACE=str(machine.home / "trace"))
    assert "quince" in machine.text() and (machine.home / "trace").read_text().count("ls-remote") == 1
