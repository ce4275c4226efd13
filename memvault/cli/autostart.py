import click

from memvault.cli.options import json_option, open_named, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.setup import autostart


@click.command("autostart")
@click.argument("action", type=click.Choice(["enable", "disable", "status"]))
@vault_option
@json_option
def command(action: str, as_json: bool) -> None:
    """Run `memvault watch` in the background whenever you log in.

    It uses systemd, launchd or Task Scheduler. `enable` starts it now too, and `disable` stops it.

    \b
    Example:
      memvault autostart enable
    """
    workspace = open_named(must_exist=action == "enable")
    if action == "disable":
        autostart.disable()
    state = autostart.enable(workspace) if action == "enable" else autostart.status(workspace)
    if as_json:
        print_json(state)
    else:
        click.echo(
            f"Autostart is enabled with {state.manager}: {state.file}" if state.enabled else "Autostart is disabled."
        )
        if action == "status":
            click.echo(
                f"The watcher is running (process {state.pid})." if state.running else "The watcher is not running."
            )
    if state.problem:
        warn(f"{state.problem}. Run `memvault autostart enable`.")
    elif state.lacking:
        warn(f"The job lacks this shell's {', '.join(state.lacking)}. Run `memvault autostart enable`.")
