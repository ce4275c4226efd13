"""Applies the built-in rules and the user's patterns, and replaces the secrets that they find."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache

from memvault.patterns import lazy
from memvault.redact.values import Secret

_MARKER = lazy(r"\[REDACTED:[a-z-]+\]")
_EMAIL = r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}+@(?:[A-Za-z0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24}\b"
_MAX_PASSES = 4
_SHORT, _LONG = 200, 5000  # characters
_MOST_CLEAN = 5000


class Redactor:
    def __init__(
        self,
        patterns: Sequence[str] = (),
        allow: Sequence[str] = (),
        emails: bool = False,
        rules: Sequence[Callable[[str], Iterator[Secret]]] = (),
    ) -> None:
        self._rules = rules
        # Hashes of long texts in which no built-in rule finds anything. A note is stored, indexed and committed.
        self.checked: set[bytes] = set()
        self._own = [("custom", re.compile(pattern)) for pattern in patterns]
        if emails:
            self._own.append(("email", re.compile(_EMAIL)))
        self._allow = [re.compile(pattern) for pattern in allow]

    def find(self, text: str, is_typed: bool = True) -> list[Secret]:
        """Return the secrets in order, with overlaps joined. `is_typed` is False for text that no person wrote."""
        found: list[Secret] = []
        for secret in sorted(self._candidates(text, is_typed), key=lambda secret: (secret.start, -secret.end)):
            value = text[secret.start : secret.end]
            if secret.kind not in ("private", "purged") and any(allowed.fullmatch(value) for allowed in self._allow):
                continue
            if found and secret.start < found[-1].end:
                found[-1] = found[-1]._replace(end=max(found[-1].end, secret.end))
            else:
                found.append(secret)
        return found

    def redact(self, text: str, is_typed: bool = True) -> str:
        # A replacement can put a value next to a name, so go on until nothing is left to find.
        for _ in range(_MAX_PASSES):
            secrets = self.find(text, is_typed)
            if not secrets:
                break
            pieces, position = [], 0
            for secret in secrets:
                pieces += [text[position : secret.start], f"[REDACTED:{secret.kind}]"]
                position = secret.end
            text = "".join(pieces) + text[position:]
        return text

    def check_file(self, text: str, body: str) -> None:
        """Run the built-in rules on a long note. If they find nothing, add its text and its body to `checked`."""
        if len(body) >= _LONG and not self._built_in_secrets(text, is_typed=True):
            self.checked.add(_key(body))

    def _built_in_secrets(self, text: str, is_typed: bool) -> list[Secret]:
        if len(text) < _SHORT:
            return _in_short(text, is_typed)
        if len(text) < _LONG:
            return _built_in(text, is_typed)
        if (key := _key(text)) in self.checked:
            return []
        found = _built_in(text, is_typed)
        if is_typed and not found:
            if len(self.checked) > _MOST_CLEAN:
                self.checked.clear()
            self.checked.add(key)
        return found

    def _candidates(self, text: str, is_typed: bool) -> Iterator[Secret]:
        yield from self._built_in_secrets(text, is_typed)
        for rule in self._rules:
            yield from rule(text)
        if self._own:
            masked = _MARKER.sub(lambda marker: "\n" * len(marker[0]), text)
            for kind, pattern in self._own:
                for match in pattern.finditer(masked):
                    if match[0].strip():
                        yield Secret(*match.span(), kind)


def _built_in(text: str, is_typed: bool) -> list[Secret]:
    return _rules()(text, is_typed)


_in_short = lru_cache(maxsize=2000)(_built_in)  # names of tools, paths and the like come again and again


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()


@cache
def _rules() -> Callable[[str, bool], list[Secret]]:
    """Import the rules on first use. A search seldom needs them."""
    from memvault.redact import rules

    return rules.find
