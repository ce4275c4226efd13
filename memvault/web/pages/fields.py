"""The fields of the editor, and which of them a person has changed."""

from typing import Any, Self

from pydantic import BaseModel, Field

from memvault import local_time
from memvault.core.memory.edit import Revision
from memvault.core.notes.short import DEFAULT_IMPORTANCE
from memvault.core.views.note_details import NoteDetails
from memvault.text import digest, printable, trimmed
from memvault.vault.notes import titles
from memvault.vault.notes.authorship import Author

EDITED = ("text", "title", "kind", "tags", "importance", "pinned", "expires")


class Fields(BaseModel):
    text: str = ""
    title: str = ""
    kind: str = "fact"
    scope: str = ""
    tags: str = ""
    importance: int = Field(default=DEFAULT_IMPORTANCE, ge=1, le=5)
    pinned: bool = False
    expires: str = ""
    supersedes: str = ""
    retire: list[str] = []  # the superseded note's relations that no longer hold
    version: str = ""
    shown: str = ""  # a hash of each field as the form first showed it

    @classmethod
    def of(cls, found: NoteDetails) -> Self:
        note, short = found.note, found.short
        expires = short and short.time("expires")
        return cls(
            text=found.words,
            title="" if titles.is_made_from(note.title, found.words) else note.title,  # an empty one follows the text
            kind=note.kind,
            scope=note.project,
            tags=", ".join(note.tags),
            importance=short.importance if short else DEFAULT_IMPORTANCE,
            pinned=bool(short and short.is_pinned),
            expires=local_time.day(expires) if expires else "",
            version=found.version,
        ).as_shown()

    def as_shown(self) -> Self:
        return self.model_copy(update={"shown": " ".join(digest(*each) for each in self._values().items())})

    def onto(self, newer: Self) -> Self:
        """Return a newer form, with those fields of this one that the person changed."""
        shown = self.shown.split()
        touched = [name for name, value in self._values().items() if digest(name, value) not in shown]
        return newer.model_copy(update={name: getattr(self, name) for name in (*touched, "retire")})

    def against(self, old: Self) -> Revision:
        """Return a revision of only the fields that differ from `old`, so that retagging doesn't touch the text."""
        values, before = self._values(), old._values()
        changed = {name: values[name] for name in EDITED if values[name] != before[name]}
        if "tags" in changed:
            changed["tags"] = [self.tags]
        if changed.get("title") == "":
            changed["title"] = titles.from_text(values["text"])
        if changed.get("expires") == "":
            changed["expires"] = "never"
        return Revision(**changed, author=Author.PERSON)

    def _values(self) -> dict[str, Any]:
        """Return the fields without what a browser adds to them or takes away."""
        lines = {
            name: "".join(getattr(self, name).split("\n")).strip() for name in ("title", "scope", "tags", "expires")
        }
        return self.model_dump(include={*EDITED}) | lines | {"text": trimmed(printable(self.text))}
