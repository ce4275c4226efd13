import click

from memvault.cli.options import ids_argument, json_option, open_workspace, vault_option, yes_option
from memvault.cli.output import confirm, print_json, warn
from memvault.core.forget import forget, plan
from memvault.text import count


@click.command("forget")
@ids_argument
@yes_option
@vault_option
@json_option
def command(refs: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Remove notes from the vault and the indexes, on every machine.

    A forgotten session isn't captured again. Git history still holds the text; `purge` removes it there.

    \b
    Example:
      memvault forget 3f2a9c --yes
    """
    workspace = open_workspace()
    found = plan(workspace, refs)
    everything = found.notes + found.dependants
    if not yes:
        for note in everything:
            warn(f"{note.id}  {note.kind}  {note.title}")
        confirm(f"Forget {count(len(everything), 'note')} on every machine?")
    forget(workspace, found.notes)
    history = "Git history still holds what was committed. To remove a secret from there, use `memvault purge`."
    if as_json:
        print_json({"forgotten": [note.id for note in everything]})
        warn(history)
    else:
        click.echo(f"Forgot {count(len(everything), 'note')}; other machines follow when they sync.\n{history}")
    for note in found.revived:
        warn(f"{note.id} is no longer superseded, and is in force again: {note.title}")
    for fork in found.forks:
        warn(f"Session {fork.id} is a fork with copies of some of those turns, and was kept.")
