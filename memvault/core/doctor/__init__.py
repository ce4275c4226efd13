"""Checks that memvault works on this machine, and says how to mend what does not."""
