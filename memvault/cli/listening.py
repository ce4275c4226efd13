"""The options of the commands that listen on a port."""

from collections.abc import Callable
from typing import TypeVar

import click

from memvault.httpserver.access import LOOPBACK

F = TypeVar("F", bound=Callable[..., None])

_OPTIONS = (
    click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="The port, or 0 for any free one."),
    click.option(
        "--token",
        default="",
        envvar="MEMVAULT_TOKEN",
        metavar="TOKEN",
        help="Require this bearer token. Safer as MEMVAULT_TOKEN, which other users can't see.",
    ),
    click.option("--bind", "address", default=LOOPBACK, metavar="ADDRESS", help=f"Listen here, not on {LOOPBACK}."),
    click.option("--allow-host", "names", multiple=True, metavar="NAME", help="Answer to this name too. Repeatable."),
    click.option("--allow-remote", is_flag=True, help="Agree to be reached from other machines. Needs a token."),
)


def listening_options(command: F) -> F:
    """`port`, and the fields of `Access`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
