import click

from memvault.cli.options import chosen_vault, vault_option


@click.command("mcp")
@click.option("--tools", type=click.Choice(["claude-memory"]), help="Offer that program's tools in place of our own.")
@vault_option
def command(tools: str | None) -> None:
    """Serve the vault to an agent over MCP, on stdin and stdout.

    \b
    Example, for a client that `memvault install` doesn't know:
      {"command": "memvault", "args": ["mcp"]}
    """
    from memvault.mcp import claude_memory
    from memvault.mcp.served import ServedVault
    from memvault.mcp.server import build

    vault = ServedVault(chosen_vault())
    vault.wake_worker(to_pull=True)  # where hooks don't run, this is the only chance for a sweep
    server = claude_memory.build(vault) if tools else build(vault)
    server.run()
