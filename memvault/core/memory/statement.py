"""Reads a memory's sentence as words with roles. It knows a little English grammar, and no product or person."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from memvault.core.notes.text_similarity import terms
from memvault.index.keyword import analyzer
from memvault.index.keyword.english import FORMS, STOP_WORDS

# A `noun` is any other word of content, so also an adjective. `glue` says nothing of what a statement is about.
Role = Literal["number", "name", "verb", "noun", "glue"]

_TOKEN = re.compile(r"\d+(?:[.:,]\d+)*|%|(?:--?(?<!\w-)(?<!\w--)|[/#$~])?[^\W\d](?:[\w+#]|[./'’@](?=\w))*/?")
_CODE = re.compile(r"[-/#$~]|.*[_./@]")
_NAME = re.compile(r".+[A-Z]|.*[\d+#]")
_NUMBERS = {
    word: str(value)
    for value, word in [
        *enumerate(re.findall(r"\w+", "zero one two three four five six seven eight nine ten eleven twelve")),
        *zip(
            (15, 20, 30, 40, 50, 60, 90),
            re.findall(r"\w+", "fifteen twenty thirty forty fifty sixty ninety"),
            strict=True,
        ),
        (1, "once"),
        (2, "twice"),
    ]
}
_UNITS = {  # each in the smallest of its kind
    word: (size, kind)
    for kind, sizes in {
        "time": {
            "ms millisecond": 1,
            "s sec second": 1000,
            "m min minute": 60_000,
            "h hr hour hourly": 3_600_000,
            "d day daily": 86_400_000,
            "week weekly": 604_800_000,
            "month monthly": 2_592_000_000,
            "year yearly": 31_104_000_000,
        },
        "size": {"kb kib": 1, "mb mib": 2**10, "gb gib": 2**20, "tb tib": 2**30},
        "clock": {"am": 1, "pm": 100},
        "share": {"% percent": 1},
    }.items()
    for words, size in sizes.items()
    for word in words.split()
}
_CALENDAR = re.compile(
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|April|May|June|July|August|September"
    r"|October|November|December"
)
_ENDS = (
    r"stop(?:ped)?|quit|dropp(?:ed|ing)|removed|retired|abandoned|deleted|lifted|archived|decommissioned|deprecated"
    r"|cancell?ed|discontinued|ditched|gone(?! over)|sold|fixed|resolved|(?:gave|given) up|shut down"
    r"|(?:turned|moved) off"
    r"|(?:got|gotten) rid|(?:took|taken|ripped|pulled)(?: \S+){0,3} out|no longer|any ?more|any longer|used to"
)
_ENDED = re.compile(rf"(?i)(?<![\w-])(?:{_ENDS})\b(?<!is used to)(?<!are used to)(?! (?:after|every|when|by|with)\b)")
_DENIES = re.compile(
    r"(?i)(?<![\w-])(?:not|no|never|cannot|avoid|dont|disabled|banned|forbidden"
    r"|(?:is|are|be|kept) (?:off|out of))\b|n['’]t\b"
)
_CHANGE = (
    r"now|nowadays|instead(?! of)|these days|going forward|from here|as of|after all|in favou?r|switching"
    r"|(?:switch|mov|migrat|chang|upgrad|downgrad|bump|renam|rais|lower|increas|decreas|reduc|replac|swapp|port|convert"
    r"|revert|extend|shorten|relocat|scal|promot|postpon|reschedul|transferr|adopt|trad)ed|rewr(?:itten|ote)"
    r"|became|become|(?:took|taken|went|gone) over|(?:my|our|a) new|pushed back"
)
_CHANGES = re.compile(rf"(?i)\b(?:{_CHANGE})\b")
_ADDS = re.compile(r"(?i)\b(?:also|as well|too[.!]?$|in addition|additionally|another|alongside|added)(?!\w)")
_CUE = re.compile(rf"{_CHANGE}|{_ENDS}|never|cannot|avoid|disabled|enabled|off|longer|new|\w+n['’]t")
_WHEN = re.compile(
    r"(?i)\b(?:(?:last|this) (?:week|month|year|sprint)|these days|going forward|from (?:now|here) on)\b"
)
# Words that any statement may have, whatever it is about.
_LIGHT = terms(
    "use run go goes went gone get got keep kept live come handle manage done prefer like want need require must "
    "always please user project repo repository still currently today yesterday recently every via per only up "
    "out over because under onto within favour favor rather instead anything everything make made take took belong"
)
_LIGHT_VERBS = terms("use run go goes get keep live come handle manage prefer like want need require take belong")
_DERIVED = re.compile(r"(?:[gl]ers?|ments?|ences?)$")  # a `manager` has the stem of `manage`, and is content
_ORDERS = frozenset(
    re.findall(r"\w+", "add ask check commit explain format indent pin put send show squash store update wrap write")
)
_RATHER_THAN = re.compile(r"(?i)(?:, not|,? instead of|,? rather than) (?=[^,;]*$)")
_AUXILIARIES = re.compile(r"is|are|was|were|be|been|has|have|should|must|can|may|will|do|does|gets?|\w+n['’]t|i['’]m")
_BEFORE_A_VERB = re.compile(r"i|we|you|should|must|can|may|will|never|always|please|\w+n['’]t|(?:i|we)['’]ve")
ARTICLES = frozenset({"the", "a", "an", "my", "our", "its", "all", "each", "every"})


class Word(NamedTuple):
    text: str
    key: str  # the same for all forms of the word, and for equal amounts
    role: Role
    sort: str = ""  # of a value: `code`, `date`, a kind of measure, or `of` and what a number counts

    @property
    def is_value(self) -> bool:
        return self.role in ("number", "name")


@dataclass(frozen=True)
class Statement:
    text: str
    words: tuple[Word, ...]
    rejected: tuple[Word, ...]  # what follows `instead of`, which is not among the words
    verb_at: int  # the place of the main verb, before which stands the subject; 0 if there is none
    denies: bool
    ends: bool  # it says that something is over
    changes: bool
    adds: bool

    @cached_property
    def content(self) -> list[Word]:
        return [word for word in self.words if word.role != "glue"]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(word.key for word in self.content)

    @property
    def subject(self) -> list[Word]:
        return [word for word in self.words[: self.verb_at] if word.role != "glue"]

    def has(self, word: Word) -> bool:
        """Return True if the statement has the word, or a longer or shorter form, such as `docs` for `documents`."""
        if word.key in self.keys or word.role == "number":
            return word.key in self.keys
        return word.text.lower() in self._joined or any(
            _is_short_for(word, other) or _is_short_for(other, word) for other in self.content
        )

    @cached_property
    def _joined(self) -> set[str]:
        """Return each two neighbours as one word, since `front end` may be written `frontend`."""
        return {(one.text + other.text).lower() for one, other in pairwise(self.words)}


@lru_cache(maxsize=20_000)
def statement(text: str) -> Statement:
    affirmed, *rest = _RATHER_THAN.split(text, maxsplit=1)
    words = _words(_WHEN.sub("", affirmed))
    verbs: list[int] = []
    for at in range(len(words)):
        if _is_verb(words, at, bool(verbs)):
            verbs.append(at)
    for at in verbs:
        if words[at].role == "noun":
            words[at] = words[at]._replace(role="verb")
    rejected = tuple(word for part in rest for word in _words(f"not {part}") if word.role != "glue")
    cues = (bool(cue.search(affirmed)) for cue in (_DENIES, _ENDED, _CHANGES, _ADDS))
    return Statement(text, tuple(words), rejected, min(verbs, default=0), *cues)


def _words(text: str) -> list[Word]:
    return _with_amounts([_word(token, not at) for at, token in enumerate(_tokens(text))])


def _tokens(text: str) -> list[str]:
    found: list[str] = _TOKEN.findall(text)
    if text.isascii():
        return found
    # Scripts without spaces are read as pairs of characters.
    return [part for token in found for part in (sorted(terms(token)) if any(map(analyzer.is_cjk, token)) else [token])]


@lru_cache(maxsize=30_000)
def _word(token: str, is_first: bool) -> Word:
    lower, bare = token.lower(), analyzer.bare(token)
    if re.fullmatch(r"v?\d[\d.:,]*", lower) or lower in _NUMBERS:
        sort = "clock" if ":" in lower else "version" if "." in lower or lower[0] == "v" else ""
        return Word(token, _NUMBERS.get(lower) or lower.removeprefix("v").replace(",", ""), "number", sort)
    if _CODE.match(token):
        return Word(token, lower.rstrip("/"), "name", "code")
    stem = analyzer.stem(analyzer.fold(re.sub(r"(?<=[A-Z]{2})s$", "", bare)))
    if _CALENDAR.fullmatch(token):
        return Word(token, stem, "name", "date")
    if bare != "I" and (_NAME.match(bare) or (bare[0].isupper() and not is_first)):
        return Word(token, stem, "name")
    is_light = stem in _LIGHT and not _DERIVED.search(lower)
    if is_light or _CUE.fullmatch(lower) or bare.lower() in STOP_WORDS:
        return Word(token, lower, "glue")
    return Word(token, FORMS.get(stem, (stem,))[0], "noun")


def _with_amounts(words: list[Word]) -> list[Word]:
    """Join each number with its unit, so that `60 minutes` equals `one hour`."""
    joined: list[Word] = []
    for word in words:
        lower = word.text.lower()
        unit = _UNITS.get(lower) or _UNITS.get(lower.removesuffix("s"))
        last = joined[-1] if joined else None
        if last and last.role == "number" and unit and last.key.replace(".", "", 1).isdecimal():
            joined[-1] = Word(f"{last.text} {word.text}", f"{float(last.key) * unit[0]} {unit[1]}", "number", unit[1])
        elif unit and lower.endswith("ly") and word is words[-1]:
            joined.append(Word(word.text, f"{float(unit[0])} {unit[1]}", "number", unit[1]))
        else:
            if last and last.role == "number" and not last.sort and word.role == "noun":
                joined[-1] = last._replace(sort=f"of {word.key}")
            joined.append(word)
    return joined


def _is_verb(words: list[Word], at: int, has_verb: bool) -> bool:
    """Guess from its neighbours whether a word is a verb. `has_verb` says that an earlier word is one."""
    word, lower = words[at], words[at].text.lower()
    before = words[at - 1].text.lower() if at else ""
    after = words[at + 1] if at + 1 < len(words) else None
    if word.role == "glue":
        is_light = analyzer.stem(lower) in _LIGHT_VERBS or (lower.endswith("ed") and _CUE.fullmatch(lower))
        return bool(_AUXILIARIES.fullmatch(lower) or is_light)
    if word.role != "noun" or before in ARTICLES:
        return False
    is_past = lower.endswith("ed") or word.key != analyzer.stem(lower)
    if _BEFORE_A_VERB.fullmatch(before) or (is_past and (at or not after or after.role == "glue")):
        return True
    if not after or _AUXILIARIES.fullmatch(after.key):
        return False
    if not at:  # an order
        return after.key in ARTICLES or after.key in ("with", "me") or lower in _ORDERS
    has_subject = words[at - 1].role != "glue" or analyzer.stem(before) in _LIGHT - _LIGHT_VERBS
    if has_verb or not has_subject or analyzer.stem(after.key) in _LIGHT_VERBS:
        return False
    if not _has_final_s(lower):
        return _has_final_s(before)
    # In `tokens expire after`, the word with an s is the subject.
    is_verb_next = after.role == "noun" and not _has_final_s(after.text)
    return not (is_verb_next and any(each.role in ("glue", "number") for each in words[at + 2 : at + 3]))


def _has_final_s(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "'s", "’s"))


def _is_short_for(short: Word, long: Word) -> bool:
    is_plain = "name" not in (short.role, long.role)  # `docs` is not short for `Docker`
    return is_plain and len(short.key) >= 3 and long.key.startswith(short.key) and long.key.isalpha()
