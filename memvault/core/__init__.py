"""One module per feature. Features are functions that take a Workspace, return data and never print."""
