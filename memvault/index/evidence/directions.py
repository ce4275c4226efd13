"""Finds the clauses in which the user says how to work, as opposed to what to do now.

A clause is only a candidate. It becomes a standing instruction when other sessions repeat it.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from memvault.index.evidence.typed import sentences
from memvault.text import word_set

# A rule is worded as one. A routine asks for a step of any task, such as tests. A task asks for something
# else, and a mention is any other short clause. Those two only add to the count of what other clauses state.
Force = Literal["rule", "routine", "task", "mention"]

_LONGEST = 200
_MOST_CLAUSES = 4
_FILLER = re.compile(
    r"(?i)(?:(?:and|but|also|then|so|oh|ok(?:ay)?|yes|yeah|yep|y|nice|great|good|cool|thanks|btw|again|ugh|hey|now"
    r"|wait(?! for)|please|pls|plz|just|first|finally|actually|well|as (?:usual|always|before|i said)|(?:like )?i said"
    r"|let['’]?s|(?:can|could|would|will) (?:you|u|we)|i (?:want|need|would like|told|asked) (?:you|u)(?: to)?"
    r"|do ?n['’]?o?t forget to"
    r"|you (?:need|have) to|no(?=[,.!])|reminder|remember(?= *[,:]))\b[\s,.:!-]*)*"
)
_BREAK = re.compile(
    r"(?i)\s*(?:[;,:]|(?<!\()\))\s+|\s+[-—–+&]\s+|\s+\(|(?<!\()\)$|[，；]"
    r"|\s+(?=(?:and|but|then|also|so|because|since|as per|make sure)\s)"
)
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")
# These go on with the clause before them.
_CONTINUES = re.compile(
    r"(?i)(?:and |but )?(?:not\b|instead|rather than|(?:never|don['’]?t) \S+$|no \S+(?: \S+)?$|only$|always$|ever$)"
)
_CONDITION = re.compile(r"(?i)(?:and |but |also )?(?:before|after|when|whenever|once|if|for|in|on|every|each)\b")
_ONE_OCCASION = re.compile(
    r"(?i)\b(?:for now|right now|for the moment|th(?:is|at) (?:time|once|one)|just once|today|tonight|yet|temporar\w+"
    r"|(?:for|in|on) this (?!project|repo|codebase|machine|team|app\b|company)\w+|as an exception"
    r"|feel free|you (?:can|may)(?! ?not|['’]t)|(?:it['’]?s|is|that['’]?s) (?:ok(?:ay)?|fine|alright) to|allowed to"
    r"|go ahead(?: and)? (?:skip|force|push|merge|delete))\b"
)
_LASTING = re.compile(
    r"(?i)(?:^|, |\b(?:we|you|i|please|should|must|and|to|sure) )(?:always|never)\b(?! ?mind)|^in (?:the )?future"
    r"|\b(?:(?:always|ever)$|from now on|going forward|in (?:the )?future$|every time|each time|whenever|by default"
    r"|(?:we|do ?n['’]?o?t)\b.*\banymore|we no longer"
    r"|immer|niemals|nie|siempre|nunca|toujours|jamais|sempre|всегда|никогда)\b|总是|永远|始终|必ず"
)
_STARTS_A_RULE = re.compile(
    r"(?i)(?:do ?n['’]?o?t|no|not|stop(?! (?:the|it|that|this|all|my|and|here|now)\b)|quit|avoid"
    r"|only|use|prefer|follow|keep|stick|leave|make sure|be sure|ensure"
    r"|remember|skip|switch(?:ed)? (?:back )?to|be (?:more |less )?\w+$|(?:ask|check with) (?:me|before|first)|wait for"
    r"|(?:we|i)(?: only| all)? (?:use|prefer|do ?n['’]?o?t (?:use|want|do)|hate|are on|switched|moved)"
    r"|we['’]re on|we do"
    r"|(?:this|the|our) (?:project|repo|team|codebase) uses|(?:answer|reply|respond|write|speak) \w* ?in|put .* in"
    r"|(?:i will|i['’]ll|let me) (?:do|handle|commit|push|merge|deploy|release|run)"
    r"|(?:explain|show|tell|give|reproduce) .*\b(?:before|first)|start with an?"
    r"|usa|utilise|utiliza|benutze?|verwende|nutze|keine?|bitte (?:keine?|nicht)|não|pas de|не|используй)\b"
)
_MARKS_A_RULE = re.compile(
    r"(?i)(?:,| but| and) (?:not?|don['’]?t) (?!change|luck|difference|effect|idea|sure)\w"
    r"|\w(?<! is)(?<! are)(?<! was)(?<!'s)(?<! does)(?<! did) not (?:(?:on|in|with|via) (?:the )?)?\w+\W*$"
    r"|^(?:\S+ ){1,2}(?:instead of|rather than)\b"
    r"|^(?:\S+ ){1,4}only(?:,|\W*$)|\b(?:yourself|myself|must(?:n['’]?t)?|you should|should (?:use|follow)|"
    r"(?:has|have|needs?) to be|(?:go(?:es)?|belongs?) (?:in|into|under))\b|不要|别用|使用|请用"
    r"|\b(?:in|en|auf|em) (?:english|englisch|ingl[eéê]s|anglais|deutsch|español|français|português)\b|用[中英]文"
)
_TIMING = re.compile(r"(?i)\b(?:first\b|(?:before|after|without|until|every|each|when)\b(?!\W*$))")
_STAGE = re.compile(r"(?i)\b(?:commit|push|finish|done|edit|chang|start|ask|pr\b|merg|deploy)")
_REPORT = re.compile(
    r"(?i)(?:it|its|this(?! \w+ uses)|that|there|these|those|they|why|what|how|where|which|who|did|does|is|are|was"
    r"|i (?:see|get|got|think|am|was|have|had|don['’]?t (?:see|know|think|understand|get))|i['’]m|still|looks?|seems?"
    r"|not (?:sure|working|quite|really|what|that|yet|bad)|no (?:idea|worries|problem|luck|change|thanks)"
    r"|you (?:broke|did|are|were|have|forgot|missed|keep)|don['’]?t worry|keep (?:going|in mind)|stop\W*$)\b"
)
# These answer one proposal of the agent's, or let it off a check. They hold for good only if they say so.
_WAIVER = re.compile(
    r"(?i)(?:leave|skip|keep|use) (?:it|that|this|them|both)(?: as(?: it)? is| alone| be)?\W*$|do ?n['’]?o?t bother\W*$"
    r"|(?:skip|no need (?:to|for))(?: run(?:ning)?)?(?: the| all)? (?:\w+ )?"
    r"(?:tests?|ci|lint\w*|checks?|hooks?|review)\b"
)
_REASON = re.compile(r"(?i)(?:so (?:that|we|i|it)|because|since)\b")
_EXCEPTION = re.compile(r"(?i)\b(?:unless|until)\b")
_QUESTION = re.compile(r"(?i)(?:\w+,? )?(?:can|could|would|will) (?:you|u)\b")
VERBS = word_set(
    """add bump commit create do document format lint make open perform put rebase run squash test update write work get
    start pull checkout branch sign name log include mention"""
)
# What working on any software involves, whatever it is about.
PROCESS = word_set(
    """test tests unit units e2e e2es lint linter formatter format typecheck typechecker types docs documentation
    changelog readme version plan branch branches worktree review reviews docstring docstrings comments coverage tdd ci
    migration migrations message messages screenshot screenshots rebase squash draft commits todo todos description
    master main"""
)
_TASKS = word_set(
    """fix implement look check investigate debug find read continue proceed merge push remove delete try address
    resolve review refactor rename change move help go see figure revert undo explain show tell give list ask come
    stop"""
)
_OF_ONE_TASK = re.compile(r"https?://|#\d|(?<!\S)(?=\S*/)\S{30}|\[Image|\d\.\d+\.\d")
_POINTS = re.compile(r"(?i)\b(?:this|that|these|those) \w")
_PLACE = re.compile(r"(?i)\b(?:inside|through|instead of|rather than)\b")
_MANNER = re.compile(r"(?i)\w+ (?:it|this|that|them)(?: all)? (?:in|on|with|using|via) ")


def directions(prompt: str) -> Iterator[tuple[str, Force]]:
    """Yield each clause of a prompt that may say how to work, in the user's own words, with its force."""
    for sentence in _with_afterthoughts(sentences(prompt)):
        is_question = sentence.rstrip("!. ").endswith(("?", "？")) and not _QUESTION.match(sentence)
        if is_question or "[REDACTED" in sentence:
            continue
        force: Force | None = None
        clauses = list(_clauses(sentence))
        for clause, is_for_now in clauses:
            text = _unfilled(clause).rstrip(" .,;:?。")
            force = None if is_for_now or _REASON.match(clause) else _force(text, clause, force)
            if force == "rule" and len(clauses) > _MOST_CLAUSES and not is_lasting(text):
                force = "routine"  # such a sentence more often tells a story, as in the steps to a bug
            if force == "rule" and text.endswith((" to", " with", " the")) and not _EXCEPTION.search(text):
                force = "mention"  # its end was a quotation or a paste, so it can't stand alone
            if force and 3 < len(text) <= _LONGEST:
                yield text, force


def is_lasting(clause: str) -> bool:
    """Return True if a clause says that it holds for good."""
    return bool(_LASTING.search(clause))


def _with_afterthoughts(typed: Iterable[str]) -> list[str]:
    """Return the sentences, with one such as "Just this once." joined to the one before it."""
    joined: list[str] = []
    for sentence in typed:
        if joined and _is_only_an_occasion(sentence):
            joined[-1] = f"{joined[-1].rstrip('.!')}, {sentence}"
        else:
            joined.append(sentence)
    return joined


def _is_only_an_occasion(piece: str) -> bool:
    return bool(
        _ONE_OCCASION.fullmatch(re.sub(r"(?i)^(?:but )?(?:(?:just|only) (?!once))?|(?: only)?\W{0,3}$", "", piece))
    )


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
        goes_on = is_open or _CONTINUES.match(piece) or (not gap and _is_only_an_occasion(piece))
        if spans and (goes_on or _is_listed(sentence[slice(*spans[-1])], piece)):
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
    if not words or _REPORT.match(text) or (_WAIVER.match(text) and not is_lasting(text)):
        return None
    verb = "make" if words[:2] == ["give", "me"] else words[0]
    if _OF_ONE_TASK.search(text):
        return "task"
    if _LASTING.search(text) or _STARTS_A_RULE.match(text) or (verb not in _TASKS and _MARKS_A_RULE.search(text)):
        return "rule"
    if _CONDITION.match(text) and "," in text:
        main = _unfilled(text.partition(",")[2].strip())
        force = _force(main, main, None)
        return "rule" if force == "routine" else force
    if verb in _TASKS:
        return "routine" if _MANNER.match(text) and PROCESS.intersection(words[2:]) else "task"
    if verb in VERBS and _POINTS.search(text):
        return "task"
    if verb in VERBS and _PLACE.search(text):
        return "rule"
    if verb in VERBS and (timing := _TIMING.search(text)):
        is_of_any_task = PROCESS.intersection(words) or _STAGE.search(text, timing.end())
        return "rule" if is_of_any_task else "task"
    if verb in VERBS:
        is_go_ahead = verb in ("commit", "open")
        return "routine" if PROCESS.intersection(words[1:]) and not is_go_ahead else "task"
    is_object = clause.lower().startswith("and ") and before == "rule"  # as in "use a branch and small commits"
    if is_object and len(words) <= 6:
        return before
    is_request = ("should" in words[:3] and PROCESS.intersection(words[:2])) or re.search(
        r"(?i)\b(?:please|pls)\W*$", clause
    )
    if (is_request or words[-1] == "first") and PROCESS.intersection(words):
        return "routine"
    return "mention" if len(words) <= 8 else None
