"""The command line: a file per command, each of which parses, calls `core` and prints."""
