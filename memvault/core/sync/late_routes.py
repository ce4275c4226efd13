"""Takes back what this machine wrote for a project before it learned that the project belongs to another vault.

Only commits that were never pushed are rewritten, so that the text doesn't reach this vault's remote even as history.
The files go to their own vault, or wait in the local state until that is added. So do other machines' changes to
notes that were moved.
"""

from collections.abc import Iterable
from contextlib import suppress

from memvault.core.capture import arrivals
from memvault.core.capture.misplaced import Misplaced
from memvault.core.notes.transfer import Incoming, id_of
from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.files import decode
from memvault.system.named_vaults import DEFAULT
from memvault.vault import layout, markers, routes
from memvault.vault.git.repository import Entry, Repository, Tree
from memvault.vault.git.unpushed import unpushed_commits, with_replacements
from memvault.vault.notes import frontmatter, graph_fields
from memvault.vault.notes.frontmatter import Document
from memvault.vault.routes import Routes


def take_back_routed(workspace: Workspace, tip: str) -> int:
    """Undo the unpushed changes to notes that `tip` gives to another vault, and return how many notes.

    Use under the write lock, before pushing.
    """
    repository, store = workspace.repository, workspace.store
    if not tip or not (news := _routing_in(workspace, tip)) or (head := repository.head()) in ("", tip):
        return 0
    written: list[tuple[str, Entry]] = []
    unaware: list[tuple[str, Entry]] = []
    for commit, parents in unpushed_commits(repository, head, tip).items():
        sides = [repository.differences(parent, commit)[1] for parent in parents] or [repository.tree(commit)]
        own = [(path, entry) for path, entry in sides[0].items() if all(path in side for side in sides)]
        written += own
        if own and not news.items() <= _routing_in(workspace, commit).items():
            unaware += own
    notes = [(path, _head_of(repository.read(entry.blob))) for path, entry in unaware if _is_note(path, entry)]
    if not notes or not (vault_of := _vaults_of(workspace, tip, notes, [path for path, _ in written])):
        return 0
    base = repository.ask("merge-base", head, tip)
    pushed = _contents(repository, repository.tree(base), vault_of)
    present = {path: data for path in vault_of if (data := _read(workspace, path)) is not None}
    for path, data in present.items():
        arrivals.leave_for(workspace.home, vault_of[path], [Incoming(path, data, pushed.get(path))])
    replacements = {(path, entry): pushed.get(path) for path, entry in written if path in vault_of}
    new_head = with_replacements(repository, replacements, head, tip)
    for path, data in present.items():
        store.replace(path, data, pushed.get(path))
    store.apply((head, new_head))
    workspace.catalog.refresh()
    return sum(map(layout.is_note, present))


def forward_late_changes(workspace: Workspace, tip: str) -> None:
    """Forward another machine's changes to notes that have since moved, to the vault that now has them.

    A release that knows no routes pushes those, and so does a machine that syncs before the move is pushed. Use
    under the write lock, before merging `tip`, which would drop them as forgotten.
    """
    repository, moved = workspace.repository, workspace.catalog.markers().moved
    if not tip or not moved:
        return
    files: dict[str, Incoming] = {}
    for commit in repository.ask("rev-list", "--no-merges", "--topo-order", "--reverse", tip, "--not", "HEAD").split():
        unknown = moved - {markers.id_in(path) for path in _routing_in(workspace, commit)}
        if not unknown or not (parent := repository.resolve(f"{commit}^")):
            continue
        old, new = repository.differences(parent, commit)
        returned = {name for name in unknown if markers.moved_path(name) in old}  # it was moved back on purpose
        moved, unknown = moved - returned, unknown - returned
        for path, entry in new.items():
            if _is_note(path, entry) or path.startswith(f"{layout.LEDGERS}/"):
                base = files[path].base if path in files else _contents(repository, old, [path]).get(path)
                if markers.name_of(id_of(file := Incoming(path, repository.read(entry.blob), base))) in unknown:
                    files[path] = file
    if notes := [(path, _head_of(file.data)) for path, file in files.items() if layout.is_note(path)]:
        for path, vault in _vaults_of(workspace, tip, notes, list(files)).items():
            arrivals.leave_for(workspace.home, vault, [files[path]])


def rescue_dropped(workspace: Workspace, paths: Iterable[str], pushed_commit: str, tip: str) -> None:
    """Keep this machine's unpushed changes to files that a move has removed from all history."""
    present = {path: data for path in paths if (data := _read(workspace, path)) is not None}
    pushed = _contents(workspace.repository, workspace.repository.tree(pushed_commit), present)
    changed = {path: data for path, data in present.items() if data != pushed.get(path)}
    notes = [(path, _head_of(data)) for path, data in changed.items() if layout.is_note(path)]
    vault_of = _vaults_of(workspace, tip, notes, list(changed)) if notes else {}
    for path, data in changed.items():
        if path in vault_of or layout.is_note(path):
            name = vault_of.get(path, arrivals.UNDECIDED)
            arrivals.leave_for(workspace.home, name, [Incoming(path, data, pushed.get(path))])


def _routing_in(workspace: Workspace, commit: str) -> Tree:
    """Return a commit's routes, and its markers of moved notes."""
    found = workspace.repository.tree(commit, routes.FOLDER)
    if found or workspace.name != DEFAULT:
        marked = workspace.repository.tree(commit, layout.FORGOTTEN)
        found |= {path: entry for path, entry in marked.items() if path == markers.moved_path(markers.id_in(path))}
    return found


def _vaults_of(workspace: Workspace, tip: str, notes: list[tuple[str, Document]], paths: list[str]) -> dict[str, str]:
    """Return the vault of each note that belongs elsewhere, and of its ledgers and entities among `paths`."""
    repository = workspace.repository
    arriving = {
        path: decode(repository.read(entry.blob)) for path, entry in repository.tree(tip, routes.FOLDER).items()
    }
    workspace.catalog.refresh()
    misplaced = Misplaced(workspace, Routes(workspace.vaults().routes.files | arriving))
    moved = {markers.id_in(path) for path in _routing_in(workspace, tip) if markers.is_marker(path)}
    found: dict[str, str] = {}
    sessions: dict[str, str] = {}
    linked: dict[str, str] = {}
    staying: set[str] = set()
    for path, document in notes:
        is_session = document.text("kind") == "session"
        names = misplaced.vaults_of(document.text("project"), document.text("session_id"), is_session)
        links = [f"{link.target}.md" for link in graph_fields.links_of(document, "entities")]
        if not names and markers.name_of(document.text("id")) not in moved:
            staying.update(links)
            continue
        found[path] = min(names) if len(names) == 1 else arrivals.UNDECIDED
        linked |= dict.fromkeys(links, found[path])
        if is_session:
            sessions[document.text("id")] = found[path]
    for path in paths:
        if path.startswith(f"{layout.LEDGERS}/") and markers.id_in(path) in sessions:
            found[path] = sessions[markers.id_in(path)]
        elif path.startswith("entities/") and path in linked and path not in staying:
            found[path] = linked[path]
    return found


def _is_note(path: str, entry: Entry) -> bool:
    return entry.is_file and layout.is_note(path)


def _head_of(data: bytes) -> Document:
    return Document(frontmatter.parse_bytes(data).meta, "")


def _contents(repository: Repository, tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
    return {path: repository.read(tree[path].blob) for path in paths if path in tree}


def _read(workspace: Workspace, path: str) -> bytes | None:
    with suppress(UsageError):  # a symlink has taken its place
        return workspace.store.read(path)
    return None
