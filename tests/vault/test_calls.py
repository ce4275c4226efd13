"""Tool calls read back from a session note as they were made, however late their results came."""

import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvault.events import Aside, Session, Speech, ToolCall
from memvault.redact import Redactor
from memvault.vault.git.repository import Repository
from memvault.vault.notes import frontmatter
from memvault.vault.sessions import turns, writer
from memvault.vault.sessions.render import Renderer
from memvault.vault.sessions.turns import Call
from memvault.vault.store import Store

STARTED = datetime(2026, 3, 1, 9, tzinfo=UTC)


def soup(*pieces, size):
    return st.lists(st.sampled_from(pieces), max_size=size).map(lambda found: "".join(found).strip())


TEXT = soup(
    *("a", "path: b", "\n", "\n\n", "```", "\n````sh\n", "\n```input\n", "> ", "\n> [!failure]- Bash failed\n"),
    *("\n# 9 · User\n", "=", "\u2060", "<%"),
    size=5,
)
TITLE = soup("a", " a", " ·", " · b", " result", " failed", "`", "#", "\u2060", size=3)
# Most calls share a title with another, which is what makes a late result hard to place.
TITLES = st.sampled_from([("Edit", "a.py"), ("Write", "a"), ("Wait", "")]) | st.tuples(TITLE, TITLE)
CALLS = st.tuples(TITLES, TEXT, st.sampled_from(["", "", "sh"]), TEXT, st.booleans())
OTHERS = st.builds(Speech, key=st.just(""), role=st.sampled_from(["user", "assistant"]), text=TEXT) | st.builds(
    Aside, key=st.just(""), role=st.none(), title=TITLE, text=TEXT, is_thinking=st.booleans(), is_output=st.booleans()
)


def captured(scans):
    """Write each list of events with a new writer, as successive scans do, and return the session's turns."""
    with tempfile.TemporaryDirectory() as folder:
        root, parts = Path(folder).resolve(), {}
        store = Store(Repository(root), root / "lock", Redactor())
        for events in scans:
            placement = writer.Placement("machine", "laptop", "shop", parts, str, lambda _: {}, keep_thinking=True)
            with store.writing():
                session = Session("claude-code", "session", "", STARTED)
                scan = writer.SessionWriter(store, Renderer(Redactor()), session, placement)
                for event in events:
                    scan.add(event)
                scan.finish()
            parts |= {frontmatter.parse((root / path).read_text()).text("part"): path for path in scan.written}
        bodies = [frontmatter.parse((root / path).read_text()).body for path in parts.values()]
    return turns.join_escaped(("machine", body) for body in bodies)


@settings(max_examples=200)
@given(st.lists(CALLS | CALLS | OTHERS, max_size=8), st.sampled_from([150, writer.PART_BYTES]), st.data())
def test_calls_read_back_however_the_scans_fall(steps, part_bytes, data):
    events, late, expected = [], [], []
    for number, step in enumerate(steps):
        if not isinstance(step, tuple):
            events.append((number, replace(step, key=f"said{number}")))
            continue
        (name, subject), detail, language, output, failed = step
        # Calls that are the same in title and input can't be told apart, so such a twin gets other input.
        if any(each[:3] == (name, subject, detail) for each in expected):
            detail = f"{detail}\n{number}".strip()
        expected.append(Call(name, subject, detail, output, failed))
        call = ToolCall(key=f"call{number}", role="assistant", name=name, subject=subject, detail=detail)
        call.language = language
        done = replace(call, result_key=f"result{number}", output=output, failed=failed)
        delay = data.draw(st.integers(0, 4))
        events.append((number, call if delay else done))
        if delay:
            late.append((number + delay, done))
    ordered = [event for _, event in sorted(events + late, key=lambda timed: timed[0])]
    ends = sorted(data.draw(st.sets(st.integers(0, len(ordered)), max_size=3)))
    with mock.patch.object(writer, "PART_BYTES", part_bytes):
        session = captured([*(ordered[:end] for end in ends), ordered])
    assert [call for _, call in turns.session_calls(session)] == expected


def test_results_that_come_in_a_later_scan_belong_to_their_calls(machine):
    transcript = machine.transcript().user("Fix the rounding")
    transcript.call("first", "Edit", file_path="/home/dev/shop/cart.py", old_string="a", new_string="b")
    transcript.call("second", "Edit", file_path="/home/dev/shop/cart.py", old_string="c", new_string="d")
    transcript.call("third", "Read", file_path="/home/dev/shop/gone.py").save()
    machine.run("scan")
    transcript.result("first", "String not found", is_error=True).result("second", "Done")
    transcript.result("third", "File does not exist", is_error=True).save()
    machine.run("scan")
    (note,) = machine.vault.glob("sessions/**/*.md")
    assert turns.session_calls(turns.split(note.read_text())) == [
        (2, Call("Edit", "cart.py", "- a\n+ b", "String not found", True)),
        (2, Call("Edit", "cart.py", "- c\n+ d", "", False)),
        (2, Call("Read", "gone.py", "", "File does not exist", True)),
    ]


def test_input_that_the_user_deleted_is_not_written_again():
    call = ToolCall(key="", role="assistant", name="Bash", subject="Deploy", detail="deleted", output="no", failed=True)
    earlier = [Call("Bash", "Deploy", text, "", False) for text in ("", "other")]
    assert "deleted" not in Renderer(Redactor()).late_result(call, earlier)


def callout(title, *blocks):
    style = "failure" if " failed" in title else "example"
    lines = [f"[!{style}]- {title}", *(line for block in blocks for line in f"```{block}\n```".split("\n"))]
    return "".join(f"> {line}\n" for line in lines) + "\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("callouts", "expected"),
    [
        pytest.param(
            [callout("Bash", "sh\na"), callout("Bash", "sh\nb"), callout("Bash result failed", "\nno")],
            [("a", "", False), ("b", "no", True)],
            id="an earlier call was silent",
        ),
        pytest.param(
            [callout("Bash", f"sh\n{each}") for each in "abc"]
            + [callout("Bash result failed", "\nno"), callout("Bash result", "\nyes")],
            [("a", "", False), ("b", "no", True), ("c", "yes", False)],
            id="parallel calls",
        ),
        pytest.param(
            [callout("Bash", "sh\na", "\nrunning"), callout("Bash result failed", "\nno")],
            [("a", "running\nno", True)],
            id="a second result",
        ),
        pytest.param([callout("Bash result failed", "\nno")], [], id="the call was deleted"),
        pytest.param([callout("poll result", "\nid: 1", "\nok")], [("id: 1", "ok", False)], id="a tool named result"),
        pytest.param(
            [callout("Write · Makefile", "\nall"), callout("Grep", "\na.py:1:b"), callout("find", "\nlimit: 3")],
            [("all", "", False), ("", "a.py:1:b", False), ("limit: 3", "", False)],
            id="one block with no language",
        ),
    ],
)
def test_notes_with_unlabelled_blocks_read_as_well_as_they_can(callouts, expected, newline):
    assert [call[2:] for call in turns.calls("".join(callouts).replace("\n", newline))] == expected
