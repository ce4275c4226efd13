"""Decides what may enter the vault. Every capture, import and save asks here.

It gathers the marks of something that has no note yet, and leaves the verdict to `policy`.
"""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from operator import attrgetter
from pathlib import Path

from memvault import config
from memvault.core.capture import after_prune, hook_metadata, opt_out, resumed_copy
from memvault.core.capture.destinations import Destinations
from memvault.core.capture.foreign_events import ForeignEvents
from memvault.core.capture.forks import FirstKeys, RefusedSessions
from memvault.core.capture.inner_repository import inner_repository
from memvault.core.capture.own_vault import vault_of_project
from memvault.core.capture.running_session import calling_folder
from memvault.core.capture.session_folders import SessionFolders
from memvault.core.notes.enforce import was_deleted
from memvault.core.notes.mass_removal import last_checked
from memvault.core.projects.excluded import ExcludedFolders, is_listed
from memvault.core.projects.folders import Folders
from memvault.core.projects.resolve import current_project
from memvault.core.vaults import CLASH_REMEDY, clash
from memvault.core.workspace import Workspace
from memvault.errors import Busy, MemvaultError
from memvault.events import Event, Reading, Resumed, Session
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.catalog.origins import resumed_origins
from memvault.model import Note
from memvault.policy import Mark, Origin, Use, inherit, refusal
from memvault.system.named_vaults import DEFAULT
from memvault.text import printable
from memvault.transcripts import Reader
from memvault.transcripts.common.paths import is_absolute, makes_hashes
from memvault.vault.layout import PURGED
from memvault.vault.routes import Route, Routes
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.writer import note_id_of, writer_id

IN_DOUBT = (
    "it is left out, because it may come from a folder or session that you excluded or forgot, or that belongs to "
    "another vault. To capture it, run `memvault scan FILE --project NAME`"
)
_ON_ITS_WAY = "it was moved to another vault, and waits for that vault to sync"
REASON_ENDINGS = (CLASH_REMEDY, _ON_ITS_WAY)
_rules_in = attrgetter(
    "exclude", "only_projects", "skip_hosts", "keep_thinking", "redact_patterns", "redact_allow", "redact_emails"
)


@dataclass(frozen=True)
class Transcript:
    """The file that a session is being read from."""

    path: Path
    reader: Reader


class RulesChanged(Busy):
    """The user has changed what may be captured, or where it goes, since an `Admission` was made."""

    def __init__(self) -> None:
        cause = "the settings for what is captured changed while this was running"
        super().__init__(cause, "Run the command again; it goes on where it stopped.")


class Admission:
    """Decides which sessions and events enter a vault. Use one for a whole scan or import, with a fresh catalog."""

    def __init__(
        self,
        workspace: Workspace,
        project: str = "",
        files: Mapping[Path, Reader] | None = None,
        routes: Routes | None = None,
    ) -> None:
        """Prepare to judge the sessions in `files`, the transcripts that will be read.

        `project` is one that the user named for all sessions. `routes` replace the present ones.
        """
        self.folders = Folders(workspace)
        self.excluded = ExcludedFolders(workspace.config.exclude, self.folders)
        self.destinations = Destinations(workspace, self.folders, routes)
        self.reasons: dict[str, str] = {}  # why no vault takes a session now, by its id
        self.first_keys = FirstKeys(workspace)
        self._workspace = workspace
        self._project = project
        self._files = files or {}
        self._places = SessionFolders(workspace, self.folders, self._files)
        self._refused = RefusedSessions(self.destinations.markers, files or {}, self._may_be_refused)
        self._foreign_events = ForeignEvents(self.excluded, self.destinations)
        self._folder_called = cache(self.excluded.folder_called)
        self._foreign_folders: dict[Path, bool] = {}

    def admit(
        self, session: Session, transcript: Transcript | None = None, project: str = "", name: str = ""
    ) -> Session | Mark:
        """Return the session with only the events that the vault may have, or the marks that keep it out.

        An import has no transcript, and gives the last two arguments of `place_marks` instead.
        """
        if transcript:
            self._places.place(session, transcript.reader)
            marks = self._transcript_marks(session, transcript)
            marks |= self._project_marks(session, transcript.reader.alias)
        else:
            marks = self.session_marks(session.host, session.session_id) | self.place_marks(session.cwd, project, name)
            if self.destinations.holder_of(note_id_of(session.host, session.session_id)):
                marks |= Mark.ELSEWHERE
        copied: set[str] = set()
        if transcript and not marks and not session.parent_session_id:
            resumed_copy.drop_earlier_turns(self._workspace, session)
            marks, copied = self._fork_marks(session, transcript)
            marks |= self.resumed_marks(session.resumed)
        # A project for a whole folder of transcripts says nothing about a fork among them.
        if self._project and (not copied or len(self._files) == 1):
            marks &= ~Mark.DOUBTFUL  # the user has looked at it, and said where it belongs
        if transcript and self.destinations and not marks & (Mark.EXCLUDED | Mark.FORGOTTEN):
            marks = self._vault_marks(session, transcript) or marks
        if refused := refusal(marks, Use.CAPTURE):
            return refused
        if transcript and not session.parent_session_id:
            self._move_in(session, transcript)
        return self._filtered(session, copied)

    def refusals(self, session: Session) -> object:
        """Return a value that changes when another process forgets, excludes or purges what a session may hold."""
        workspace, names = self._workspace, (session.session_id, session.parent_session_id)
        opted_out = [opt_out.has(str(workspace.home), name) for name in names if name]
        purges = {file for root in {workspace.root, workspace.default_root} for file in (root / PURGED).glob("*.txt")}
        return self.destinations.markers(), opted_out, purges, self._has_old_rules()

    def require_same_rules(self) -> None:
        """Raise `RulesChanged` if the settings or routes that this judges by are no longer the user's."""
        if self._has_old_rules():
            raise RulesChanged

    def _has_old_rules(self) -> bool:
        workspace = self._workspace
        try:
            settings = config.load(workspace.home)
        except MemvaultError:
            return True  # unreadable settings may hide a new exclusion
        routing = Destinations(workspace, self.folders).version
        return (_rules_in(settings), routing) != (_rules_in(workspace.config), self.destinations.version)

    @property
    def is_project_named(self) -> bool:
        return bool(self._project)

    def routes_of(self, session: Session, transcript: Transcript) -> list[Route] | None:
        """Return the routes that claim a session, or None if that can't be told."""
        self._places.place(session, transcript.reader)
        folder = self._places.of_parent(session) or session.cwd
        return self.destinations.of_session(session, folder, transcript.reader.alias, self._project)

    @cached_property
    def checked_commit(self) -> str:
        """Return the last commit that memvault looked at, or an empty string if that is the latest one."""
        head = self._workspace.repository.head()
        checked = last_checked(self._workspace, head)
        return checked if checked != head else ""

    def session_marks(self, host: str, session_id: str) -> Mark:
        """Return the marks of a session that is known only by its id."""
        note_id = note_id_of(host, session_id)
        marks = self.destinations.markers().marks_of(note_id)
        if was_deleted(self._workspace, note_id):
            marks |= Mark.FORGOTTEN
        if opt_out.has(str(self._workspace.home), session_id):
            marks |= Mark.EXCLUDED
        return marks

    def resumed_marks(self, resumed: Resumed | None) -> Mark:
        """Return the marks that a resumed copy inherits from the session that it continues."""
        if not resumed:
            return Mark.NONE
        catalog = self._workspace.catalog
        marks = catalog.marks().inherited(Mark.NONE, resumed_origins(resumed.note_id, resumed.private_id))
        for origin in catalog.find(NoteQuery(id=resumed.note_id), use=Use.OPEN)[:1]:
            own = self._id_marks(origin.host, origin.session_id)
            if place := hook_metadata.recall(self._workspace, origin.session_id).get("place"):
                own |= self.place_marks(place, "")
            marks = inherit(marks, [(Origin.RESUMED, own)])
        return marks & ~Mark.DOUBTFUL  # the origin was let in, and the copy's note inherits any doubt about it

    def place_marks(self, folder: str, project: str, name: str = "") -> Mark:
        """Return the marks of a record from a folder or, if that is unknown, from the project called `name`."""
        is_excluded = self.excluded.covers(folder) if folder else self.excluded.covers_project(name)
        if is_excluded or (project and not is_listed(self._workspace, project)):
            return Mark.EXCLUDED
        return Mark.NONE if self.vaults_of(folder, project or name) == {self._workspace.name} else Mark.ELSEWHERE

    def vaults_of(self, folder: str, project: str) -> set[str]:
        """Return the vaults whose routes claim a record from a folder or, if that is unknown, of a project."""
        if not self.destinations:
            return {DEFAULT}
        found = self.destinations.of_place(folder, project) if is_absolute(folder) else []
        if not found and not os.path.isdir(folder):
            found = self.destinations.of_project(project)
        return {route.vault for route in found} or {DEFAULT}

    def _vault_marks(self, session: Session, transcript: Transcript) -> Mark:
        """Return the marks that a session has from the routes."""
        found, own = self.routes_of(session, transcript), self._workspace.name
        if found is None:
            return Mark.DOUBTFUL
        names = {route.vault for route in found} or {DEFAULT}
        if len(names) > 1 and own == DEFAULT:  # it has to be told once
            self.reasons[session.session_id] = str(clash(found, session.cwd)).replace("\n", ". ")
        elif names != {own}:
            return Mark.ELSEWHERE
        elif self.destinations.is_on_its_way(note_id_of(session.host, session.session_id)):
            self.reasons[session.session_id] = _ON_ITS_WAY
        else:
            return Mark.NONE
        return Mark.DOUBTFUL

    def project_of(self, session: Session) -> str:
        """Return a session's project. It keeps the one that it was first given, and a subagent has its parent's."""
        workspace, main = self._workspace, session.parent_session_id or session.session_id
        for name in dict.fromkeys((session.session_id, main)):
            for note in workspace.catalog.find(NoteQuery(id=note_id_of(session.host, name)), use=Use.OPEN):
                if note.stated_project and not self._has_moved_in(session, note):
                    return note.stated_project
        project = self._project or hook_metadata.recall(workspace, main).get("project")
        folder = self._places.of_parent(session) or session.cwd
        return workspace.redactor.redact(printable(project or self.folders.checkout(folder).project))

    def _move_in(self, session: Session, transcript: Transcript) -> None:
        """Change an admitted session's folder to the repository below it in which it works, if that is admitted too.

        The folder where it started has decided whether it is captured, so this neither lets it in nor keeps it out.
        """

        def whole() -> Iterator[Event]:
            for each in transcript.reader.read(transcript.path, Reading()):
                if each.session_id == session.session_id:
                    yield from each.events
                    return

        query = NoteQuery(id=note_id_of(session.host, session.session_id))
        filed_under = next((note.stated_project for note in self._workspace.catalog.find(query, use=Use.OPEN)), "")
        top = inner_repository(session, self.folders, filed_under, whole)
        if top and not refusal(self.place_marks(top, self.folders.checkout(top).project), Use.CAPTURE):
            session.started_above, session.cwd = session.cwd, top

    def _has_moved_in(self, session: Session, note: Note) -> bool:
        """Return True if a session was filed under the folder where it started, before it worked in a repository."""
        return (
            bool(session.started_above) and note.stated_project == self.folders.checkout(session.started_above).project
        )

    def _transcript_marks(self, session: Session, transcript: Transcript) -> Mark:
        """Return the marks of a session and of the sessions above it."""
        above = hook_metadata.ancestors(self._workspace, session)
        own, *parents = (
            self._id_marks(session.host, name) | self._folder_marks(session, name, folder, transcript)
            for name, folder in [(session.session_id, session.cwd), *above.items()]
        )
        parents += [self.resumed_marks(resumed_copy.known_origin(self._workspace, name)) for name in above]
        return inherit(own, [(Origin.PARENT, marks) for marks in parents])

    def _id_marks(self, host: str, session_id: str) -> Mark:
        workspace, note_id = self._workspace, note_id_of(host, session_id)
        markers = self.destinations.markers()
        marks = markers.marks_of(note_id)
        if note_id in markers.cut_offs:
            marks &= ~Mark.FORGOTTEN  # only pruned for its age, so what it adds later is wanted
        if opt_out.has(str(workspace.home), session_id):
            marks |= Mark.EXCLUDED
        return marks

    def _folder_marks(self, session: Session, session_id: str, folder: str, transcript: Transcript) -> Mark:
        """Return the marks that a session, or one above it, has from the folder in which it started."""
        if not self.excluded:
            return Mark.NONE
        workspace, alias = self._workspace, transcript.reader.alias
        known = hook_metadata.recall(workspace, session_id)
        if known.get("place") and self.excluded.covers(known["place"]):
            return Mark.EXCLUDED
        if not is_absolute(folder):
            folder = known.get("cwd") or self._places.read.get(session_id) or folder
        if is_absolute(folder):
            # If its place isn't known, it may be from an excluded worktree whose path has since been reused.
            at = math.inf if known.get("place") else max(session.started.timestamp(), _modified(transcript.path))
            if not self.excluded.covers(folder, at):
                return Mark.NONE
            places = (folder, self.folders.in_main_checkout(folder), *self.folders.former_places(folder, at))
            place = next(filter(self.excluded.covers, reversed(places)))
            hook_metadata.remember(workspace, session_id, {"place": place})  # for when the folder or transcript is gone
            return Mark.EXCLUDED
        if folder and self._folder_called(folder, alias):
            return Mark.EXCLUDED
        is_hash = bool(folder) and makes_hashes(alias)
        if is_hash and (inside := next((each for each in self.excluded.subfolders or () if alias(each) == folder), "")):
            hook_metadata.remember(workspace, session_id, {"place": inside})
            return Mark.EXCLUDED
        is_judged = bool(folder) and not (is_hash and self.excluded.subfolders is None)
        is_captured = workspace.catalog.parts(note_id_of(session.host, session_id))
        return Mark.NONE if is_judged or is_captured else Mark.DOUBTFUL

    def _project_marks(self, session: Session, alias: Callable[[str], str]) -> Mark:
        """Return the marks that `only_projects` gives a session."""
        workspace, parent = self._workspace, session.parent_session_id
        if not workspace.config.only_projects:
            return Mark.NONE
        project, checkout = self.project_of(session), self.folders.checkout(session.cwd)
        names = [project, checkout.as_written] if project == checkout.project and checkout.as_written else [project]
        if not any(is_listed(workspace, name) for name in names):
            hook_metadata.remember(workspace, session.session_id, {"cwd": session.cwd})  # for its subagents
            return Mark.EXCLUDED
        is_known = not parent or self._places.of_parent(session) or session.parent_cwd == alias(session.cwd)
        return Mark.NONE if is_known or workspace.catalog.parts(note_id_of(session.host, parent)) else Mark.DOUBTFUL

    def _fork_marks(self, session: Session, transcript: Transcript) -> tuple[Mark, set[str]]:
        """Return the marks that a session inherits as a fork, and the keys of the copied events that must stay out."""
        workspace, note_id = self._workspace, note_id_of(session.host, session.session_id)
        markers, known = self.destinations.markers(), hook_metadata.recall(workspace, session.session_id)
        stated = self._id_marks(session.host, session.forked_from) if session.forked_from else Mark.NONE
        if session.forked_from and (place := hook_metadata.recall(workspace, session.forked_from).get("place")):
            stated |= self.place_marks(place, "") & Mark.EXCLUDED
        alike, copied = list[Mark](), set(known.get("copied", "").split())

        if session.forked_from and self.destinations:
            copied |= self.destinations.keys_elsewhere(note_id_of(session.host, session.forked_from))

        is_new_here = writer_id(note_id, workspace.machine_id) not in captured_keys.paths_of(workspace.root, note_id)
        has_refusals = markers.forgotten or markers.excluded or self.excluded or opt_out.has_any(str(workspace.home))
        by_key = {}
        if is_new_here and (has_refusals or self.destinations):
            by_key = self._refused.starting_like(session, transcript.path, transcript.reader)
        for history, origin in by_key.get(_peek(session), []) if by_key else []:
            if history.note_id == note_id:
                continue
            marks = self._transcript_marks(origin, transcript) if origin else markers.marks_of(history.note_id)
            if origin and self.destinations:
                marks |= self._vault_marks(origin, transcript) & Mark.ELSEWHERE
            if marks:
                alike.append(marks)
                copied |= history.keys
                facts = {"copied": " ".join(sorted(copied)), "forked_from": origin.session_id if origin else ""}
                if history.private_id in markers.forgotten:
                    facts["is_private"] = "yes"
                hook_metadata.remember(workspace, session.session_id, facts)
        if earlier := known.get("forked_from"):  # its transcript may be gone by now
            alike.append(self._id_marks(session.host, earlier))

        marks = inherit(Mark.NONE, [(Origin.FORK, stated)])
        inferred = inherit(Mark.NONE, [(Origin.FORK, each) for each in alike])
        if not marks and refusal(inferred, Use.CAPTURE) and not workspace.catalog.parts(note_id):
            marks = Mark.DOUBTFUL  # copies don't tell which came first, and this session may be the other's origin
        if Mark.FORGOTTEN in stated and session.repeats_origin and not copied and not workspace.catalog.parts(note_id):
            marks |= Mark.DOUBTFUL  # its copies can't be told from its own turns
        return marks, copied

    def _may_be_refused(self, path: Path, reader: Reader) -> bool:
        """Return True if a transcript's path suggests that its session must stay out.

        The hosts that don't mark forks name a transcript after its session and its folder.
        """
        is_marked = self._id_marks(reader.host, path.stem) or self._folder_called(path.parent.name, reader.alias)
        return bool(is_marked or (self.destinations and self._is_among_foreign(path, reader)))

    def _is_among_foreign(self, path: Path, reader: Reader) -> bool:
        """Return True if a transcript lies among those of another named vault, judging by the first of them."""
        if path.parent not in self._foreign_folders:
            names: set[str] = set()
            with suppress(MemvaultError, OSError, StopIteration):
                names = self.vaults_of(reader.first_session(path).cwd, "")
            self._foreign_folders[path.parent] = bool(names - {self._workspace.name, DEFAULT})
        return self._foreign_folders[path.parent]

    def _filtered(self, session: Session, copied: set[str]) -> Session | Mark:
        """Return a copy of an admitted session that yields only the events that belong in the vault."""
        markers, kept = self.destinations.markers(), replace(session)
        own = after_prune.sequel_of(markers, session.host, session.session_id)
        parent = after_prune.sequel_of(markers, session.host, session.parent_session_id)
        kept.events = self._events(session, kept, own if own.after else parent, copied)
        if not own.after and not parent.after:
            return kept
        kept.session_id, kept.parent_session_id = own.session_id, parent.session_id
        marks = self._id_marks(kept.host, kept.session_id) | self._id_marks(kept.host, kept.parent_session_id)
        return refusal(marks, Use.CAPTURE) or (kept if _peek(kept) else Mark.FORGOTTEN)

    def _events(self, session: Session, kept: Session, sequel: after_prune.Sequel, copied: set[str]) -> Iterator[Event]:
        """Yield the admitted events, and copy the title, model and branch to `kept` as the reader finds them."""
        has_wandered = False  # from then on the branch may be that of an excluded repository

        start = self.folders.checkout(self._places.of_parent(session) or session.cwd).main if self.destinations else ""

        def follow() -> None:
            # A fork's title is made from the turns that it copied.
            kept.titles, kept.model = [] if copied else resumed_copy.own_titles(session), session.model
            if not has_wandered:
                kept.branch = session.branch

        for event in session.events:
            if session.resumed != kept.resumed:  # an opening prompt was pasted in the middle of the session
                if refusal(self.resumed_marks(session.resumed), Use.CAPTURE):
                    return
                kept.resumed = session.resumed
            is_admitted = not self._foreign_events.include(event, start)
            has_wandered = has_wandered or not is_admitted
            follow()
            if is_admitted and sequel.has(event) and event.key not in copied:
                yield event
        follow()


def require_saving_allowed(workspace: Workspace, session_id: str, project: str = "") -> None:
    """Refuse new text from an agent or a person who is working in an excluded folder, or for an unlisted project.

    Text for a project of another vault is refused too.
    """
    if project and (name := vault_of_project(workspace, project)) != workspace.name:
        workspace.vaults().folder_of(name)  # says how to add it
        raise MemvaultError(f"{project} belongs to the vault {name}, so nothing was saved", "Save it from its folder.")
    if not workspace.config.exclude and not workspace.config.only_projects:
        return
    admission, known = Admission(workspace), hook_metadata.recall(workspace, session_id)
    here = calling_folder()
    if not here and project and project == current_project():  # a server took the project from its own folder
        here = os.getcwd()
    for folder in filter(None, (here, known.get("place") or known.get("cwd"))):
        if Mark.EXCLUDED in admission.place_marks(folder, ""):
            remedy = "Save it from another folder, or run `memvault exclude FOLDER --undo`."
            raise MemvaultError(f"{folder} is excluded from the vault, so nothing was saved", remedy)
    if project and not is_listed(workspace, project):
        remedy = "Add it to that setting with `memvault config set only_projects`."
        raise MemvaultError(f"{project} is excluded by `only_projects`, so nothing was saved", remedy)


def _peek(session: Session) -> str:
    """Return the key of a session's first event, or an empty string, and leave its events unread."""
    events = iter(session.events)
    first = next(events, None)
    session.events = chain([first] if first else [], events)
    return first.key if first else ""


def _modified(path: Path) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
