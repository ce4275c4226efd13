"""The command line. Each command parses its arguments, calls `core` and prints the result."""
