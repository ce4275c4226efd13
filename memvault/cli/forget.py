import click

from memvault.cli.options import ids_argument, json_option, open_workspace, vault_option, yes_option
from memvault.cli.output import confirm, print_json, warn
from memvault.core.removal.forget import forget, plan
from memvault.text import count


@click.command("forget")
@ids_argument
@yes_option
@vault_option
@json_option
def command(refs: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Remove notes from the vault, on every machine.

    A forgotten session isn't recorded again. Git history still holds the text; `memvault purge` erases it there.

    It also removes things from `memvault graph`: give an entity's name, or a relation such as "shop uses Postgres".

    \b
    Example:
      memvault forget 3f2a9c --yes
    """
    workspace = open_workspace()
    found = plan(workspace, refs)
    everything = found.notes + found.dependants
    graph_items = len(found.ids) - len({note.id for note in everything})
    amounts = {"note": len(everything), "item": graph_items}
    what = " and ".join(count(number, noun) for noun, number in amounts.items() if number)
    if graph_items:
        what += " of the graph"
    if not yes:
        for note in everything:
            warn(f"{note.id}  {note.kind}  {note.title}")
        for claim in found.claims:
            warn(f"{claim.id}  {claim.text}, as asserted in {count(len(claim.notes), 'note')}")
        confirm(f"Forget {what} on every machine?")
    forget(workspace, found.notes, found.claims)
    history = "Git history still holds what was committed. To remove a secret from there, use `memvault purge`."
    if as_json:
        print_json({"forgotten": found.ids})
        warn(history)
    else:
        click.echo(f"Forgot {what}; other machines follow when they sync.\n{history}")
    for source in workspace.sources.load().values():
        if source.is_team:
            warn(f"What of this you shared with the team source {source.name} is withdrawn at the next sync.")
    for notice in found.notices():
        warn(notice)
