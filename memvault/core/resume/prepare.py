"""Prepares a session for a host on this machine, and returns the command that continues it."""

import os
import shutil
from dataclasses import dataclass, field, replace
from datetime import timedelta

from memvault import dates, local_time
from memvault.core.capture import resumed_copy
from memvault.core.capture.admission import Admission
from memvault.core.notes.resumed_chain import continuations
from memvault.core.notes.uncommitted import still_missing
from memvault.core.resume import checkout, choose
from memvault.core.resume.conversation import Conversation, conversation_of
from memvault.core.resume.history import History, arranged
from memvault.core.resume.hosts import TARGETS
from memvault.core.resume.shorten import shortened
from memvault.core.resume.steps import Step, moved
from memvault.core.sync.run import sync
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError
from memvault.events import Resumed
from memvault.model import Note, known_to_host
from memvault.policy import Use, refusal
from memvault.text import one_line, tokens
from memvault.vault.markers import private_id

_PROMPT_TOKENS = 4000


@dataclass
class Prepared:
    host: str
    note: Note
    folder: str  # where to start the host
    session_id: str = ""  # the id that the host resumes
    command: list[str] = field(default_factory=list)
    prompt: str = ""  # to paste, for a host that can't be given a session
    is_rebuilt: bool = True
    notices: list[str] = field(default_factory=list)


def pull(workspace: Workspace) -> str:
    """Sync with the remote, if there is one. Return a warning if that fails: this machine's notes may be enough."""
    try:
        if workspace.remote.url:
            sync(workspace)
    except MemvaultError as error:
        return f"Couldn't sync, so the latest turns from other machines may be missing: {error.cause}"
    return ""


@retry_on_damaged_index
def prepare(
    workspace: Workspace, ref: str, host: str = "", exact: bool = False, max_tokens: int = 0, to_start: bool = False
) -> Prepared:
    """Make a session ready to continue in `host`, by default its own.

    Unless `exact` is set, a session that was continued elsewhere is taken up at the end of that copy. With `to_start`,
    nothing is written for a host that isn't installed.
    """
    named = choose.brought_up_to_date(workspace, choose.session_named(workspace, ref))
    note = named if exact else choose.latest_copy(workspace, named)
    conversation = conversation_of(workspace, note)
    last = conversation.segments[-1]
    originals = list(choose.whole_transcripts(workspace, note)) if host in ("", note.host) else []
    host = host or (note.host if originals and note.host in TARGETS else _default_host(note))
    target = TARGETS.get(host)
    if target and to_start and not shutil.which(target.command[0]):
        remedy = "Install it, choose another host with --host, or add --print to get the command."
        raise MemvaultError(f"`{target.command[0]}` isn't on the PATH", remedy)

    top = checkout.find(workspace, note, last.checkouts[-1] if last.checkouts else "", last.branch, last.is_local)
    prepared = Prepared(host, note, last.folder_in(top) if top else os.getcwd())
    prepared.notices = _other_copies(workspace, named, conversation)
    for original in originals if target and host == note.host else ():
        if target and os.path.isdir(original.cwd) and target.finds(original.path, original.cwd):
            prepared.folder, prepared.is_rebuilt = original.cwd, False
            prepared.session_id = known_to_host(note.session_id)
            top = Admission(workspace).folders.checkout(original.cwd).top
    if not top and last.checkouts:
        prepared.notices.append(f"No checkout of {note.project} is known here, so it continues in this folder.")
    differences = _differences(conversation, top)
    prepared.notices += differences
    if originals and not target and host == note.host:
        prepared.notices.append(f"{host} still has this session, as {note.session_id}. You can also reopen it there.")
    if prepared.is_rebuilt:
        _rebuild(workspace, prepared, conversation, top, differences, max_tokens)
    if target:
        prepared.command = [*target.command, prepared.session_id]
    return prepared


def _default_host(note: Note) -> str:
    """Return the session's own host if that is installed, or else one that is and can be given a session."""
    installed = [host for host, target in TARGETS.items() if shutil.which(target.command[0])]
    return note.host if note.host in installed else installed[0] if installed else note.host or "generic"


def _other_copies(workspace: Workspace, named: Note, conversation: Conversation) -> list[str]:
    """Return a sentence for each other session in which the conversation went on."""
    notes = [segment.note for segment in conversation.segments]
    lines = []
    if named.id != notes[-1].id:
        lines.append(f"{named.id} was continued as {notes[-1].id}, so that is resumed. --exact starts from {named.id}.")
    for segment in conversation.segments:
        others = [copy for copy, _ in continuations(workspace, segment.note)]
        if segment.turns and segment.turns[-1].number < choose.last_turn(workspace, segment.note):
            others.append(segment.note)
        lines += [
            f"The conversation also went on separately, in {other.id}. Those turns aren't included."
            for other in others
            if other is segment.note or all(other.id != note.id for note in notes)
        ]
    return lines


def _differences(conversation: Conversation, top: str) -> list[str]:
    """Return how this checkout differs from what the conversation left behind."""
    segments = conversation.segments
    branch = next((each.branch for each in reversed(segments) if each.branch), "")
    lines = checkout.differences(top, branch, [commit for each in segments for commit in each.commits])
    for segment in segments:
        if segment.is_local and (not segment.checkouts or segment.checkouts[-1] == top):
            continue
        if files := still_missing(top if checkout.is_repository(top) else "", segment.uncommitted):
            where = f"in {segment.checkouts[-1]}" if segment.is_local else f"on {segment.machine or 'another machine'}"
            lines.append(f"Changed {where} and not committed, so not here: {checkout.listed(files)}.")
    return lines


def _rebuild(
    workspace: Workspace, prepared: Prepared, conversation: Conversation, top: str, differences: list[str], budget: int
) -> None:
    """Write a session for the host or, if it can't be given one, a prompt to paste."""
    note, target = prepared.note, TARGETS.get(prepared.host)
    steps: list[Step] = []
    for segment in conversation.segments:
        own = segment.steps
        for old_top in dict.fromkeys(reversed(segment.checkouts)):
            own = moved(own, old_top, top)
        steps += own if target else map(_as_one_line, own)
    if not steps:
        raise MemvaultError(f"session {note.id} has no turns to continue from", "`memvault show` prints its note.")
    notice = _notice(conversation, prepared.folder, differences)
    budget = budget or (target.tokens if target else _PROMPT_TOKENS)
    steps, is_short = shortened(steps, max(budget - tokens(notice), 500))
    if is_short:
        prepared.notices.append("It is too long to give whole. The model is told how to read the turns left out.")
    if conversation.lacks_start:
        prepared.notices.append("It continues a session that isn't in the vault, so its first turns are missing.")
    last_turn = max(turn.number for turn in conversation.segments[-1].turns) if conversation.segments[-1].turns else 0
    resumed = Resumed(note.id, last_turn, private_id(note.session_id))
    if refusal(Admission(workspace).resumed_marks(resumed), Use.CAPTURE):
        prepared.notices.append("The session is excluded, so the new turns won't be captured.")

    if not target:
        lines = (
            f"{step.role.capitalize()}: {step.text}" if step.is_typed or step.text[0] != "[" else step.text
            for step in steps
        )
        text = "\n\n".join([notice, *lines, "That is where it stopped. Say so briefly, and go on as I ask next."])
        prepared.prompt = resumed_copy.enclosed(resumed, text)
        return
    at = dates.now() - timedelta(seconds=1)  # no new turn can have this time
    folders = {each.note.id: each.folder_in(top) if top else prepared.folder for each in conversation.segments}
    opening = f"{resumed_copy.heading(resumed, at)}\n{notice}"
    messages = arranged(opening, steps, lambda step: step.call and target.tool(step.call, folders[step.note_id]))
    title = resumed_copy.TITLE_PREFIX + one_line(conversation.segments[0].note.title, 100)
    prepared.session_id = target.write(History(messages, title, prepared.folder, at))


def _as_one_line(step: Step) -> Step:
    """Return a call as only its name and subject, for a prompt that has to be compact."""
    if not (call := step.call):
        return step
    subject = one_line(call.input if call.name in ("Bash", "Shell") else call.subject, 120)
    return replace(step, call=None, text=f"[{call.name}{' failed' * call.failed}: {subject}]")


def _notice(conversation: Conversation, folder: str, differences: list[str]) -> str:
    """Return what the model is told before the history."""
    last = conversation.segments[-1]
    note, where = last.note, f" on {last.machine}" if last.machine else ""
    lines = [
        f"The history below is rebuilt from memvault's notes of an earlier session ({note.host or 'an agent'}{where}, "
        f"last active {local_time.day(note.updated)}). Long tool outputs are cut, secrets are redacted, and images and "
        "thinking are left out. Calls in square brackets are a record, not a way to use tools. Read a file again "
        f"before you rely on it or edit it. The working folder is now {folder}.",
        f"To get anything marked as left out, call memvault's `read` tool with that id and turn, or run "
        f"`memvault show {note.id} --turn N`.",
        *(["Its first turns are no longer available."] * conversation.lacks_start),
        *differences,
    ]
    return "\n".join(lines)
