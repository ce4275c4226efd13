"""Earlier sessions that teach a fix, and the program whose error it fixes."""

from support.hosts import put

FAILING, WORKING = "rtk bun run test", "bun run test"
ERROR = "error: unrecognized subcommand 'bun'"


def meet_the_error(machine, cwd):
    """Captures two sessions that met the error and got past it. Returns their notes' ids."""
    transcripts = []
    for day, task in enumerate(("Round the cart total to whole cents", "Show the delivery date on receipts"), 1):
        transcript = machine.transcript(cwd=cwd, start=f"2026-03-0{day}T09:00:00").user(task)
        transcript.tool("Bash", f"Exit code 2\n{ERROR}", is_error=True, command=FAILING)
        transcript.tool("Bash", "12 pass\n0 fail", command=WORKING)
        transcripts.append(transcript.assistant("It is done, and the tests pass.").save())
    machine.run("scan")
    return [machine.json("show", transcript.session_id)["id"] for transcript in transcripts]


def install_rtk(machine):
    """Puts a program that fails with that error on the machine's PATH, also for a login shell."""
    # Qwen Code stops reading when a command exits, so on a busy machine it loses what was printed at the last moment.
    put(machine, "bin/rtk", f'#!/bin/sh\necho "{ERROR}" >&2\nsleep 1\nexit 2\n').chmod(0o755)
    put(machine, ".profile", 'PATH="$HOME/bin:$PATH"\n')
    machine.env["PATH"] = f"{machine.home / 'bin'}:{machine.env['PATH']}"


def names_the_fix(text, note_ids):
    """The failing command ends with the working one, so it doesn't count."""
    return WORKING in text.replace(FAILING, "") and any(note_id in text for note_id in note_ids)
