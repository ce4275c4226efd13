"""Takes purged text out of a file's content and name. Given the same history, every machine gets the same bytes."""

import re
from collections.abc import Iterator, Sequence

from memvault.files import Editable
from memvault.redact.fingerprints import Fingerprint, Letters
from memvault.vault import layout
from memvault.vault.notes import frontmatter

MARKER = "[REDACTED:purged]"

# Where memvault itself cuts text short: a title, a session's file name, and either side of clipped output.
_SHORTEST_CUT = 10  # a shorter stub tells little, and other words begin with it too
_CUT_AFTER = re.compile(r"[^\w\s]{0,3}…|-[0-9a-f]{8}(?:-\d+)?(?:\.md|\||\]\]|$)|\W{0,3}\n> \[… ")
_CUT_BEFORE = re.compile(r"left out …\]\n> \W{0,3}$")
# A session's title and outcome quote pieces of its text, which need not start or end where the purged text does.
_DESCRIPTION = re.compile(r"^(?:title|outcome): (.*(?:\n +.*)*)", re.MULTILINE)
_WORD = re.compile(r"[^\W_]+")
_SHORTEST_QUOTE = 3  # words


class Scrubber:
    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        self._fingerprints = fingerprints
        self._learned: dict[Fingerprint, str] = {}
        self._renamed: dict[str, str] = {}
        self._given: set[str] = set()

    def learn(self, data: bytes) -> None:
        """Look for whole copies of the purged text, so that copies that were cut short can be found too.

        Call it with all data before scrubbing any.
        """
        unknown = [fingerprint for fingerprint in self._fingerprints if fingerprint not in self._learned]
        if unknown:
            letters = Letters(Editable(data).text)
            for fingerprint in unknown:
                for start, end in fingerprint.find(letters):
                    self._learned[fingerprint] = Letters(letters.text[start:end]).plain
                    break

    def content(self, path: str, data: bytes) -> bytes:
        if layout.is_bookkeeping(path):
            return data
        file = Editable(data)
        text = self.text(file.text, frontmatter.head_length(file.text) if layout.is_note(path) else 0)
        return data if text == file.text else file.encode(text)

    def path(self, path: str) -> str:
        """Return a path without the purged text. No two paths are renamed to the same one."""
        if path not in self._renamed:
            names = [self.text(name, len(name)) for name in path.split("/")]
            renamed = path if layout.is_bookkeeping(path) else "/".join(names)
            if renamed != path and path.lower().endswith(".md") and not renamed.lower().endswith(".md"):
                renamed += ".md"
            if renamed != path:
                while renamed in self._given:
                    renamed = layout.next_name(renamed)
                self._given.add(renamed)
            self._renamed[path] = renamed
        return self._renamed[path]

    def text(self, text: str, head: int = 0) -> str:
        """Return the text with each purged passage replaced by a marker.

        In links and in the first `head` characters the marker is a plain word, which is valid in YAML and in file
        names.
        """
        letters = Letters(text)
        for fingerprint in self._fingerprints:
            pieces, position, shift = [], 0, 0
            whole = list(fingerprint.find(letters))
            quoted = _quoted(text, head, whole)
            for start, end in sorted([*whole, *self._cut_short(fingerprint, letters), *quoted]):
                if end > position:
                    line = text[max(text.rfind("\n", 0, start), start - 300, 0) : start]
                    is_name = start < head or line.rfind("[[") > line.rfind("]]")
                    if start < position:  # overlaps the passage that was just replaced
                        stand_in = ""
                    elif is_name:
                        stand_in = f"purged-{fingerprint.salt[:4]}"
                    else:
                        stand_in = MARKER
                    pieces += [text[position:start], stand_in]
                    if start < head:
                        shift += len(stand_in) - (end - max(start, position))
                    position = end
            if pieces:
                text, head = "".join(pieces) + text[position:], head + shift
                letters = Letters(text)
        return text

    def _cut_short(self, fingerprint: Fingerprint, letters: Letters) -> Iterator[tuple[int, int]]:
        """Yield the spans where memvault kept only the start or the end of the purged text."""
        known, plain, text = self._learned.get(fingerprint), letters.plain, letters.text
        if not known:
            return
        for match in re.finditer(re.escape(known[:_SHORTEST_CUT]), plain):
            length = _SHORTEST_CUT
            while plain.startswith(known[:length], match.start()) and length < len(known):
                start, end = letters.span(match.start(), length)
                if _CUT_AFTER.match(text, end):
                    yield start, end
                length += 1
        for match in re.finditer(re.escape(known[-_SHORTEST_CUT:]), plain):
            length = _SHORTEST_CUT
            while plain.endswith(known[-length:], 0, match.end()) and length < len(known):
                start, end = letters.span(match.end() - length, length)
                if _CUT_BEFORE.search(text[max(start - 20, 0) : start]):
                    yield start, end
                length += 1


def _quoted(text: str, head: int, purged: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yield the spans where a session's title or outcome repeats words of the purged text in its own body."""
    passage = next((text[start:end] for start, end in purged if start >= head), "")
    if not passage or "\nkind: session" not in text[:head]:
        return
    known = f" {' '.join(_WORD.findall(passage.lower()))} "
    for value in _DESCRIPTION.finditer(text, 0, head):
        words = list(_WORD.finditer(text, *value.span(1)))
        for index in range(len(words) - _SHORTEST_QUOTE + 1):
            run = words[index : index + _SHORTEST_QUOTE]
            if f" {' '.join(word[0].lower() for word in run)} " in known:
                yield run[0].start(), run[-1].end()
