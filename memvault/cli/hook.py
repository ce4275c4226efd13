import click

from memvault.cli.options import chosen_vault, vault_option
from memvault.hook.dialects import EVENTS
from memvault.hook.main import main


@click.command("hook")
@click.argument("event", type=click.Choice(list(EVENTS)))
@click.option("--host", default="claude-code", metavar="NAME", show_default=True, help="The agent that is calling.")
@click.option("--home", default="", metavar="FOLDER", help="memvault's own folder, in place of MEMVAULT_HOME.")
@vault_option
def command(event: str, host: str, home: str) -> None:
    """Answer an agent's hook.

    A wired agent calls this by itself, with the event's details as JSON on stdin. It prints what the session should be
    told. A session's start, prompts and end also start recording and syncing in the background.

    \b
    Example:
      echo '{}' | memvault hook session-end
    """
    main([event, "--host", host, "--home", home, "--vault", chosen_vault() or ""])
