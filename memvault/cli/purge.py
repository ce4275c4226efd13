import sys

import click

from memvault.cli.options import json_option, open_workspace, vault_option, yes_option
from memvault.cli.output import confirm, print_json, warn
from memvault.core.removal import purge
from memvault.core.search import reindex
from memvault.core.sync import apply_purge
from memvault.files import decode_strictly
from memvault.text import count

_SHOWN = 20


@click.command("purge")
@click.option("--resume", is_flag=True, help="Take no text; finish earlier purges, and clean the remote again.")
@yes_option
@vault_option
@json_option
def command(resume: bool, yes: bool, as_json: bool) -> None:
    """Erase a text, such as a leaked key, from the notes, the indexes and all git history.

    Give each text on its own line of stdin, so that it stays out of your shell's history. This rewrites the
    remote's history, and other machines follow when they sync.

    \b
    Example:
      memvault purge --yes < leaked.txt
    """
    workspace = open_workspace()
    texts = [] if resume else purge.texts_in(_read_text())
    plan = purge.preview(workspace, texts)
    files, commits = count(len(plan.files), "file"), count(plan.commits, "commit")
    warn(f"This changes {files} ({plan.renamed} renamed) and rewrites {commits}.")
    for path in plan.files[:_SHOWN]:
        warn(f"  {path}")
    warn(f"It then replaces the history at {plan.remote}." if plan.remote else "No remote is updated.")
    for name in plan.teams:
        warn(f"If you shared the text with the team source {name}, it replaces the history there too.")
    for name in [name for name in workspace.vaults().folders if name != workspace.name]:
        warn(f"The vault {name} is not purged. For that, run this again with --vault {name}.")
    for name in workspace.remote.others():
        warn(f"The git remote {name} is not purged, and keeps whatever you pushed to it.")
    for path in apply_purge.filtered_among(workspace, plan.files):
        warn(f"Earlier versions of {path} went through a git filter, such as Git LFS, and are not purged.")
    if not yes:
        confirm("Purge? This can't be undone.")
    purged = purge.purge(workspace, texts)
    reindex.index_keywords(workspace)
    advice = (
        "If it was a secret, rotate it now: a hosting service may keep copies of old commits, as may backups and the "
        "host's own transcripts. Each other machine drops its copy at its next sync."
    )
    if as_json:
        print_json(purged)
        warn(advice)
    else:
        click.echo(f"Purged from {count(len(purged.files), 'file')} and {count(purged.commits, 'commit')}.\n{advice}")


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to purge", hide_input=True, err=True))
    return decode_strictly(sys.stdin.buffer.read(), "standard input")
