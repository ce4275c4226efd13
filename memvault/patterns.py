"""Compiles regular expressions on first use, so that a hook spends no time on those that it doesn't need."""

import re

TYPE_CHECKING = False  # importing `typing` would slow the failure hook
if TYPE_CHECKING:
    from typing import Any


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> "Any":
        value = self.__dict__[name] = getattr(re.compile(*self._source), name)
        return value


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that compiles itself when first used. Call its methods: the functions of `re` reject it."""
    return _Lazy(pattern, flags)  # type: ignore[return-value]
