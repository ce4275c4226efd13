import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json
from memvault.core import review
from memvault.text import count

_VERDICTS: dict[review.Verdict, tuple[str, str]] = {
    "approve": ("Take the conflict copy's version.", "Approved"),
    "reject": ("Keep the note as it is, and delete the conflict copy.", "Rejected"),
    "dismiss": ("Keep both, as two notes.", "Dismissed"),
}


@click.group("review", invoke_without_command=True)
@vault_option
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List what waits for your decision: conflict copies from sync.

    \b
    Example:
      memvault review show 3f2a9c
      memvault review approve 3f2a9c
    """
    if context.invoked_subcommand:
        return
    items = review.queue(open_workspace())
    if as_json:
        print_json({"items": items})
        return
    for item in items:
        click.echo(f"{click.style(item.id, fg='yellow')}  {item.kind}  {item.path}")
    click.echo("Next: memvault review show|approve|reject|dismiss ID" if items else "Nothing to review.")


@command.command("show")
@click.argument("refs", metavar="[ID]...", nargs=-1)
@vault_option
@json_option
def show(refs: tuple[str, ...], as_json: bool) -> None:
    """Show what approving would change. With no ID, for every item."""
    workspace = open_workspace()
    items = review.find(workspace, refs) if refs else review.queue(workspace)
    differences = {item.id: review.difference(workspace, item) for item in items}
    if as_json:
        print_json({"items": [vars(item) | {"difference": differences[item.id]} for item in items]})
        return
    for item in items:
        click.secho(f"{item.id}  {item.kind}", bold=True)
        for line in differences[item.id].split("\n"):
            click.secho(line, fg={"+": "green", "-": "red"}.get(line[:1]))


def _add_verdict(verdict: review.Verdict, description: str, done: str) -> None:
    @command.command(verdict, help=description)
    @click.argument("refs", metavar="ID...", nargs=-1)
    @click.option("--all", "everything", is_flag=True, help="Every item in review.")
    @vault_option
    @json_option
    def settle(refs: tuple[str, ...], everything: bool, as_json: bool) -> None:
        if bool(refs) == everything:
            raise click.UsageError("Give either ids or --all.")
        workspace = open_workspace()
        items = review.queue(workspace) if everything else review.find(workspace, refs)
        review.settle(workspace, items, verdict)
        print_json({"settled": [item.id for item in items]}) if as_json else click.echo(
            f"{done} {count(len(items), 'item')}."
        )


for _verdict, _wording in _VERDICTS.items():
    _add_verdict(_verdict, *_wording)
