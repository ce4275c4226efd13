"""Past a limit, that item alone is refused, quickly, in a process whose memory and time are capped."""

import json
import resource
import subprocess

import pytest

MEMORY, CPU_SECONDS = 1 << 30, 30


def capped(machine, *arguments, code=0, input=""):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    machine.env["OPENBLAS_NUM_THREADS"] = "1"  # numpy reserves memory for every core
    process = machine.spawn(*arguments, stdin=subprocess.PIPE, preexec_fn=cap)
    output, errors = process.communicate(input, timeout=600)
    assert process.returncode == code and "unexpected" not in errors, errors
    return output + errors


YAML = {
    "nested": "a: " + "[" * 200_000,
    "aliases": "a: &a [" + "x," * 100_000 + "x]\ntags: [" + "*a," * 100_000 + "]",
    "repeated": "a: &a " + "x" * 400_000 + "\ntags: [" + "*a," * 100_000 + "]",
    "laughs": "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)),
    "large": "a: b\n" * 300_000,
}
CAUSES = {"nested": "nest", "aliases": "aliases", "repeated": "aliases", "laughs": "aliases", "large": "larger"}


def test_notes_past_a_limit_are_named_and_the_others_are_searched(machine):
    for name, head in YAML.items():
        machine.write(f"{name}.md", f"---\n{head}\n---\nA {name} quince\n")
    with machine.write("huge.md", "").open("wb") as file:
        file.truncate(3 << 30)
    machine.write("good.md", "A medlar")
    assert "A medlar" in capped(machine, "search", "medlar", "--mode", "keyword")
    problems = json.loads(capped(machine, "status", "--json"))["unreadable_notes"]
    assert "larger than 50 MB" in problems.pop("huge.md")
    assert {path[:-3]: CAUSES[path[:-3]] in problem for path, problem in problems.items()} == dict.fromkeys(YAML, True)
    assert "Held back huge.md" in capped(machine, "sync")
    assert "good.md" in machine.git("ls-files")


@pytest.mark.parametrize("name", YAML)
def test_settings_past_a_limit_are_refused(machine, name):
    (machine.state / "config.yaml").write_text(YAML[name])
    assert CAUSES[name] in capped(machine, "list", code=1)


def test_an_endless_line_costs_only_that_line(machine):
    session = machine.transcript().user("Before").save()
    with session.path.open("r+b") as file:
        file.seek(2 << 30)
        session.records.clear()
        file.write(b"\n" + session.assistant("After").data())
    assert "longer than 64 MB" in capped(machine, "scan")
    assert machine.turns(session) == [("user", "Before"), ("assistant", "After")]


def test_a_long_query_or_memory_is_refused(machine):
    assert "1,000,000 characters" in capped(machine, "search", *["word " * 21_000] * 10, code=2)
    assert "1,000,000 characters" in capped(machine, "remember", "-", input="word " * 300_000, code=2)
    assert machine.notes() == []
