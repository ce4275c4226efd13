"""The vault's git repository and its remotes."""
