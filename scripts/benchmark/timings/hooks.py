"""The hooks, through their shell scripts, each starting a worker as it does in use."""

import json
import sys
import uuid
from collections.abc import Iterator

from memvault.system.paths import bundled
from timings.figures import Figure, Setting, compared, in_turns
from timings.history import PROJECTS
from timings.machine import Machine, Run

_BASELINE = "python -c pass"
_COMMAND, _ERROR = "gh pr diff {} --stat", "unknown flag: --stat"
_EDITED = "Edited: "


def measure(setting: Setting, machine: Machine) -> Iterator[Figure]:
    prompts = iter(setting.prose.queries(setting.repeats + 1))
    session: dict[str, str] = {}
    memory = min((machine.vault / "memories" / PROJECTS[0]).iterdir())

    def fire(event: str, **payload: str) -> Run:
        script = [f"{bundled('hooks')}/{event}.sh", "--memvault-python", sys.executable]
        run = machine.run(["/bin/sh", *script], json.dumps(session | {"cwd": str(machine.project)} | payload))
        machine.wait_for_worker()
        return run

    def end() -> Run:
        file, _ = machine.new_transcript(setting.prose)
        return fire("session-end", session_id=file.stem, transcript_path=str(file))

    def start() -> Run:
        name = str(uuid.uuid4())
        session.update(session_id=name, transcript_path=str(machine.transcripts / f"{name}.jsonl"))
        run = fire("session-start", source="startup")
        assert "Where work stopped" in run.output
        return run

    def start_after_an_edit() -> Run:
        (machine.vault / "scratch.md").write_text(str(uuid.uuid4()))
        return start()

    def start_after_editing_a_memory() -> Run:
        memory.write_text(f"{memory.read_text().partition(_EDITED)[0]}{_EDITED}{uuid.uuid4()}\n")
        return start()

    def fail(error: str) -> Run:
        call = {"tool_name": "Bash", "tool_input": {"command": _COMMAND.format(204)}, "error": f"Exit code 1\n{error}"}
        command = ["/bin/sh", f"{bundled('hooks')}/tool-failed.sh", "--memvault-python", sys.executable]
        run = machine.run(command, json.dumps(session | {"cwd": str(machine.project)} | call))
        assert ("--name-only" in run.output) == (error == _ERROR)
        return run

    _teach_a_fix(machine, setting)
    baseline, ended, started, prompted, new_error, known_error, after_note, after_memory = in_turns(
        setting.repeats,
        lambda: machine.python("pass"),
        end,
        start,
        lambda: fire("prompt", prompt=next(prompts)),
        lambda: fail("fatal: this error is new"),
        lambda: fail(_ERROR),
        start_after_an_edit,
        start_after_editing_a_memory,
    )
    yield compared("session-start hook", started, baseline, _BASELINE, "≤ 3")
    yield compared("  after an edit that no worker has seen", after_note, baseline, _BASELINE, "≤ 6")
    yield compared("  the same, if the edit is to a memory", after_memory, baseline, _BASELINE, "≤ 6")
    yield compared("session-end hook", ended, baseline, _BASELINE, "≤ 8")
    yield compared("prompt hook", prompted, baseline, _BASELINE, "≤ 6")
    yield compared("tool-failed hook, at a new error", new_error, baseline, _BASELINE, "≤ 3")
    yield compared("  at an error with a known fix", known_error, baseline, _BASELINE, "≤ 3")


def _teach_a_fix(machine: Machine, setting: Setting) -> None:
    """Add a session in which a command failed and another form of it worked."""
    file, _ = machine.new_transcript(setting.prose)
    last = json.loads(file.read_text(encoding="utf-8").splitlines()[-1])
    calls = ((_COMMAND.format(71), f"Exit code 1\n{_ERROR}"), ("gh pr diff 71 --name-only", "cart.py"))
    with file.open("a", encoding="utf-8") as out:
        for command, output in calls:
            name = uuid.uuid4().hex
            use = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": command}}
            result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": _ERROR in output}
            for role, block in (("assistant", use), ("user", result)):
                link = {"parentUuid": last["uuid"], "uuid": str(uuid.uuid4())}
                last = last | link | {"type": role, "message": {"role": role, "content": [block]}}
                out.write(json.dumps(last) + "\n")
