"""A session as a conversation, any other note, and a note's history."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from starlette.responses import HTMLResponse

from memvault.core.memory.history import changes, difference, version_of
from memvault.core.search import highlight
from memvault.core.views import conversation
from memvault.core.views.note_details import note_details
from memvault.web import chat, markup
from memvault.web.pages.visit import Offset, Visited

_VERSIONS = 10

router = APIRouter()


@router.get("/note/{ref:path}")
def note(visit: Visited, ref: str, turn: int = 0, query: str = "", quote: str = "") -> Response:
    with visit.opened() as workspace:
        found = note_details(workspace, ref)
        terms = highlight.terms(workspace, query)
    if found.note.kind != "session":
        return visit.page("note", found=found, runs=chat.runs(found.body, terms, True, visit.wikilink, quote))
    pages = conversation.pages(found.turns)
    number = max((at for at, page in enumerate(pages) if page and page[0].number <= turn), default=0)
    shown = [
        # Turn 0 is the user's own markdown, written above the conversation.
        (each, chat.runs(each.text, terms, each.number == turn, quote=quote, role=each.role if each.number else ""))
        for each in pages[number]
    ]
    outline = [
        (each.number, at == number, conversation.gist(each))
        for at, page in enumerate(pages)
        for each in page
        if each.role == "user" and each.number
    ]
    values = {"pages": pages, "number": number, "shown": shown, "outline": outline, "turn": turn, "query": query}
    return visit.page("session", found=found, **values)


@router.get("/history/{ref:path}")
def history(visit: Visited, ref: str, offset: Offset = 0, version: str = "", old: str = "", new: str = "") -> Response:
    """List a note's versions. `version` shows one, and `old` and `new` compare two."""
    with visit.opened() as workspace:
        found = note_details(workspace, ref)
        shown, body = version_of(workspace, ref, version) if version else (None, "")
        compared = "\n".join(difference(workspace, ref, old, new).split("\n")[2:]) if old else None
        log = changes(workspace, found.note, _VERSIONS, offset)
    values = {"shown": shown, "runs": chat.runs(body, set(), False, visit.wikilink), "compared": compared}
    return visit.page("history", found=found, log=log, offset=offset, size=_VERSIONS, **values)


@router.post("/highlight")
def highlight_code(code: Annotated[str, Form()] = "", language: Annotated[str, Form()] = "") -> Response:
    return HTMLResponse(markup.highlighted(code, language[:40]).encode(errors="replace"))
