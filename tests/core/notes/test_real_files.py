"""Notes and settings as people and their editors save them."""

import pytest

from memvault import config
from memvault.errors import Unparsable
from memvault.files import Editable, decode

NOTE = "---\nid: n1\nkind: decision\ntitle: Café totals\ncreated: 2026-03-14\ntags: [money]\n---\nDecimals\n"
SETTINGS = "# Mine\nmachine: café\nexclude:\n  - /srv/private\nkeep_thinking: true\nbackend: onnx\n"
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "letter case": lambda text: (
        text.replace("kind: decision", "Kind: Decision")
        .replace("tags: [money]", "TAGS: [Money]")
        .replace("keep_thinking: true", "Keep-Thinking: Yes")
        .replace("onnx", "ONNX")
        .encode()
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_note_and_the_settings_read_the_same_however_they_were_saved(machine, form):
    def read(save):
        machine.write("note.md", save(NOTE))
        (machine.state / "config.yaml").write_bytes(save(SETTINGS))
        (hit,) = machine.hits("decimals", "--tag", "money", "--kind", "decision")
        return hit | {"score": 0, "snippet": 0}, config.load(machine.state)

    assert read(SAVED_AS[form]) == read(str.encode)
    machine.write("note.md", SAVED_AS[form](NOTE))
    machine.run("pin", "n1")
    assert [note["title"] for note in machine.notes("--state", "pinned")] == ["Café totals"]


@pytest.mark.parametrize(
    "saved", [NOTE.encode("cp1252"), NOTE.encode().replace(b" totals", b"\xff totals")], ids=["cp1252", "damaged"]
)
def test_a_note_that_isnt_utf8_opens_is_named_and_keeps_its_bytes(machine, saved):
    machine.write("note.md", saved)
    assert machine.hits("decimals", "--tag", "money")
    assert "line 4 is not valid UTF-8" in machine.json("status")["unreadable_notes"]["note.md"]
    machine.run("pin", "n1")
    assert (machine.vault / "note.md").read_bytes().replace(b"pinned: true\n", b"") == saved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_edit_keeps_the_mark_the_byte_order_and_the_line_ends(encoding):
    file = Editable("\ufeffCafé\r\n".encode(encoding))
    assert file.text == "Café\n"
    assert file.encode(file.text + "Tea\n") == "\ufeffCafé\r\nTea\r\n".encode(encoding)


def test_an_edit_cant_replace_undecodable_letters_with_the_sign_for_them():
    saved = "Café\r\n".encode("cp1252")
    file = Editable(saved)
    with pytest.raises(Unparsable, match="not valid UTF-8"):
        file.encode(decode(saved) + "More\n")
    assert file.encode(file.text + "\ufffd\n") == saved + "\ufffd\r\n".encode()
    assert file.encode("Tea\n") == b"Tea\r\n"


def test_zero_bytes_left_by_a_crash_dont_hide_the_rest_of_a_file():
    assert decode(bytes(8) + "Café".encode()).endswith("Café")


def test_settings_that_arent_utf8_are_refused(machine):
    """A misread folder name would exclude nothing."""
    (machine.state / "config.yaml").write_bytes("exclude:\n  - /srv/café\n".encode("cp1252"))
    message = machine.run("list", code=1).stderr
    assert "config.yaml" in message and "line 2 is not valid UTF-8" in message


def test_other_spellings_of_a_date(machine):
    spellings = [
        *("2026/03/14", "2026-3-14", "14.03.2026", "14/03/2026", "3/14/2026", "14 March 2026", "March 14th, 2026"),
        *("2026-03-14 09:30", "2026/03/14 9:30 pm", "Sat, 14 Mar 2026 09:30:00 GMT", "15 Mar 2026 01:30 +0200"),
    ]
    for number, spelling in enumerate(spellings):
        machine.write(f"{number}.md", f'---\ntitle: "{spelling}"\ndate: "{spelling}"\n---\nText\n')
    assert {note["title"]: note["date"] for note in machine.notes()} == dict.fromkeys(spellings, "2026-03-14")
    assert len(machine.hits("text", "--until", "14.03.2026", "--limit", "20")) == len(spellings)


@pytest.mark.parametrize("line", ["created: 03/04/2026", "date: 2026-13-45", "expires: next spring"])
def test_a_date_that_cant_be_read_is_named_and_the_note_still_counts(machine, line):
    machine.write("note.md", f"---\nkind: fact\n{line}\n---\nDecimals\n")
    key, _, value = line.partition(": ")
    problem = machine.json("status")["unreadable_notes"]["note.md"]
    assert key in problem and value in problem and machine.hits("decimals", "--kind", "fact")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("exlude: [/srv]", ["exlude", "Did you mean `exclude`", "only_projects"]),
        ("backend: gpu", ["gpu", "auto, onnx, sentence-transformers, off"]),
        ("keep_thinking: maybe", ["maybe", "true or false"]),
        ("machine: a\n\tvault: b", ["config.yaml", "line 2"]),
    ],
)
def test_a_wrong_setting_is_named_with_the_valid_choices(machine, text, named):
    (machine.state / "config.yaml").write_text(text)
    message = machine.run("list", code=1).stderr
    assert [part for part in named if part not in message] == []
