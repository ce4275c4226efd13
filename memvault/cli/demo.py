import tempfile
from pathlib import Path

import click

from memvault.cli.options import PATH, chosen_vault
from memvault.cli.output import program, short_path, typed_path
from memvault.cli.search import print_hits
from memvault.core.context.answer import at_prompt, at_start
from memvault.core.notes.filters import Filters
from memvault.core.search.run import search
from memvault.core.setup import demo
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.hook import failure
from memvault.system.paths import private_folder

_PROMPT = "Customers are logged out after a deploy again"
_COMMAND, _ERROR = "pytest tests/test_login.py", "ModuleNotFoundError: No module named 'django'"
_QUERIES = ("why did we drop redis", "access token", "NOT NULL constraint")


@click.command("demo")
@click.option("--vault", type=PATH, metavar="FOLDER", help="A new folder for the demo.  [default: ~/.memvault/demo]")
def command(vault: str | None) -> None:
    """Try memvault on made-up sessions, in a vault of their own.

    It reads none of your sessions, and changes neither your own vault nor any agent's settings. It ends with commands
    that you can try on the demo.

    \b
    Example:
      memvault demo
    """
    real = Workspace()
    root = Workspace(vault or chosen_vault() or str(real.home / demo.FOLDER)).root
    demo.require_free(root, real)
    if root == real.home.resolve() / demo.FOLDER:
        private_folder(str(real.home))
        demo.remove_usual(real.home)  # a second run shows the same as the first
    # With a state folder of its own, the user's settings don't apply and `status` takes no note of it.
    with tempfile.TemporaryDirectory() as home, Workspace(str(root), home) as workspace:
        sessions = demo.create_demo(workspace)
        found = [search(workspace, query, Filters(), mode="keyword", limit=2) for query in _QUERIES]
        if not found[0].hits:
            raise MemvaultError("a session of the demo has been removed", f"Delete {root}, and run this again.")
        click.echo(f"This demo has {sessions} made-up sessions with a coding agent.")
        _show_help(workspace)
        for query, results in zip(_QUERIES, found, strict=True):
            _heading(f"A search for “{query}” finds:")
            print_hits(results)
        hit = found[0].hits[0]
        _heading(f"Each session is a markdown file, such as {hit.note.path}:")
        click.echo((root / hit.note.path).read_text(encoding="utf-8").rstrip())
    _invite(root, hit.note.id)


def _show_help(workspace: Workspace) -> None:
    """Print each kind of help that an agent gets unasked."""
    _heading("A new session in the project `shop` is told:")
    click.echo(at_start(workspace, "shop", "demo", "startup", None))
    _heading(f"With the prompt “{_PROMPT}” it is told:")
    click.echo(at_prompt(workspace, "shop", "demo", _PROMPT))
    _heading(f"If `{_COMMAND}` then fails with “{_ERROR}”, it is told:")
    click.echo(failure.answer_from(workspace, {"project": "shop"}, _COMMAND, _ERROR))


def _invite(root: Path, note_id: str) -> None:
    """Print commands that work on the demo exactly as they are typed."""
    _heading("Now try it yourself:")
    for arguments in (f'search "{_QUERIES[0]}"', f"show {note_id}", "ui"):
        click.echo(f"  {program()} {arguments} --vault {typed_path(root)}")
    click.echo(f"\nThe demo is in {short_path(root)}, which you can delete at any time.")
    click.echo(f"To use memvault with your own sessions, run `{program()} install`.")


def _heading(line: str) -> None:
    click.secho(f"\n{line}", bold=True)
