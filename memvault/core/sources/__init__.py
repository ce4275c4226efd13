"""Places outside the vault: folders that are searched too, and teams that notes are shared with."""
