"""A text without what tools wrap it in: line numbers, a diff's signs, quote marks and JSON's escapes.

Rules that read several lines need the lines as they were written.
"""

from bisect import bisect_right

from memvault.patterns import lazy
from memvault.redact.values import Secret

_WRAPPING = lazy(
    r"(?m)^(?:> ?|\+ ?| {0,9}\d{1,6}[→\t]|[\w./-]{1,80}\.\w{1,9}[:-]\d{1,6}[:-]){1,3}|\r(?=\n)"
    r'|\\{1,2}(?P<escaped>[nt"])|(?P<edge>"(?<=": ")(?=[^"\n]{0,300}?\\n)|"(?=\}))'  # the edges of a JSON string
)
_SIGN = lazy(r"\n(?:[>+]| {0,9}\d{1,6}[→\t]|[\w./-]{1,80}+:\d)")
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', None: ""}


def is_wrapped(text: str) -> bool:
    return "\\n" in text or '\\"' in text or "\r" in text or _SIGN.search("\n" + text) is not None


class Unwrapped:
    def __init__(self, original: str, offset: int) -> None:
        """Unwrap `original`, which starts at `offset` in the whole text."""
        pieces, position, length = [], 0, 0
        # From each of these positions in `text`, the original is ahead by that shift.
        self._positions, self._shifts = [0], [offset]
        for match in _WRAPPING.finditer(original):
            plain = "\n" if match["edge"] else _ESCAPES[match["escaped"]]
            pieces.append(original[position : match.start()] + plain)
            position, length = match.end(), length + len(pieces[-1])
            self._positions.append(length)
            self._shifts.append(offset + position - length)
        self.text = "".join(pieces) + original[position:]

    def in_original(self, secret: Secret) -> Secret:
        """Return a secret that was found in `text`, with its place in the original."""
        return Secret(self._original(secret.start), self._original(secret.end - 1) + 1, secret.kind)

    def _original(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._positions, position) - 1]
