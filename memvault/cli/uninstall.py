from pathlib import Path

import click

from memvault.cli.options import hosts_option, json_option, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.setup import autostart, demo, install_hosts
from memvault.hosts import HOSTS, claude_code
from memvault.system.paths import state_home
from memvault.vault.git.encrypted import keys


@click.command("uninstall")
@hosts_option(HOSTS, "Only this agent.")
@click.option(
    "--purge", is_flag=True, help="Also remove memvault's own settings, indexes, logs and demo. Never the vault."
)
@vault_option
@json_option
def command(hosts: tuple[str, ...], purge: bool, as_json: bool) -> None:
    """Take memvault out of your agents' settings.

    It also turns `autostart` off. Your vault stays as it is.

    \b
    Example:
      memvault uninstall --purge
    """
    unwired = install_hosts.unwire(Path(state_home()), hosts)
    errors = [host.error for host in unwired if host.error]
    is_stopped = (purge or not hosts) and autostart.disable()
    if purge and not errors:
        demo.remove_usual(Path(state_home()))
        install_hosts.remove_state(Path(state_home()))
    if as_json:
        print_json({"hosts": unwired, "autostart_disabled": is_stopped, "purged": purge and not errors})
    else:
        has_plugin = "claude-code" in (hosts or HOSTS) and claude_code.has_our_plugin()
        for host in unwired:
            if host.changed:
                click.echo(f"Unwired {host.host}: {', '.join(host.changed)}")
            elif hosts and not host.error:
                click.echo(f"{host.host} wasn't wired.")
        if not hosts and not errors and not any(host.changed for host in unwired):
            click.echo("No agent was wired.")
        if is_stopped:
            click.echo("The watcher no longer starts at login.")
        if has_plugin:
            click.echo("To do for claude-code: the plugin is still on. Run `claude plugin uninstall memvault`.")
        if purge and (folder := Path(state_home(), keys.FOLDER)).is_dir():
            click.echo(f"The keys of your encrypted remotes were kept, in {folder}.")
        click.echo("Your vault was not touched.")
    for error in errors:
        warn(f"memvault: {error}")
    click.get_current_context().exit(1 if errors else 0)
