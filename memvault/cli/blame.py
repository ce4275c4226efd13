import click

from memvault import local_time
from memvault.cli.options import PATH, json_option, open_workspace, project_option, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.search.blame import LIMIT, Touch, blame
from memvault.text import one_line, short_name

_SHOWN = 5


@click.command("blame")
@click.argument("path", type=PATH)
@project_option
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    default=LIMIT,
    show_default=True,
    help="List at most this many sessions.",
)
@vault_option
@json_option
def command(path: str, project: str, limit: int, as_json: bool) -> None:
    """Show which sessions changed a file or folder, what they were asked, and the commits they made.

    \b
    Example:
      memvault blame src/cart.py
    """
    found = blame(open_workspace(), path, project, limit)
    if as_json:
        print_json({"path": found.path, "total": found.total, "sessions": [each.as_json() for each in found.touches]})
        return
    for touch in found.touches:
        _print(touch, found.path)
    if not found.touches:
        click.echo(f"No session is known to have changed {found.path}.")
    elif found.total > limit:
        warn(f"{found.total - limit:,} more; raise --limit to see them.")


def _print(touch: Touch, path: str) -> None:
    session = touch.session
    about = f"{local_time.day(session.created)}  {short_name(session.project)}"
    if session.is_subagent:
        about += "  subagent"
    click.echo(f"{click.style(session.id, fg='yellow')}  {click.style(about, dim=True)}  {session.title}")
    lines = [("summary", one_line(touch.summary, 300))] if touch.summary else []
    if touch.files not in ([], [path]):
        lines.append(("files", one_line(", ".join(touch.files), 300)))
    for label, rows in (
        ("turns", [(f"turn {change.turn}", change.why) for change in touch.changes]),
        ("commits", [("commit", commit) for commit in touch.commits]),
    ):
        lines += rows[:_SHOWN]
        if len(rows) > _SHOWN:
            lines.append(("", f"… {len(rows)} {label} in all; --json has them."))
    for label, text in lines:
        click.echo(f"  {click.style(f'{label:9}', dim=True)} {text}")
