"""claude-memory's tools, for `memvault mcp --tools claude-memory`. Start at `server`."""
