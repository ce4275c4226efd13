"""The vault: its files, their formats, and the git repository that holds them."""
