"""Continues a captured session on this machine, in any host."""
