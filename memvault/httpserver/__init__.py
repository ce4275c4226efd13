"""What the viewer and the MCP server share when they speak HTTP."""
