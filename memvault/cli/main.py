"""Finds the command to run, and is the one place where errors become messages and exit codes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from memvault import __version__
from memvault.cli.commands import COMMANDS, GROUPS, load
from memvault.cli.options import vault_option
from memvault.errors import UsageError, explain

# What people type who know other tools, and the command that does that job here.
_OTHER_WORDS = {
    **dict.fromkeys(("find", "grep", "query", "recall"), "search"),
    **dict.fromkeys(("cat", "read", "view", "get"), "show"),
    **dict.fromkeys(("ls", "sessions", "log"), "list"),
    **dict.fromkeys(("add", "save"), "remember"),
    **dict.fromkeys(("rm", "remove", "delete"), "forget"),
    **dict.fromkeys(("push", "pull"), "sync"),
    **dict.fromkeys(("web", "serve", "open"), "ui"),
    "setup": "install",
    "version": "--version",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load(cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            raise click.UsageError(f"there is no command {args[0]!r}.{_suggestion(args[0])}", ctx)
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the commands by group, and then the options."""
        width = max(map(len, COMMANDS))
        for heading, lines in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, line in lines.items()])
        click.Command.format_options(self, ctx, formatter)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        with _errors_as_messages(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="replace")
        with _errors_as_messages(ctx):
            return super().invoke(ctx)


def _suggestion(typed: str) -> str:
    from difflib import get_close_matches

    word = typed.lower()
    meant = [_OTHER_WORDS[word]] if word in _OTHER_WORDS else get_close_matches(word, COMMANDS, n=2, cutoff=0.7)
    return f" Did you mean {' or '.join(f'`memvault {name}`' for name in meant)}?" if meant else ""


@contextmanager
def _errors_as_messages(ctx: click.Context) -> Iterator[None]:
    try:
        yield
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
        from memvault.redact import Redactor  # its patterns would slow `--help`

        click.echo(f"memvault: {Redactor().redact(explain(error))}", err=True)
        ctx.exit(2 if isinstance(error, UsageError) else 1)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND] [ARGS]...",
    epilog="`memvault COMMAND --help` explains a command, with an example.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="memvault %(version)s")
@vault_option
@click.pass_context
def cli(context: click.Context) -> None:
    """Memory for coding agents.

    memvault records your agents' sessions as markdown notes in a vault, which is a git repository that you own. With no
    command, it shows how things stand and what to do next.
    """
    if not context.invoked_subcommand:
        from memvault.cli.welcome import welcome

        welcome()
