"""The hooks, through their shell scripts, each starting a worker as it does in use."""

import json
import sys
import uuid
from collections.abc import Iterator

from memvault.system.paths import bundled
from timings.figures import Figure, Setting, compared, in_turns
from timings.machine import Machine, Run

_BASELINE = "python -c pass"


def measure(setting: Setting, machine: Machine) -> Iterator[Figure]:
    prompts = iter(setting.prose.queries(setting.repeats + 1))
    session: dict[str, str] = {}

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

    baseline, ended, started, prompted, unprepared = in_turns(
        setting.repeats,
        lambda: machine.python("pass"),
        end,
        start,
        lambda: fire("prompt", prompt=next(prompts)),
        start_after_an_edit,
    )
    yield compared("session-start hook", started, baseline, _BASELINE, "≤ 8")
    yield compared("  after an edit that no worker has seen", unprepared, baseline, _BASELINE)
    yield compared("session-end hook", ended, baseline, _BASELINE, "≤ 8")
    yield compared("prompt hook", prompted, baseline, _BASELINE, "≤ 30")
