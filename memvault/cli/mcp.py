from typing import Any

import click

from memvault.cli.options import chosen_vault, listening_options, vault_option
from memvault.httpserver.access import Access


@click.command("mcp")
@click.option(
    "--tools", type=click.Choice(["claude-memory"]), help="Offer that program's tools in place of memvault's."
)
@click.option("--http", "over_http", is_flag=True, help="Serve over streamable HTTP, by default on port 8766.")
@listening_options
@vault_option
def command(tools: str | None, over_http: bool, port: int | None, **options: Any) -> None:
    """Give an agent memvault's tools over MCP, the Model Context Protocol.

    A wired agent starts this by itself, and talks to it on stdin and stdout.

    \b
    Example, for a client that `memvault install` doesn't know:
      {"command": "memvault", "args": ["mcp"]}
    """
    from memvault.mcp.lean_server import HTTP_PATH, HTTP_PORT
    from memvault.mcp.vault_handle import VaultHandle
    from memvault.system.machine import share_one_heap

    # A host waits for the handshake, so only what is asked for is imported.
    if tools:
        from memvault.mcp.claude_memory.server import build
    else:
        from memvault.mcp.server import build
    if over_http:
        from memvault.httpserver.listen import Listener

    sources = [click.get_current_context().get_parameter_source(name) for name in ("port", *options)]
    if not over_http and click.core.ParameterSource.COMMANDLINE in sources:
        raise click.UsageError("The options for listening need --http.")
    listener = Listener(Access(**options), HTTP_PORT if port is None else port) if over_http else None
    share_one_heap()
    vault = VaultHandle(chosen_vault())
    vault.wake_worker(to_pull=True)  # where hooks don't run, this is the only chance for a sweep
    server = build(vault)
    if listener:
        click.echo(f"memvault's MCP tools are at {listener.url}{HTTP_PATH} (Ctrl-C stops it)")
        listener.serve(server.http_application())
    else:
        server.run()
