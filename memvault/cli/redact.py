import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.removal.redact import find_secrets, remove_secrets
from memvault.text import count


@click.command("redact")
@click.option("--apply", is_flag=True, help="Mask them, and commit.")
@vault_option
@json_option
def command(apply: bool, as_json: bool) -> None:
    """Find secrets in the notes that you already have.

    Secrets are masked when a session is recorded. Run this after you have pasted one into a note yourself, or have
    added to the setting `redact_patterns`.

    \b
    Example:
      memvault redact --apply
    """
    workspace = open_workspace()
    findings = remove_secrets(workspace) if apply else find_secrets(workspace)
    if as_json:
        print_json({"applied": apply, "findings": findings})
    else:
        for finding in findings:
            click.echo(f"{finding.path}:{finding.line or 'name'}: {finding.kind}")
        hint = " `memvault redact --apply` removes them." if findings and not apply else ""
        click.echo(f"{'Removed' if apply else 'Found'} {count(len(findings), 'secret')}.{hint}")
    if any(finding.in_history for finding in findings):
        warn("Some are in git history too. Rotate them, and remove them from there with `memvault purge`.")
