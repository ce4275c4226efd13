from pathlib import Path

import click

from memvault.cli.options import json_option, vault_option
from memvault.cli.output import print_json, warn
from memvault.core import wiring
from memvault.hosts import HOSTS
from memvault.locations import state_home


@click.command("uninstall")
@click.option("--host", "hosts", multiple=True, type=click.Choice(list(HOSTS)), help="Only this host. Repeatable.")
@click.option("--purge", is_flag=True, help="Also remove the settings, indexes and logs. Never the vault.")
@vault_option
@json_option
def command(hosts: tuple[str, ...], purge: bool, as_json: bool) -> None:
    """Take memvault out of the hosts' settings. The vault stays.

    \b
    Example:
      memvault uninstall --purge
    """
    unwired = wiring.unwire(Path(state_home()), hosts)
    errors = [host.error for host in unwired if host.error]
    if purge and not errors:
        wiring.remove_state(Path(state_home()))
    if as_json:
        print_json({"hosts": unwired, "purged": purge and not errors})
    else:
        for host in unwired:
            if host.changed:
                click.echo(f"Unwired {host.host}: {', '.join(host.changed)}")
            elif hosts and not host.error:
                click.echo(f"{host.host} wasn't wired.")
        if not hosts and not errors and not any(host.changed for host in unwired):
            click.echo("No host was wired.")
        click.echo("Your vault was not touched.")
    for error in errors:
        warn(f"memvault: {error}")
    click.get_current_context().exit(1 if errors else 0)
