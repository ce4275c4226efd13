"""The forms that change notes. A refused form is shown again with everything that was typed."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from memvault import local_time
from memvault.core.memory import history
from memvault.core.memory.edit import Revision, revise
from memvault.core.memory.save import Draft, save
from memvault.core.projects.resolve import chosen_project
from memvault.core.removal.forget import plan
from memvault.core.review import edit_conflicts
from memvault.core.views.note_details import NoteDetails, note_details
from memvault.errors import MemvaultError, NotFound, UsageError
from memvault.model import MEMORY_KINDS
from memvault.text import printable, trimmed
from memvault.vault.notes.titles import from_prompt
from memvault.web.failures import failure_of
from memvault.web.pages.visit import Visit, Visited

Text = Annotated[str, Form()]
_KINDS = (*MEMORY_KINDS, "insight")

router = APIRouter()


class Fields(BaseModel):
    text: str = ""
    title: str = ""
    kind: str = "fact"
    scope: str = ""
    tags: str = ""
    importance: int = Field(default=3, ge=1, le=5)
    pinned: bool = False
    expires: str = ""
    supersedes: str = ""
    version: str = ""

    @classmethod
    def of(cls, found: NoteDetails) -> Self:
        note, short = found.note, found.short
        expires = short and short.time("expires")
        return cls(
            text=found.words,
            title="" if note.title == from_prompt(found.words) else note.title,  # an empty one follows the text
            kind=note.kind,
            scope=note.project,
            tags=", ".join(note.tags),
            importance=short.importance if short else 3,
            pinned=bool(short and short.is_pinned),
            expires=local_time.day(expires) if expires else "",
            version=found.version,
        )

    def against(self, old: Self) -> Revision:
        """Return a revision of only the fields that differ from `old`, so that retagging doesn't touch the text."""
        typed = {"text": trimmed(printable(self.text)), "title": self.title.strip(), "expires": self.expires.strip()}
        values = self.model_dump(include={"kind", "tags", "importance", "pinned"}) | typed
        changed: dict[str, Any] = {name: value for name, value in values.items() if value != getattr(old, name)}
        if "tags" in changed:
            changed["tags"] = [self.tags]
        if changed.get("title") == "":
            changed["title"] = from_prompt(values["text"])
        if changed.get("expires") == "":
            changed["expires"] = "never"
        return Revision(**changed)


@router.get("/new")
def new(visit: Visited, supersedes: str = "") -> Response:
    visit.site.require_writable()
    fields = Fields(scope=visit.project)
    with visit.opened() as workspace:
        if supersedes:
            old = Fields.of(note_details(workspace, supersedes))
            kind = old.kind if old.kind in _KINDS else "fact"
            fields = old.model_copy(update={"title": "", "kind": kind, "expires": "", "supersedes": supersedes})
    return _form(visit, fields, None)


@router.post("/new")
def create(visit: Visited, fields: Annotated[Fields, Form()]) -> Response:
    visit.require_own_form()
    draft = Draft(
        **fields.model_dump(include={"text", "kind", "title", "importance", "pinned"}),
        project=fields.scope.strip() and chosen_project(fields.scope.strip()),
        tags=[fields.tags],
        expires=fields.expires.strip(),
        supersedes=[fields.supersedes] if fields.supersedes else [],
    )
    try:
        with visit.changing() as workspace:
            saved = save(workspace, draft)
    except (MemvaultError, OSError) as error:
        return _form(visit, fields, None, error)
    if saved.vault:
        shown = visit.link(f"/note/{saved.note.id}", vault=saved.vault) if visit.site.names() else visit.link("/")
        return visit.done(shown, "elsewhere")
    return visit.done(visit.to(saved.note), "similar" if saved.similar or saved.replaced else saved.outcome)


@router.get("/edit/{ref:path}")
def edit(visit: Visited, ref: str) -> Response:
    found = _editable(visit, ref)
    return _form(visit, Fields.of(found), found)


@router.post("/edit/{ref:path}")
def submit_edit(visit: Visited, ref: str, fields: Annotated[Fields, Form()]) -> Response:
    visit.require_own_form()
    try:
        with visit.changing() as workspace, edit_conflicts.unchanged(workspace, ref, fields.version):
            revision = fields.against(Fields.of(note_details(workspace, ref)))
            if revision != Revision():
                revise(workspace, [ref], revision)
    except (MemvaultError, OSError) as error:
        try:
            found = _editable(visit, ref)
        except NotFound:
            gone = NotFound("the note was forgotten or deleted meanwhile", "Save your text as a new memory.")
            return _form(visit, fields, None, gone)
        if isinstance(error, edit_conflicts.Stale):
            fields.version = found.version  # the form now shows both, so saving again is a decision
        return _form(visit, fields, found, error)
    return visit.done(visit.link(f"/note/{ref}"), "updated")


@router.post("/pin/{ref:path}")
def pin(visit: Visited, ref: str, back: Text, pinned: Annotated[bool, Form()]) -> Response:
    with visit.changing() as workspace:
        revise(workspace, [ref], Revision(pinned=pinned))
    return visit.done(back, "pinned" if pinned else "unpinned")


@router.post("/revert/{ref:path}")
def revert(visit: Visited, ref: str, version: Text, commit: Text) -> Response:
    with visit.changing() as workspace, edit_conflicts.unchanged(workspace, ref, version):
        history.revert(workspace, ref, commit)
    return visit.done(visit.link(f"/note/{ref}"), "restored")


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
    was_session = any(note.kind == "session" for note in forgotten.notes)
    return visit.done(visit.link("/" if was_session else "/memories"), "forgot")


def _editable(visit: Visit, ref: str) -> NoteDetails:
    visit.site.require_writable()
    with visit.opened() as workspace:
        found = note_details(workspace, ref)
    if found.note.source or found.note.kind == "session":
        raise UsageError(f"this {found.note.kind} is {found.note.origin or 'a record'}, and can't be edited here")
    return found


def _form(visit: Visit, fields: Fields, found: NoteDetails | None, error: Exception | None = None) -> Response:
    failure = failure_of(error) if error else None
    newer = Fields.of(found) if found and isinstance(error, edit_conflicts.Stale) else None
    kinds = _KINDS if fields.kind in _KINDS or not found else (fields.kind, *_KINDS)
    values = {"fields": fields, "note": found and found.note, "kinds": kinds, "failure": failure, "newer": newer}
    return visit.page("edit", failure.status if failure else 200, **values)
