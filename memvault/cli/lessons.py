import click

from memvault.cli.options import json_option, open_workspace, scope, scope_option, vault_option, warn_if_unknown
from memvault.cli.output import print_json, print_saved, warn
from memvault.core.lessons import decisions
from memvault.core.lessons.learn import fresh_lessons
from memvault.core.lessons.lesson import Lesson
from memvault.core.lessons.wording import HEADINGS, quoted, rules_block
from memvault.policy import Use
from memvault.text import count

_SHOWN_EVIDENCE = 3


@click.group("lessons", invoke_without_command=True)
@scope_option
@click.option("--rules", is_flag=True, help="Print the lessons as a block for AGENTS.md.")
@click.option("--dismissed", is_flag=True, help="List the dismissed lessons instead.")
@vault_option
@json_option
@click.pass_context
def command(context: click.Context, project: str, rules: bool, dismissed: bool, as_json: bool) -> None:
    """Show what keeps coming up in a project's sessions.

    A lesson is a command that works, a pitfall, or something that you have asked for more than once. New sessions are
    told the lessons. Each is listed with the sessions that it comes from.

    \b
    Example:
      memvault lessons --rules >> AGENTS.md
    """
    if context.invoked_subcommand:
        return
    if rules and (as_json or dismissed):
        raise click.UsageError("--rules goes with neither --json nor --dismissed.")
    # AGENTS.md is for the whole team, so private sessions add nothing to it.
    workspace = open_workspace()
    found = fresh_lessons(workspace, scope(project), Use.SHARE if rules else Use.INJECT)
    shown = [lesson for lesson in found if lesson.is_dismissed == dismissed]
    if as_json:
        print_json({"lessons": [lesson.as_json() for lesson in shown]})
    elif rules and (block := rules_block(shown)):
        click.echo(f"\n{block}")  # the file that it is appended to may lack its last line break
    elif rules:
        warn("There is no lesson for AGENTS.md yet.")
    elif shown:
        _print(shown)
        if hidden := 0 if dismissed else len(found) - len(shown):
            click.echo(f"{count(hidden, 'more lesson')} dismissed; --dismissed lists them.")
    else:
        click.echo("No dismissed lessons." if dismissed else "No lessons yet. A lesson needs several sessions.")
        warn_if_unknown(workspace, scope(project))


@command.command("dismiss")
@click.argument("ref", metavar="ID")
@click.option("--undo", is_flag=True, help="Tell it again.")
@scope_option
@vault_option
@json_option
def dismiss(ref: str, undo: bool, project: str, as_json: bool) -> None:
    """Stop telling agents a lesson, on all machines."""
    lesson = decisions.dismiss(open_workspace(), ref, scope(project), undo)
    if as_json:
        print_json(lesson.as_json())
    else:
        click.echo(f"{'Restored' if undo else 'Dismissed'} {lesson.id}: {quoted(lesson)}")


@command.command("keep")
@click.argument("ref", metavar="ID")
@scope_option
@vault_option
@json_option
def keep(ref: str, project: str, as_json: bool) -> None:
    """Save a lesson as a memory, which you can edit and pin."""
    print_saved(decisions.keep(open_workspace(), ref, scope(project)), as_json)


def _print(lessons: list[Lesson]) -> None:
    for kind, heading in HEADINGS.items():
        if of_kind := [lesson for lesson in lessons if lesson.kind == kind]:
            click.secho(heading, bold=True)
        for lesson in of_kind:
            places = [f"{each.shown_in} turn {each.turn}" for each in lesson.evidence[:_SHOWN_EVIDENCE]]
            only = f", only on {' and '.join(lesson.machines)}" if lesson.machines else ""
            more = ", …" * (lesson.sessions > len(places))
            click.echo(f"  {lesson.id}  {quoted(lesson)}")
            click.secho(f"{'':16}{lesson.tally}{only}: {', '.join(places)}{more}", dim=True)
