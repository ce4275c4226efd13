import tempfile
from pathlib import Path

import click

from memvault.cli.scan import summary
from memvault.cli.search import print_hits
from memvault.core.capture.scan import scan, transcripts
from memvault.core.context.answer import at_prompt, at_start
from memvault.core.notes.filters import Filters
from memvault.core.search.run import search
from memvault.core.setup.init import create_vault
from memvault.core.workspace import Workspace
from memvault.hook import failure

_TRANSCRIPTS = Path(__file__).parent.parent / "demo"
_PROMPT = "Customers are logged out after a deploy again"
_COMMAND, _ERROR = "pytest tests/test_login.py", "ModuleNotFoundError: No module named 'django'"
_QUERIES = ("why did we drop redis?", "access token", "NOT NULL constraint")


@click.command("demo")
def command() -> None:
    """Try memvault on made-up sessions, in a throwaway vault.

    It reads and changes nothing of yours.

    \b
    Example:
      memvault demo
    """
    vault = tempfile.mkdtemp(prefix="memvault-demo-")
    with tempfile.TemporaryDirectory() as home, Workspace(vault, home) as workspace:
        create_vault(workspace)
        _announce("memvault scan")
        click.echo(summary(scan(workspace, transcripts([_TRANSCRIPTS]))))
        _show_help(workspace)
        found = [search(workspace, query, Filters(), mode="keyword", limit=2) for query in _QUERIES]
        for query, results in zip(_QUERIES, found, strict=True):
            _announce(f'memvault search "{query}"')
            print_hits(results)
        path = found[0].hits[0].note.path
        _announce(f"cat {path}")
        click.echo((workspace.root / path).read_text(encoding="utf-8"))
    click.echo(f"The demo vault is {vault}. Open it in Obsidian or with `memvault ui --vault {vault}`, or delete it.")


def _show_help(workspace: Workspace) -> None:
    """Print each kind of help that an agent gets unasked."""
    click.secho("\nA new session in the project `shop` is told:", bold=True)
    click.echo(at_start(workspace, "shop", "demo", "startup", None))
    click.secho(f"\nWith the prompt “{_PROMPT}” it is told:", bold=True)
    click.echo(at_prompt(workspace, "shop", "demo", _PROMPT))
    click.secho(f"\nIf `{_COMMAND}` then fails with “{_ERROR}”, it is told:", bold=True)
    click.echo(failure.answer_from(workspace, {"project": "shop"}, _COMMAND, _ERROR))


def _announce(line: str) -> None:
    click.secho(f"\n$ {line}", bold=True)
