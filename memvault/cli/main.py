"""Loads commands on demand, and is the one place where errors become messages and exit codes."""

import importlib
import os
import sys
from typing import Any

import click

from memvault import __version__
from memvault.cli.options import vault_option
from memvault.errors import UsageError, explain
from memvault.redact import Redactor

COMMANDS = (
    "install",
    "uninstall",
    "init",
    "scan",
    "watch",
    "autostart",
    "sync",
    "key",
    "index",
    "search",
    "list",
    "show",
    "recap",
    "resume",
    "status",
    "doctor",
    "stats",
    "graph",
    "blame",
    "projects",
    "sources",
    "vaults",
    "remember",
    "edit",
    "pin",
    "unpin",
    "merge",
    "history",
    "diff",
    "revert",
    "review",
    "prune",
    "handoff",
    "context",
    "lessons",
    "import",
    "export",
    "summarize",
    "synthesize",
    "forget",
    "purge",
    "redact",
    "exclude",
    "config",
    "demo",
    "ui",
    "mcp",
    "hook",
)
# A command is `command` in the module of its name. These few are `<name>_command` in a related command's module.
_SHARED_MODULES = {"unpin": "pin", "diff": "history", "revert": "history", "synthesize": "summarize"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"memvault.cli.{_SHARED_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, f"{cmd_name}_command" if cmd_name in _SHARED_MODULES else "command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            click.echo(f"memvault: {error.format_message()}\nSee `{(error.ctx or ctx).command_path} --help`.", err=True)
            ctx.exit(2)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("MEMVAULT_DEBUG"):
                raise
            click.echo(f"memvault: {Redactor().redact(explain(error))}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="memvault %(version)s")
@vault_option
def cli() -> None:
    """Memory for coding agents: sessions as markdown, in a git vault that you own."""
