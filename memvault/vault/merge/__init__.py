"""Merges two versions of the vault, with the same result on either machine."""
