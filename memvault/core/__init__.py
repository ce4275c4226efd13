"""The features, one package each. A feature is a function that takes a Workspace, returns data and never prints."""
