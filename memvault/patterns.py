"""Regular expressions that are compiled on first use: a hook has no time for those that it doesn't need."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = self.__dict__[name] = getattr(re.compile(*self._source), name)
        return value


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """It has a pattern's methods, but can't be passed to the functions of `re`."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))
