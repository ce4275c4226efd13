"""Memory for coding agents. Only the names in `__all__` are public; every submodule is internal."""

__version__ = "0.2.0"

__all__ = [
    "Content",
    "Context",
    "Hit",
    "MemvaultError",
    "NotFound",
    "Note",
    "Results",
    "Synced",
    "Turn",
    "UsageError",
    "Vault",
    "__version__",
    "open_vault",
]

# Every hook imports this package, so it imports nothing until a name is used: not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from memvault.api import Content, Context, Hit, Note, Results, Synced, Turn, Vault, open_vault
    from memvault.errors import MemvaultError, NotFound, UsageError
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'memvault' has no attribute {name!r}")
        from memvault import api, errors

        return getattr(errors, name, None) or getattr(api, name)

    def __dir__():
        return sorted({*globals(), *__all__})
