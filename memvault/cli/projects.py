import click

from memvault import local_time
from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json
from memvault.core.notes import rename_project
from memvault.core.notes.rename_project import Project


@click.group("projects", invoke_without_command=True)
@vault_option
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List projects, the most recently active first.

    A project is named after its git remote, or else its folder. Renaming or merging projects moves no files.

    \b
    Example:
      memvault projects merge old-shop github.com/acme/shop
    """
    if context.invoked_subcommand:
        return
    projects = rename_project.list_projects(open_workspace())
    if as_json:
        print_json({"projects": [each.as_json() for each in projects]})
        return
    click.echo("LAST ACTIVE  SESSIONS  MEMORIES  PROJECT" if projects else "No projects yet. Run `memvault scan`.")
    for each in projects:
        day = local_time.day(each.last_active) if each.last_active else "-"
        click.echo(f"{day:11}  {each.sessions:8,}  {each.memories:8,}  {_named(each)}")


@command.command("rename")
@click.argument("old")
@click.argument("new")
@vault_option
@json_option
def rename(old: str, new: str, as_json: bool) -> None:
    """Give a project another name. The old one still works."""
    _report(rename_project.rename(open_workspace(), old, new), as_json)


@command.command("merge")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.argument("into")
@vault_option
@json_option
def merge(names: tuple[str, ...], into: str, as_json: bool) -> None:
    """Make projects part of the last one named."""
    _report(rename_project.merge(open_workspace(), names, into), as_json)


@command.command("split")
@click.argument("name")
@vault_option
@json_option
def split(name: str, as_json: bool) -> None:
    """Undo a merge: make this name a project of its own again."""
    _report(rename_project.split(open_workspace(), name), as_json)


def _named(project: Project) -> str:
    return project.name + (f" (also {', '.join(project.aliases)})" if project.aliases else "")


def _report(project: Project, as_json: bool) -> None:
    if as_json:
        print_json(project.as_json())
    else:
        click.echo(f"The project is now {_named(project)}.")
