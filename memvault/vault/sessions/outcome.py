"""Says in a sentence or two how a session ended, in words taken from its last real reply and its commits."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from memvault.model import Turn
from memvault.patterns import lazy
from memvault.text import one_line, word_set
from memvault.vault.sessions import commits_made, messages, plain
from memvault.vault.sessions.messages import Reply

STILL_TO_DO = (
    r"(?:next steps?|remaining(?: \w+)?|still (?:open|to do)|left (?:open|to do)|open (?:items|questions)"
    r"|follow-ups?|to-?dos?|not (?:yet )?done|what['’]s (?:left|next))"
)

_LENGTH = 240
_ENOUGH = 110  # characters; another sentence is added only to fewer
_TURNS = 12  # how far back a real reply is looked for
_FEWEST_WORDS = 3
_REPLY_SIZE = 4000
_LATER = lazy(rf"(?i){STILL_TO_DO}:?$")
_OPENER = lazy(
    r"(?i)(?:(?:all )?done|perfect|great|excellent|good|nice|ok(?:ay)?|got it|understood|sure|alright|right|yes|yep"
    r"|sounds good|all (?:good|set)|you['’]re (?:absolutely )?right|good (?:catch|question|point|call))"
    r"(?:, (?-i:[A-Z])\w+(?=[.!]))?(?:[.!,:]+\s*| [-—–] |$)"
)
# What the agent is about to do, and what it offers to do.
_AHEAD = lazy(
    r"(?i)(?:(?:now|next|first|then),? )?(?:let me|let['’]s|i['’]ll|i will|i need to|i['’]m going to|waiting for)\b"
    r"|(?:do you )?want me|would you like|should i|shall i|feel free|if you(?:['’]d)? (?:want|like|need)"
    r"|ready (?:for|to|when)|say the word|spawning"
)
_EMPTY = lazy(
    r"(?i)(?:here(?:['’]s| is| are)|below is)\b[^—]{0,70}[:.]$|(?:now i|i now) (?:have|understand|see|can see)\b"
    r"|i have (?:all|enough|everything|a (?:clear|complete|full|good))\b|you['’]re welcome|no problem|glad |happy to"
    r"|no response (?:requested|needed)|(?:quick )?(?:summary|recap)\b[^:]{0,40}:$|anything else"
    r"|good luck|see you|any ?time\b|api error|you['’]ve hit your|prompt is too long"
    r"|.*\b(?:no action needed|already handled|pre-commit hooks?\b.{0,60}\bpassed)"
    r"|(?:\w+ ){0,5}(?:notification|background (?:task|agent))\b"
)
# A sentence of only these words says that work was put away, but not what it was.
_CHORES = word_set(
    """a all already and as at been branch changes clean commit commits committed created date done everything has i is
    it its ive main master now on origin pushed remote successfully switched the to tree up working"""
)
_REFERENCE = lazy(r"\b[0-9a-f]{7,40}\b|(?<!\S)[\w.-]+/[\w./-]+")
_PULL_REQUEST = lazy(r"https?://\S+?/(?:pull|merge_requests)/(\d+)(?:[/#?]\S*\w)?")


def outcome_of(turns: Sequence[Turn], commits: Sequence[str]) -> str:
    """Return the outcome of turns that are still escaped, or "" if there is nothing to say."""
    said = _last_words(turns)
    subjects = [subject.text for subject in commits_made.subjects(commits[::-1])]
    more = f" (+{len(commits) - 1} more)" if len(commits) > 1 else ""
    if not subjects or (subjects[0].lower() in said.lower() and not more):
        return said
    return f"{_ended(said)} Committed: {_ended(subjects[0] + more)}".lstrip()


def _last_words(turns: Sequence[Turn]) -> str:
    """Return the gist of the last real reply."""
    in_passing = ""
    for turn in reversed(turns[-_TURNS:]):
        for reply in reversed(messages.replies(turn)[-8:]):
            if len(plain.words(gist := gist_of(reply))) < _FEWEST_WORDS:
                continue
            # Words before a tool call mostly announce it, and count only if they are a report of some length.
            if reply.is_final or reply.is_plan or (len(reply.text) > 400 and not reply.text.endswith(":")):
                return gist
            in_passing = in_passing or gist
    return in_passing


def gist_of(reply: Reply) -> str:
    """Return a reply's first sentences that say something."""
    lines = list(islice(plain.lines(reply.text[:_REPLY_SIZE]), 30))
    if reply.is_plan and lines:
        return _ended(one_line(f"Planned: {lines[0].text.removeprefix('Plan: ')}", _LENGTH))
    gist = ""
    for sentence in islice(_statements(lines), 3):
        if len(gist) >= _ENOUGH or (len(gist) > 60 and len(gist) + len(sentence) >= _LENGTH):
            break
        gist = f"{_ended(gist)} {sentence}".lstrip()
    return one_line(_PULL_REQUEST.sub(r"#\1" if "PR" in gist else r"PR #\1", gist), _LENGTH)


def _statements(lines: list[plain.Line]) -> Iterator[str]:
    """Yield the sentences that report something. One that leads into a list comes with its first items."""
    taken = 0
    for index, line in enumerate(lines):
        if index and _LATER.match(line.text):
            return
        if line.style == "heading" or index < taken:
            continue
        for sentence in plain.sentences(line.text):
            while opener := _OPENER.match(sentence):
                sentence = plain.capitalized(sentence[opener.end() :])
            if _says_nothing(sentence):
                continue
            if sentence.endswith(":"):
                items = [item.text for item in takewhile(lambda each: each.style == "item", lines[index + 1 :])]
                taken = index + 1 + len(items)
                heads = "; ".join(plain.sentences(item)[0].partition(" — ")[0].rstrip(".:") for item in items)
                sentence = f"{sentence} {heads}." if heads else f"{sentence[:-1]}."
            yield sentence


def _says_nothing(sentence: str) -> bool:
    is_chore = set(plain.words(_REFERENCE.sub("", sentence))) <= _CHORES
    return is_chore or sentence.endswith(("?", "？")) or bool(_AHEAD.match(sentence) or _EMPTY.match(sentence))


def _ended(text: str) -> str:
    return text if not text or text.endswith((".", "!", "?", "…", "。", "！")) else f"{text}."
