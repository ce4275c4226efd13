"""Properties hold no live markup, and a note still reads after a formatter has been over it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memvault.vault.notes import frontmatter
from memvault.vault.sessions import turns

LIVE = "<%* run() %>"
PIECES = ["<", "%", "%>", "\u2060", "`", "$=", "=", "!", "[", "]", "(", "img ", "a"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_a_property_is_inert_and_comes_back_exactly(text):
    meta = {"title": text, "files": [text]}
    for written in (frontmatter.compose(meta, ""), frontmatter.edit("", meta)):
        assert not re.search(r"<%|<img |`\$?=|!\[|\[\[|\]\(", written)
        assert frontmatter.parse(written).meta == meta


def test_no_note_holds_a_live_template(machine):
    transcript = machine.transcript(gitBranch=LIVE).user(f"Explain {LIVE} and <<%%").tool("Write", file_path=f"/{LIVE}")
    transcript.subagent().talk("Look", "Seen.").save()
    machine.run("scan", transcript.save().path)
    machine.run("remember", f"Templates such as {LIVE} are banned")
    machine.run("scan", transcript.talk("Go on", "Yes.").tool("Write", file_path="/b").save().path)
    notes = {path: data for path, data in machine.files().items() if path.startswith(("sessions", "memories"))}
    assert len(notes) == 3 and not any(b"<%" in data for data in notes.values())
    assert machine.json("show", transcript.session_id)["title"] == f"Explain {LIVE} and <<%%"
    assert LIVE in machine.hits("banned")[0]["title"]
    assert f"Files: /{LIVE}, /b" in machine.run("context", "--project", "shop").stdout


def as_prettier(text):
    """The changes that Prettier 3 makes to such a note."""
    text = re.sub(r"\n\*(20.* UTC)\*", r"\n\n_\1_", text)
    return (
        re.sub(r"(> \[!.*\n)(?=> `)", r"\1>\n", text).replace("a*b*c", "a_b_c").replace("```\n> ```", "```\n>\n> ```")
    )


@pytest.mark.parametrize(
    "change",
    [
        as_prettier,
        lambda text: as_prettier(text).replace(" · Find", " ·\n> Find"),
        lambda text: re.sub(r"(?m)^(# \d.*)", r"\1\n", text),
        lambda text: text.replace("\n", "\r\n"),
    ],
)
def test_a_formatted_note_keeps_its_turns_and_calls_and_goes_on(machine, change):
    transcript = machine.transcript().user("Fix the cart").tool("Bash", "ok", command="ls")
    machine.run("scan", transcript.call("late", "Bash", command="grep x", description="Find a*b*c").save().path)
    before = [(turn["turn"], turn["time"]) for turn in machine.json("show", transcript.session_id)["turns"]]
    file = machine.file_of(transcript)
    file.write_bytes(change(file.read_text()).encode())
    machine.run("scan", transcript.result("late", "found").talk("Thanks", "Welcome.").save().path)
    after = [(turn["turn"], turn["time"]) for turn in machine.json("show", transcript.session_id)["turns"]]
    assert after[:2] == before and [number for number, time in after if time] == [1, 2, 3, 4]
    calls = [(call.name, call.input, call.output) for call in turns.calls(file.read_text())]
    assert calls == [("Bash", "ls", "ok"), ("Bash", "grep x", "found")]
