"""The MCP server. Importing the SDK takes over a second, so only `memvault mcp` imports this."""
