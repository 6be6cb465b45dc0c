"""Takes out of a symptom the circumstances in which one run happened to meet it."""

import re
from collections.abc import Callable

from memory.indexing.wording import telling_terms
from skills.forge.reading import phrases

_OPENER = r"(?:for|of|on|in|from|at|by|since|while|during|after|although|last|this)"
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"|“[^”]*”')
_ADJUNCT = re.compile(rf"(?<! out) {_OPENER}(?: (?!(?:{_OPENER}|with|and|so|because)\b)[\w'’-]+)+")
_CAN_FOLLOW = re.compile(r"""[,.:;]?(?: (?!of |although |[`"“])|$)""")
_NEEDS_MORE = re.compile(r"\b(?:is|are|was|were|be|been|most|all|some|one|none|lack|up|depends?)$")
_FEWEST_WORDS = 4


def without_circumstances(symptom: str, is_shared: Callable[[str], bool]) -> str:
    """Of "The queue for webhooks is full since Tuesday", it leaves "The queue is full"."""
    symptom = re.sub(r"\b(?:our|my)\b", "the", symptom)
    # Of the same length, so that its places are the symptom's.
    masked = _QUOTED.sub(lambda span: "`" * len(span[0]), symptom)
    for phrase in reversed(list(_ADJUNCT.finditer(masked))):
        start, end = phrase.span()
        verb = phrases.FINITE.search(phrase[0])
        if verb and not re.match(" (?:since|while|after|although)", phrase[0]):
            end = start + verb.start() - 1
        elif not (phrases.TROUBLE.search(masked[:start]) or phrases.FINITE.search(masked[:start])):
            # It may hold the sentence's verb.
            continue
        words, rest = masked[start:end], symptom[:start] + symptom[end:]
        is_whole = _CAN_FOLLOW.match(symptom[end:]) and not _NEEDS_MORE.search(symptom[:start])
        terms = telling_terms(words.split(maxsplit=1)[-1])
        is_telling = phrases.TROUBLE.search(words) or any(map(is_shared, terms))
        if terms and is_whole and not is_telling and len(rest.split()) >= _FEWEST_WORDS:
            symptom = rest
    return symptom
