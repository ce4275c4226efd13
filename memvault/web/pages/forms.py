"""The forms that change notes. A refused form is shown again with everything that was typed."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from memvault.core.memory import history
from memvault.core.memory.edit import Revision, revise, why_untold
from memvault.core.memory.save import Draft, Saved, save
from memvault.core.memory.succession import relations_of
from memvault.core.notes.short import DEFAULT_IMPORTANCE
from memvault.core.notes.write import clean_tags
from memvault.core.projects.resolve import chosen_project
from memvault.core.removal.forget import plan
from memvault.core.review import edit_conflicts
from memvault.core.views.note_details import NoteDetails, note_details
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError, NotFound, UsageError
from memvault.model import MEMORY_KINDS
from memvault.policy import is_private_tag
from memvault.vault.notes.authorship import Author
from memvault.web.failures import failure_of
from memvault.web.pages.fields import Fields
from memvault.web.pages.visit import Visit, Visited

Text = Annotated[str, Form()]
_KINDS = (*MEMORY_KINDS, "insight")

router = APIRouter()


@router.get("/new")
def new(visit: Visited, supersedes: str = "") -> Response:
    visit.site.require_writable()
    with visit.opened() as workspace:
        fields, relations = _successor_of(workspace, supersedes) if supersedes else (Fields(scope=visit.project), [])
    return _form(visit, fields, None, relations=relations)


@router.post("/new")
def create(visit: Visited, fields: Annotated[Fields, Form()]) -> Response:
    visit.require_own_form()
    is_chosen = fields.importance != DEFAULT_IMPORTANCE
    draft = Draft(
        **fields.model_dump(include={"text", "kind", "title", "pinned", "retire"}),
        project=fields.scope.strip() and chosen_project(fields.scope.strip()),
        tags=[fields.tags],
        importance=fields.importance if is_chosen else None,
        expires=fields.expires.strip(),
        supersedes=[fields.supersedes] if fields.supersedes else [],
        author=Author.PERSON,
    )
    try:
        with visit.changing() as workspace:
            saved = _save_as_seen(workspace, draft, fields)
    except (MemvaultError, OSError) as error:
        return _refused_new(visit, fields, error)
    if saved.vault:
        shown = visit.link(f"/note/{saved.note.id}", vault=saved.vault) if visit.site.names() else visit.link("/")
        return visit.done(shown, "elsewhere")
    if saved.kept:
        return _offer_the_rest(visit, fields, saved)
    outcome = "existing" if saved.outcome == "updated" else saved.outcome
    return visit.done(visit.to(saved.note), "similar" if saved.similar or saved.replaced else outcome)


@router.get("/edit/{ref:path}")
def edit(visit: Visited, ref: str) -> Response:
    found = _editable(visit, ref)
    return _form(visit, Fields.of(found), found)


@router.post("/edit/{ref:path}")
def submit_edit(visit: Visited, ref: str, fields: Annotated[Fields, Form()]) -> Response:
    visit.require_own_form()
    try:
        with visit.changing() as workspace, edit_conflicts.unchanged(workspace, ref, fields.version):
            outcome = _revise(workspace, ref, fields.against(Fields.of(note_details(workspace, ref))))
    except (MemvaultError, OSError) as error:
        try:
            found = _editable(visit, ref)
        except NotFound:
            gone = NotFound("the note was forgotten or deleted meanwhile", "Save your text as a new memory.")
            return _form(visit, fields, None, gone)
        if isinstance(error, edit_conflicts.Stale):  # show both versions, and let the next save through
            return _form(visit, fields.onto(newer := Fields.of(found)), found, error, newer=newer)
        return _form(visit, fields, found, error)
    return visit.done(visit.link(f"/note/{ref}"), outcome)


@router.post("/pin/{ref:path}")
def pin(visit: Visited, ref: str, back: Text, pinned: Annotated[bool, Form()]) -> Response:
    with visit.changing() as workspace:
        (note,) = revise(workspace, [ref], Revision(pinned=pinned))
        outcome = "pinned-untold" if why_untold(workspace, note) else "pinned-here" if note.project else "pinned"
    return visit.done(back, outcome if pinned else "unpinned")


@router.post("/revert/{ref:path}")
def revert(visit: Visited, ref: str, version: Text, commit: Text) -> Response:
    with visit.changing() as workspace, edit_conflicts.unchanged(workspace, ref, version):
        _, has_changed = history.revert(workspace, ref, commit)
    return visit.done(visit.link(f"/note/{ref}"), "restored" if has_changed else "same-text")


@router.get("/forget/{ref:path}")
def confirm(visit: Visited, ref: str) -> Response:
    visit.site.require_writable()
    with visit.opened() as workspace:
        note, version = edit_conflicts.versioned(workspace, ref)
        planned = plan(workspace, [note.path])
    return visit.page("forget", note=note, version=version, plan=planned)


@router.post("/forget/{ref:path}")
def forget(visit: Visited, ref: str, version: Text) -> Response:
    with visit.changing() as workspace:
        forgotten = edit_conflicts.forget_as_seen(workspace, ref, version)
    if merges := forgotten.holders + forgotten.rewordings:
        return visit.done(visit.to(merges[-1]), "forgot-merged")
    if forgotten.revived:
        return visit.done(visit.to(forgotten.revived[-1]), "forgot-revived")
    was_session = any(note.kind == "session" for note in forgotten.notes)
    return visit.done(visit.link("/" if was_session else "/memories"), "forgot")


def _revise(workspace: Workspace, ref: str, revision: Revision) -> str:
    """Apply a revision, and return the outcome to announce."""
    if revision == Revision():
        return "untouched"
    (note,) = revise(workspace, [ref], revision)
    asked = note.tags if revision.tags is None else clean_tags(workspace, revision.tags)
    return "still-private" if any(map(is_private_tag, note.tags)) and not any(map(is_private_tag, asked)) else "updated"


def _successor_of(workspace: Workspace, ref: str) -> tuple[Fields, list[str]]:
    """Return a form that supersedes a note, and the relations that it would pass on.

    If the note is superseded already, the form is for the note that is in force in its place.
    """
    found = note_details(workspace, ref)
    if found.successors:
        found = note_details(workspace, ref := found.successors[-1].id)
    old = Fields.of(found)
    kind = old.kind if old.kind in _KINDS else "fact"
    expires = "" if found.short and found.short.is_expired else old.expires
    fields = old.model_copy(update={"title": "", "kind": kind, "expires": expires, "supersedes": ref})
    return fields.as_shown(), relations_of(workspace, found.note)


def _save_as_seen(workspace: Workspace, draft: Draft, fields: Fields) -> Saved:
    """Save a draft, or raise Stale if the note that it supersedes has changed or been replaced since it was shown."""
    if not (fields.supersedes and fields.version):
        return save(workspace, draft)
    with workspace.store.writing():
        if _successor_of(workspace, fields.supersedes)[0].version != fields.version:
            raise edit_conflicts.Stale(fields.supersedes)
        return save(workspace, draft)


def _refused_new(visit: Visit, fields: Fields, error: Exception) -> Response:
    if not fields.supersedes:
        return _form(visit, fields, None, error)
    try:
        with visit.opened() as workspace:
            newer, relations = _successor_of(workspace, fields.supersedes)
    except NotFound:
        gone = NotFound("the memory to supersede was forgotten or deleted meanwhile", "Save yours as a new one.")
        return _form(visit, fields.model_copy(update={"supersedes": ""}), None, gone)
    if isinstance(error, edit_conflicts.Stale):
        return _form(visit, fields.onto(newer), None, error, newer=newer, relations=relations)
    return _form(visit, fields, None, error, relations=relations)


def _offer_the_rest(visit: Visit, typed: Fields, saved: Saved) -> Response:
    """Show the editor of the note that already had the text, filled in with the values that it didn't take."""
    found = _editable(visit, saved.note.path)
    existing = Fields.of(found)
    wanted = {name: getattr(typed, name) for name in ("kind", "title", "importance", "expires", "tags")}
    wanted["tags"] = ", ".join(filter(None, [existing.tags, typed.tags]))
    asked = {name: value for name, value in wanted.items() if name.replace("expires", "expiry") in saved.kept and value}
    return _form(visit, existing.model_copy(update=asked), found, newer=existing, saved=saved)


def _editable(visit: Visit, ref: str) -> NoteDetails:
    visit.site.require_writable()
    with visit.opened() as workspace:
        found = note_details(workspace, ref)
    if found.note.source or found.note.kind == "session":
        raise UsageError(f"this {found.note.kind} is {found.note.origin or 'a record'}, and can't be edited here")
    return found


def _form(
    visit: Visit, fields: Fields, found: NoteDetails | None, error: Exception | None = None, **more: Any
) -> Response:
    failure = failure_of(error) if error else None
    kinds = _KINDS if fields.kind in _KINDS or not found else (fields.kind, *_KINDS)
    values: dict[str, Any] = {"fields": fields, "note": found and found.note, "kinds": kinds, "failure": failure}
    values |= {"newer": None, "saved": None, "relations": [], **more}
    return visit.page("edit", failure.status if failure else 200, **values)
