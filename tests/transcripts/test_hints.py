"""A known fix that a host stores inside a command's output is not captured again."""

import pytest

from support.hosts_transcripts import Gemini, Opencode

HINT = "Known fix: use the otter flag"
IN_GEMINI = f"Output: no such flag\nExit Code: 2\nProcess Group PGID: 7\n\n<hook_context>{HINT}</hook_context>"
IN_OPENCODE = f"no such flag\n\n\n<memvault_hint>\n{HINT}\n</memvault_hint>"


def stored_by_gemini(home, output):
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "make"}, "status": "success", "result": result}
    return Gemini(home).user("Build it").message("gemini", "", toolCalls=[call])


def stored_by_opencode(home, output):
    return Opencode(home).user("Build it").shell("make", output, 2)


@pytest.mark.parametrize(
    "store, output, kept",
    [
        (stored_by_gemini, IN_GEMINI, "no such flag"),
        (
            stored_by_gemini,
            f"<tool_output_masked>\n{IN_GEMINI}\n\nOutput too large.\n</tool_output_masked>",
            "too large",
        ),
        (stored_by_opencode, IN_OPENCODE, "no such flag"),
        (stored_by_opencode, f"{IN_OPENCODE}\n\nFrom another plugin", "From another plugin"),
        (stored_by_opencode, f"the source names <memvault_hint> here\n{IN_OPENCODE}", "the source names"),
    ],
)
def test_the_hint_is_left_out_and_the_rest_is_kept(machine, store, output, kept):
    store(machine.home, output).assistant("It failed").save()
    machine.run("scan")
    assert "no such flag" in machine.text() and kept in machine.text()
    assert "otter" not in machine.text()
