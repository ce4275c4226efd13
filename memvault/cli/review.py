import click

from memvault.cli.options import json_option, open_workspace, text_from, vault_option, yes_option
from memvault.cli.output import confirm, print_difference, print_json, progress_bar, warn
from memvault.core.memory import meaning
from memvault.core.review import queue
from memvault.core.review.undo import undo
from memvault.core.sync.conflict_sides import sides
from memvault.core.sync.conflicts import Copy, Verdict
from memvault.core.workspace import Workspace
from memvault.index.indexes import after
from memvault.text import count
from memvault.vault.notes.authorship import Author

_COMPARING_SECONDS = 10
_VERDICTS: dict[Verdict, tuple[str, str]] = {
    "approve": (
        "Accept what an item suggests.\n\n"
        "This accepts a proposal, replacement or conflict copy, merges duplicates, and renews a stale note.",
        "Approved",
    ),
    "reject": (
        "Turn down what an item suggests.\n\n"
        "This drops a proposal, conflict copy or stale note, and keeps a note that was taken for replaced.",
        "Rejected",
    ),
    "dismiss": ("Keep everything as it is, and stop asking. A proposal is dropped.", "Dismissed"),
}
_kind_option = click.option("--kind", type=click.Choice(queue.KINDS), help="Only items of this kind.")


def _compared(infer: bool = True) -> Workspace:
    """Open the vault with the flags that the worker would find. A verdict doesn't: it is on what has been shown."""
    workspace = open_workspace()
    with progress_bar("Comparing new memories") as progress:
        compared = meaning.compare(workspace, after(_COMPARING_SECONDS), infer, progress=progress)
    if compared.is_unfinished:
        warn(
            "Some memories are not compared yet, so this list may change. "
            "That goes on in the background as you work, or now with `memvault index`."
        )
    return workspace


@click.group("review", invoke_without_command=True)
@_kind_option
@vault_option
@json_option
@click.pass_context
def command(context: click.Context, kind: str | None, as_json: bool) -> None:
    """List what waits for your decision: proposals, duplicates, replacements, stale notes, conflicts.

    \b
    Example:
      memvault review show 3f2a9c
      memvault review approve 3f2a9c
    """
    if context.invoked_subcommand:
        return
    items = [item for item in queue.queue(_compared()) if kind in (None, item.kind)]
    if as_json:
        print_json({"items": items})
        return
    for item in items:
        click.echo(f"{click.style(item.id, fg='yellow')}  {item.kind}  {item.description}")
    click.echo("Next: memvault review show|approve|reject|dismiss ID" if items else "Nothing to review.")


@command.command("show")
@click.argument("refs", metavar="[ID]...", nargs=-1)
@vault_option
@json_option
def show(refs: tuple[str, ...], as_json: bool) -> None:
    """Show the notes concerned, or how a conflict copy differs.

    With no ID, this shows every item.
    """
    workspace = _compared(infer=not refs)  # an item that was just listed is shown at once
    items = queue.find(workspace, refs) if refs else queue.queue(workspace)
    differences = {item.id: queue.details(workspace, item) for item in items}
    if as_json:
        print_json({"items": [vars(item) | {"difference": differences[item.id]} for item in items]})
        return
    for item in items:
        click.secho(f"{item.id}  {item.kind}", bold=True)
        if item.original:
            ours, theirs = sides(workspace, Copy(item.id, item.path, item.original))
            click.echo(f"The note (-) is {ours}. The copy (+) is {theirs}.")
        print_difference(differences[item.id])


@command.command("undo")
@vault_option
@json_option
def undo_command(as_json: bool) -> None:
    """Take back the last verdict that was given on this machine.

    Run it again for the one before.
    """
    paths = undo(open_workspace())
    if as_json:
        print_json({"restored": paths})
    else:
        click.echo(f"Undone: {count(len(paths), 'file')} put back. Other machines follow when they sync.")


def _add_verdict(verdict: Verdict, description: str, done: str) -> click.Command:
    @command.command(verdict, help=description)
    @click.argument("refs", metavar="ID...", nargs=-1)
    @click.option("--all", "everything", is_flag=True, help="Every item in review.")
    @_kind_option
    @yes_option
    @vault_option
    @json_option
    @click.pass_context
    def settle(
        context: click.Context,
        refs: tuple[str, ...],
        everything: bool,
        kind: str | None,
        yes: bool,
        as_json: bool,
        keep: str = "",
        text: str = "",
    ) -> None:
        kind = kind or (context.parent.params["kind"] if context.parent else None)
        if bool(refs) == everything:
            raise click.UsageError("Give either ids or --all.")
        workspace = open_workspace()
        items = queue.queue(workspace) if everything else queue.find(workspace, refs)
        items = [item for item in items if kind in (None, item.kind)]
        stale = sum(item.kind == "stale" for item in items)
        if everything and verdict == "reject" and stale and not yes:
            confirm(f"This forgets {count(stale, 'stale note')} on every machine. Go on?")
        merging = queue.Merging(keep, text_from(text), Author.CALLER) if keep or text else None
        for notice in queue.settle(workspace, items, verdict, merging).notices:
            warn(notice)
        if as_json:
            print_json({"settled": [item.id for item in items]})
        else:
            click.echo(f"{done} {count(len(items), 'item')}.")

    return settle


_settlers = {verdict: _add_verdict(verdict, *wording) for verdict, wording in _VERDICTS.items()}
_settlers["approve"].params += [
    click.Option(["--keep"], default="", metavar="ID", help="Of two duplicates, keep this note as it is worded."),
    click.Option(["--text"], default="", help="Merge two duplicates into this text, or - for stdin."),
]
