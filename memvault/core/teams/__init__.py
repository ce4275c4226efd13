"""Places outside the vault: teams that notes are shared with, and folders that are searched too."""
