from dataclasses import asdict
from pathlib import Path

import click

from memvault import config, flatyaml
from memvault.cli.options import json_option, open_named, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.capture import consent, new_hosts
from memvault.core.projects.excluded import listed_projects, warnings_about
from memvault.core.workspace import retry_on_damaged_index
from memvault.system.paths import state_home


@click.group("config")
@vault_option
def command() -> None:
    """Read and change the settings.

    \b
    Example:
      memvault config set keep_thinking true
    """


@command.command("show")
@vault_option
@json_option
def show(as_json: bool) -> None:
    """Print every setting, defaults included."""
    values = asdict(config.load(Path(state_home())))
    if as_json:
        print_json(values)
    else:
        click.echo(flatyaml.dump(values), nl=False)


@command.command("get")
@click.argument("key")
@vault_option
@json_option
def get(key: str, as_json: bool) -> None:
    """Print one setting.

    A list is printed with one item on each line.
    """
    key = config.known_key(key)
    value = getattr(config.load(Path(state_home())), key)
    if as_json:
        print_json({key: value})
    else:
        for item in value if isinstance(value, list) else [value]:
            click.echo(str(item).lower() if isinstance(item, bool) else item)


@command.command("set")
@click.argument("key")
@click.argument("values", nargs=-1)
@vault_option
def set_(key: str, values: tuple[str, ...]) -> None:
    """Change one setting.

    A list takes several values. With no value, the setting goes back to its default.
    """
    if config.known_key(key) == "skip_hosts":
        consent.require_hosts(values)
    config.save(Path(state_home()), key, values)
    if config.known_key(key) == "exclude":
        for warning in warnings_about(values):
            warn(warning)
    elif config.known_key(key) == "skip_hosts":
        new_hosts.record(Path(state_home()))
    elif config.known_key(key) == "only_projects" and (workspace := open_named(must_exist=False)).exists:
        retry_on_damaged_index(listed_projects)(workspace)
