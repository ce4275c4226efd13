"""Finds secrets in text and replaces them. Every built-in rule takes time linear in the text."""

from memvault.redact.redactor import Redactor

__all__ = ["Redactor"]
