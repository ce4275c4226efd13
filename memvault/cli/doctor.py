from collections import Counter

import click

from memvault.cli.options import chosen_vault, json_option, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.doctor.findings import Finding
from memvault.core.doctor.run import Repairs, examine, repair
from memvault.text import count

_COLOURS = {"PASS": "green", "WARN": "yellow", "FAIL": "red"}
_NAME_WIDTH = 14


@click.command("doctor")
@click.option("--fix", is_flag=True, help="First fix whatever is safe to fix.")
@vault_option
@json_option
def command(fix: bool, as_json: bool) -> None:
    """Check that everything works, and say how to fix what doesn't.

    It checks the vault, search and each agent's settings, and calls memvault just as your agents do. Each line starts
    with PASS, WARN or FAIL. If any check fails, the exit code is 1.

    \b
    Example:
      memvault doctor --fix
    """
    repairs = repair(chosen_vault()) if fix else Repairs()
    for error in repairs.errors:
        warn(f"memvault: could not fix {error}")
    if not as_json:
        for fixed in repairs.fixed:
            click.echo(f"Fixed {fixed.check}: {fixed.message}")
    findings = []
    for found in examine(chosen_vault()):
        findings.append(found)
        if not as_json:
            click.echo(_line(found))
    tally = Counter(found.status for found in findings)
    if as_json:
        checks = [_as_json(found) for found in findings]
        mended = [_as_json(found) for found in repairs.fixed]
        print_json({"ok": not tally["FAIL"], "checks": checks, "fixed": mended})
    else:
        fixable = 0 if fix else sum(found.fix is not None for found in findings)
        offer = f" `memvault doctor --fix` can mend {fixable}." if fixable else ""
        click.echo(f"{tally['PASS']} passed, {count(tally['WARN'], 'warning')}, {tally['FAIL']} failed.{offer}")
    click.get_current_context().exit(1 if tally["FAIL"] else 0)


def _line(found: Finding) -> str:
    line = f"{click.style(found.status, fg=_COLOURS[found.status])}  {found.check:{_NAME_WIDTH}}  {found.message}"
    return f"{line.removesuffix('.')}. {found.remedy}" if found.remedy else line


def _as_json(found: Finding) -> dict[str, object]:
    about = {"check": found.check, "status": found.status, "message": found.message}
    return about | {"remedy": found.remedy or None, "fixable": found.fix is not None}
