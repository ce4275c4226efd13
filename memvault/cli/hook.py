import click

from memvault.cli.options import chosen_vault, vault_option
from memvault.hook.dialects import EVENTS
from memvault.hook.main import main


@click.command("hook")
@click.argument("event", type=click.Choice(list(EVENTS)))
@click.option("--host", default="claude-code", metavar="NAME", show_default=True, help="The host that is calling.")
@click.option("--home", default="", metavar="FOLDER", help="The local state, in place of MEMVAULT_HOME.")
@vault_option
def command(event: str, host: str, home: str) -> None:
    """Called by hosts, with their payload on stdin.

    It prints what the session should be told. A session's start,
    prompts and end also wake the background worker.

    \b
    Example:
      echo '{}' | memvault hook session-end
    """
    main([event, "--host", host, "--home", home, "--vault", chosen_vault() or ""])
