"""A project's page: the note that its other notes link to, and that lists its other names."""

from memvault.text import digest
from memvault.vault import layout
from memvault.vault.notes import frontmatter

BODY = """
```base
filters:
  and:
    - file.path != this.file.path
    - or:
        - project == this.project
        - list(this.aliases).contains(project)
views:
  - type: table
    name: Notes
    order: [file.name, title, kind, created]
    sort:
      - property: created
        direction: DESC
```
"""


def id_of(project: str) -> str:
    return digest("project", project)


def path_of(project: str) -> str:
    return f"projects/{layout.folder_of(project)}-{id_of(project)[:6]}.md"


def meta_of(project: str) -> dict[str, str]:
    """Return the page's properties. They hold no date, so every machine writes the same bytes and never conflicts."""
    return {"id": id_of(project), "kind": "entity", "type": "project", "title": project, "project": project}


def is_untouched(document: frontmatter.Document) -> bool:
    """Return True for a project's page as memvault wrote it, which holds nothing that could be lost."""
    return document.meta == meta_of(document.text("project")) and document.body.strip() == BODY.strip()
