"""Measures how often the prompt hook speaks.

    .venv/bin/python scripts/measure_memory.py FOLDER_OF_CLAUDE_CODE_TRANSCRIPTS

It saves 100 made-up memories as global ones in a throwaway vault, and puts every prompt in those
transcripts to the prompt hook, session by session.
"""

import sys
import tempfile
from pathlib import Path

from memvault.core.capture.scan import transcripts
from memvault.core.context.answer import at_prompt
from memvault.core.memory.save import Draft, save
from memvault.core.setup.init import create_vault
from memvault.core.workspace import Workspace
from memvault.events import Reading, Speech

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.replacement_pairs import BOTH_TRUE, REPLACED


def measure_prompts(folder: Path) -> None:
    prompts = spoke = 0
    with tempfile.TemporaryDirectory() as scratch, Workspace(f"{scratch}/vault", f"{scratch}/state") as workspace:
        create_vault(workspace)
        for _, newer in REPLACED:
            save(workspace, Draft(newer))
        for older, _ in BOTH_TRUE:
            save(workspace, Draft(older))
        for path, reader in transcripts([folder]).items():
            for session in reader.read(path, Reading()):
                for event in session.events:
                    if isinstance(event, Speech) and event.role == "user" and not session.parent_session_id:
                        prompts += 1
                        if said := at_prompt(workspace, "", session.session_id, event.text):
                            spoke += 1
                            print(f"{event.text[:100]!r}\n  {said.splitlines()[1:]}")
    print(f"The hook spoke at {spoke} of {prompts} prompts ({spoke / max(prompts, 1):.1%})")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure_prompts(Path(argument))
