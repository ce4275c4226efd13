"""Finds the clauses in which the user says how to work, as opposed to what to do now.

A clause is only a candidate. It becomes a standing instruction when other sessions repeat it.
"""

import re
from collections.abc import Iterator
from typing import Literal

from memvault.index.evidence.steps import word_set
from memvault.index.evidence.typed import sentences

# A rule is worded as one. A routine asks for a step of any task, such as tests. A mention is neither, and only adds to
# the count of an instruction that other clauses state.
Force = Literal["rule", "routine", "mention"]

_LONGEST = 200
_MOST_CLAUSES = 4
_FILLER = re.compile(
    r"(?i)(?:(?:and|but|also|then|so|oh|ok(?:ay)?|yes|yeah|yep|y|nice|great|good|cool|thanks|btw|again|ugh|hey|now"
    r"|wait(?! for)|please|pls|plz|just|first|finally|actually|well|as (?:usual|always|before|i said)|(?:like )?i said"
    r"|let['’]?s|(?:can|could|would|will) (?:you|u|we)|i (?:want|need|would like|told|asked) (?:you|u)(?: to)?"
    r"|you (?:need|have) to|no(?=[,.!])|reminder|remember(?= *[,:]))\b[\s,.:!-]*)*"
)
_BREAK = re.compile(
    r"(?i)\s*[;(),:]\s+|\s+[-—–+&]\s+|\s+\(|\)$|\s+(?=(?:and|but|then|also|so|because|since|as per|make sure)\s)|[，；]"
)
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")
# These go on with the clause before them.
_CONTINUES = re.compile(r"(?i)(?:and |but )?(?:not|instead|rather than|never \S+$|no \S+$|only$|always$|ever$)")
_CONDITION = re.compile(r"(?i)(?:and |but |also )?(?:before|after|when|whenever|once|if|for|in|on|every|each)\b")
_ONE_OCCASION = re.compile(
    r"(?i)\b(?:for now|right now|for the moment|th(?:is|at) (?:time|once|one)|just once|today|tonight|yet|temporar\w+"
    r"|(?:for|in|on) this (?:\w+ )?(?:pr|task|commit|change|fix|run|session|case|file|branch|round)|as an exception"
    r"|feel free|you (?:can|may)(?! ?not|['’]t)|(?:it['’]?s|is|that['’]?s) (?:ok(?:ay)?|fine|alright) to|allowed to"
    r"|go ahead(?: and)? (?:skip|force|push|merge|delete)|no need to)\b"
)
_LASTING = re.compile(
    r"(?i)^(?:\S+ ){0,3}(?<!not )(?:always|never)\b(?! ?mind)"
    r"|\b(?:(?:always|ever)$|from now on|going forward|in (?:the )?future|every time|each time|whenever|by default"
    r"|(?:we|do ?n['’]?o?t)\b.*\banymore|we no longer"
    r"|immer|niemals|nie|siempre|nunca|toujours|jamais|sempre|всегда|никогда)\b|总是|永远|始终|必ず"
)
_STARTS_A_RULE = re.compile(
    r"(?i)(?:do ?n['’]?o?t|no|not|stop|quit|avoid|only|use|prefer|follow|keep|stick|leave|make sure|be sure|ensure"
    r"|remember|switch(?:ed)? (?:back )?to|be (?:more |less )?\w+$|(?:ask|check with) (?:me|before|first)|wait for"
    r"|(?:we|i)(?: only| all)? (?:use|prefer|do ?n['’]?o?t (?:use|want|do)|hate|are on|switched|moved)|we['’]re on"
    r"|(?:this|the|our) (?:project|repo|team|codebase) uses|(?:answer|reply|respond|write|speak) \w* ?in|put .* in"
    r"|(?:i will|i['’]ll|let me) (?:do|handle|commit|push|merge|deploy|release|run)"
    r"|(?:explain|show|tell|give) .*\b(?:before|first)"
    r"|usa|utilise|utiliza|benutze?|verwende|nutze|keine?|bitte (?:keine?|nicht)|não|pas de|не|используй)\b"
)
_MARKS_A_RULE = re.compile(
    r"(?i), not? \w|\w(?<! is)(?<! are)(?<! was)(?<!'s)(?<! does)(?<! did) not (?:(?:on|in|with|via) (?:the )?)?\w+\W*$"
    r"|^(?:\S+ ){1,2}(?:instead of|rather than)\b"
    r"|\bonly(?:,|\W*$)|\b(?:yourself|myself|must(?:n['’]?t)?|you should|should (?:use|follow)|"
    r"(?:has|have|needs?) to be|(?:go(?:es)?|belongs?) (?:in|into|under))\b|不要|别用|使用|请用"
)
_TIMING = re.compile(r"(?i)\b(?:before|after|without|first|until|every|each|when)\b")
_STAGE = re.compile(r"(?i)\b(?:commit|push|finish|done|edit|chang|start|ask|pr\b|merg|deploy)")
_REPORT = re.compile(
    r"(?i)(?:it|its|this(?! \w+ uses)|that|there|these|those|they|why|what|how|where|which|who|did|does|is|are|was"
    r"|i (?:see|get|got|think|am|was|have|had|don['’]?t (?:see|know|think|understand|get))|i['’]m|still|looks?|seems?"
    r"|not (?:sure|working|quite|really|what|that|yet|bad)|no (?:idea|worries|problem|luck|change|thanks)"
    r"|you (?:broke|did|are|were|have|forgot|missed|keep)|don['’]?t worry|keep (?:going|in mind)|stop\W*$)\b"
)
_REASON = re.compile(r"(?i)(?:so (?:that|we|i|it)|because|since)\b")
_QUESTION = re.compile(r"(?i)(?:\w+,? )?(?:can|could|would|will) (?:you|u)\b")
VERBS = word_set(
    """add bump commit create do document format lint make open perform put rebase run squash test update write work get
    start pull checkout branch sign name log include mention"""
)
# What working on any software involves, whatever it is about.
PROCESS = word_set(
    """test tests unit units e2e e2es lint linter formatter format typecheck typechecker types docs documentation
    changelog readme version plan branch branches worktree review reviews docstring docstrings comments coverage tdd ci
    migration migrations message messages screenshot screenshots rebase squash draft master main"""
)
_TASKS = word_set(
    """fix implement look check investigate debug find read continue proceed merge push remove delete try address
    resolve review refactor rename change move help go see figure revert undo explain show tell give list ask come"""
)
_OF_ONE_TASK = re.compile(r"https?://|#\d|(?<!\S)(?=\S*/)\S{30}|\[Image|\d\.\d+\.\d")
_POINTS = re.compile(r"(?i)\b(?:this|that|these|those) \w")
_PLACE = re.compile(r"(?i)\b(?:inside|through|instead of|rather than)\b")
_MANNER = re.compile(r"(?i)\w+ (?:it|this|that|them)(?: all)? (?:in|on|with|using|via) ")


def directions(prompt: str) -> Iterator[tuple[str, Force]]:
    """Yield each clause of a prompt that may say how to work, in the user's own words, with its force."""
    for sentence in sentences(prompt):
        is_question = sentence.rstrip("!. ").endswith(("?", "？")) and not _QUESTION.match(sentence)
        if is_question or sentence.endswith(":") or "[REDACTED" in sentence:
            continue
        force: Force | None = None
        clauses = list(_clauses(sentence))
        for clause, is_for_now in clauses:
            text = _unfilled(clause).rstrip(" .,;?。")
            force = None if is_for_now or _REASON.match(clause) else _force(text, clause, force)
            if force == "rule" and len(clauses) > _MOST_CLAUSES and not is_lasting(text):
                force = "routine"  # such a sentence more often tells a story, as in the steps to a bug
            if force and 4 < len(text) <= _LONGEST:
                yield text, force


def is_lasting(clause: str) -> bool:
    """Return True if a clause says that it holds for good."""
    return bool(_LASTING.search(clause))


def _unfilled(clause: str) -> str:
    lead = _FILLER.match(clause)
    return re.sub(r"(?i)[ ,]+(?:please|pls|plz|thanks|thx|btw)\W*$", "", clause[lead.end() if lead else 0 :])


def _clauses(sentence: str) -> Iterator[tuple[str, bool]]:
    """Yield a sentence's clauses, each with whether it is meant for one occasion."""
    spans: list[list[int]] = []
    start, is_open = 0, False
    outside_quotes = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), sentence)
    for gap in [*_BREAK.finditer(outside_quotes), None]:
        end = gap.start() if gap else len(sentence)
        piece = sentence[start:end]
        if spans and (is_open or _CONTINUES.match(piece) or _is_listed(sentence[slice(*spans[-1])], piece)):
            spans[-1][1], is_open = end, False
        elif _unfilled(piece):
            spans.append([start, end])
            is_open = bool(_CONDITION.match(piece) or _LASTING.fullmatch(piece)) and "," in (gap[0] if gap else "")
        start = gap.end() if gap else end
    is_for_now = False
    for start, end in spans:
        occasion = _ONE_OCCASION.search(sentence, start, end)
        yield sentence[start:end], (is_for_now or bool(occasion)) and not is_lasting(sentence[start:end])
        # "For now, …" and "you can …" reach to the sentence's end.
        is_for_now = is_for_now or bool(occasion and not _unfilled(sentence[start : occasion.start()]))


def _is_listed(before: str, piece: str) -> bool:
    """Return True for the end of a list, as in "run lint and tests before you commit"."""
    words = piece.lower().split()
    is_noun = len(words) > 1 and words[0] == "and" and words[1] not in _TASKS and words[1] not in VERBS - PROCESS
    return is_noun and len(before.split()) < 6 and (len(words) == 2 or bool(_TIMING.match(words[2])))


def _force(text: str, clause: str, before: Force | None) -> Force | None:
    """Return the force of a clause, or None if it gives no direction. `before` is that of the clause before it."""
    words = re.findall(r"[\w'’]+", text.lower())
    if not words or _REPORT.match(text):
        return None
    verb = words[0]
    if _OF_ONE_TASK.search(text):
        return "mention"
    if _LASTING.search(text) or _STARTS_A_RULE.match(text) or (verb not in _TASKS and _MARKS_A_RULE.search(text)):
        return "rule"
    if _CONDITION.match(text) and "," in text:
        main = _unfilled(text.partition(",")[2].strip())
        force = _force(main, main, None)
        return "rule" if force == "routine" else force
    if verb in _TASKS:
        return "routine" if _MANNER.match(text) and PROCESS.intersection(words[2:]) else "mention"
    if verb in VERBS and _POINTS.search(text):
        return "mention"
    if verb in VERBS and _PLACE.search(text):
        return "rule"
    if verb in VERBS and (timing := _TIMING.search(text)):
        is_of_any_task = PROCESS.intersection(words) or _STAGE.search(text, timing.end())
        return "rule" if is_of_any_task else "mention"
    if verb in VERBS:
        is_go_ahead = verb in ("commit", "open")
        return "routine" if PROCESS.intersection(words[1:]) and not is_go_ahead else "mention"
    is_object = clause.lower().startswith("and ") and before == "rule"  # as in "use a branch and small commits"
    if is_object and len(words) <= 6:
        return before
    is_request = "should" in words or re.search(r"(?i)\b(?:please|pls)\W*$", clause)
    if is_request and PROCESS.intersection(words):
        return "routine"
    return "mention" if len(words) <= 8 else None
