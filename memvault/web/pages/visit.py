"""One request for a page: its parameters, its access to the vault, and the links that it shows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Query, Request
from starlette.responses import HTMLResponse, RedirectResponse

from memvault.core.notes.filters import Filters
from memvault.core.projects.resolve import current_project, matching_projects
from memvault.core.views.note_cache import Overview, overview
from memvault.core.views.review_queue import waiting_in
from memvault.core.workspace import Workspace
from memvault.model import Note
from memvault.text import printable
from memvault.web.render import templates
from memvault.web.site import Forbidden, Served, Site

Offset = Annotated[int, Query(ge=0, le=10_000_000)]
_NOT_KEPT = ("offset", "done", "undo")  # parameters that no link from a page keeps


class Visit:
    def __init__(self, request: Request, site: Site) -> None:
        self.request = request
        self.site = site
        self.project = self.asked("project")
        self.overview = Overview((), [], [])
        self.to_review = 0  # in the chosen project

    def asked(self, name: str) -> str:
        """Return a query parameter's value, or "" if it is missing."""
        return printable(self.request.query_params.get(name, "")).strip()

    def one_of(self, projects: Iterable[str]) -> str:
        """Return the chosen project, else the one that the viewer was started in, else the first of `projects`."""
        names = list(projects)
        return self.project or next(iter(matching_projects(current_project(), set(names)) or names), "")

    def given(self, *names: str) -> list[str]:
        """Return the names of those query parameters that have a value."""
        return list(filter(self.asked, names))

    @property
    def filters(self) -> Filters:
        named = {name: self.asked(name) for name in ("project", "kind", "host", "since", "until", "file")}
        tags = tuple(self.asked("tag").replace(",", " ").split())
        return Filters(**named, tags=tags, include_history=bool(self.asked("history")))

    @contextmanager
    def opened(self) -> Iterator[Workspace]:
        """Open the vault for reading. Render after the block, so that a long page holds up no other request."""
        with self.site.shared.opened() as workspace:
            yield workspace
            self.overview = overview(workspace, refresh=False)
            self.to_review = len(waiting_in(workspace, self.overview.to_review, self.project))

    def require_own_form(self) -> None:
        """Raise unless the server is writable and the form came from one of the viewer's pages.

        The guard has already refused any foreign origin. This also refuses a request that states no origin at all.
        """
        self.site.require_writable()
        if "origin" not in self.request.headers and self.request.headers.get("sec-fetch-site") != "same-origin":
            raise Forbidden("this form was not sent from one of the viewer's pages", "Programs use the /v1 routes.")

    @contextmanager
    def changing(self) -> Iterator[Workspace]:
        self.require_own_form()
        with self.site.changing() as workspace:
            yield workspace

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        text = templates.get_template(f"{template}.html").render(visit=self, **values)
        return HTMLResponse(text.encode(errors="replace"), status)

    def done(self, address: str, outcome: str) -> RedirectResponse:
        """Redirect to a page that announces `outcome`. An address outside the viewer is replaced with the home page."""
        is_own = address.startswith("/") and address.isprintable() and not address.startswith(("//", "/\\"))
        path = address if is_own else "/"
        return RedirectResponse(f"{path}{'&' if '?' in path else '?'}done={outcome}", 303)

    def link(self, path: str, /, **parameters: Any) -> str:
        """Return a page's address, keeping the chosen vault and project and leaving out empty parameters."""
        kept = {"vault": self.site.chosen, "project": self.project}
        given = {name: value for name, value in (kept | parameters).items() if value}
        return quote(path, errors="replace") + (f"?{urlencode(given, errors='replace')}" if given else "")

    def here(self, **changes: Any) -> str:
        """Return this page's address with some parameters changed, and the paging reset."""
        kept = {name: value for name, value in self.request.query_params.items() if name not in _NOT_KEPT}
        return self.link(self.request.scope["path"], **(kept | changes))

    def in_project(self, project: str, section: str) -> str:
        """Return the address of the current section for another project, keeping any query and filters."""
        if self.request.scope["path"] in (section, "/search"):
            return self.here(project=project, limit="")
        query = self.asked("query")
        return self.link("/search" if query else section, project=project, query=query)

    def to(self, note: Note, page: str = "note", **parameters: Any) -> str:
        """Return the address of one of a note's pages."""
        return self.link(f"/{page}/{self.overview.ref_of(note)}", **parameters)

    def wikilink(self, target: str) -> str:
        note = self.overview.linked(target)
        return self.to(note) if note else ""

    def may_change(self, note: Note) -> bool:
        return not self.site.read_only and not note.source


async def _visit(request: Request, site: Served) -> Visit:
    return Visit(request, site)


Visited = Annotated[Visit, Depends(_visit)]
