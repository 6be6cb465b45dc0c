"""Whether an English statement itself reports a change to what another says.

It must be the other's sentence with words of change in it, and at most one value exchanged. Any
further word could be a condition, a hedge or another subject, so none has to be understood.
"""

import re

from core.text_caches import cached_briefly
from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.verbs import find_verb
from knowledge.facts.comparison.words import Sort, Word, sentences_of, words_of

_REASON = re.compile(r",? (?:because|due to)\b.*")
_REPLACING = re.compile(
    r"""(?ix) ^(?:correction|update|actually)[:,] | \binstead(?:\ of\ [^,]+)? | \(was\ [^)]+\)
    | \b(?:up|down)\ from\ [^,]+ | \bfrom(?:\ \S+){1,3}?(?=\ to\ )"""
)
_NOW = re.compile(
    r"""(?ix) \b(?:from\ now\ on | (?<!for\ )(?<!right\ )now | these\ days | going\ forward
    | as\ of\ today)\b"""
)
_ENDED = re.compile(r"(?i)\b(?:no longer|not\b(?=.* any ?more\b)|stopped(?= \w+ing\b))")
_WHEN = re.compile(r"(?i)\b(?:any ?more|yesterday|last (?:week|month)|this morning)\b")
_GRAMMAR = v.ARTICLE | {"is", "are", "was", "were", "been", "has", "have", "do", "does"}
_GRAMMAR |= {"to", "of", "'s", "we", "our", "for", "back", "up", "down", ".", ",", "!", ":"}
_IMPLIED = v.LIGHT_VERBS | v.keys("live cost")
"""Verbs that "is now" or "moved to" can stand for."""
# With other verbs, as in "now blocks port 23", the new value may well join the old.
_OF_ONE_VALUE = _IMPLIED | v.keys("report work start end expire")
_LONGEST_VALUE = 4


def reports_a_change(older: str, newer: str) -> bool:
    if not _has_words_of_change(newer):
        return False
    match sentences_of(older), sentences_of(newer):
        case [old], [new]:
            return _reports_a_change(words_of(old), _REASON.sub("", new))
    return False


@cached_briefly(1024)
def _has_words_of_change(text: str) -> bool:
    """Few statements have any, and this is much quicker than to read both."""
    for sentence in sentences_of(text)[:1]:
        words = re.findall(r"[^\W\d_]+", sentence.lower())
        if any(v.key_of(word) in v.CHANGES and v.is_past_form(word) for word in words):
            return True
        return any(pattern.search(sentence) for pattern in (_ENDED, _NOW, _REPLACING))
    return False


def _reports_a_change(old: list[Word], text: str) -> bool:
    start = find_verb(old)
    if not start or not any(word.is_content for word in old[:start]) or _is_an_event(old[start]):
        return False
    text, is_ended = _ENDED.subn("", text)
    text, is_now = _NOW.subn("", text)
    text, is_replaced = _REPLACING.subn("", text)
    new = words_of(_WHEN.sub("", text))

    old_keys, new_keys = ({word.key for word in words} for words in (old, new))
    added = [word for word in new if word.key not in old_keys and word.text not in _GRAMMAR]
    changing = [word for word in added if word.key in v.CHANGES and v.is_past_form(word.text)]
    added = [word for word in added if word not in changing]
    lost = [word for word in old if word.is_content and word.key not in new_keys]
    was_denied, is_denied = (any(w.text in v.NEGATION for w in words) for words in (old, new))
    if not lost and not added:
        return not is_denied and bool((is_now and not is_ended) if was_denied else is_ended)
    if was_denied or is_denied or is_ended or any(word in lost for word in old[:start]):
        return False

    verb = _main_verb(old[start:])
    has_one_value = not verb.is_content or verb.key in _OF_ONE_VALUE
    if changing and "to" not in new_keys:
        return False
    if verb.key in _IMPLIED:
        lost = [word for word in lost if word is not verb]
    if verb in lost or not (_is_one_value(lost, old) and _is_one_value(added, new)):
        return False
    # PostgreSQL is no news of Postgres.
    is_respelt = added[0].text.isalpha() and added[0].text.startswith(lost[0].text)
    if is_respelt or _dimensions(lost) != _dimensions(added):
        return False
    has_a_unit = not _dimensions(lost) <= {"count", "year"}
    return bool(is_replaced or changing or (is_now and (has_one_value or has_a_unit)))


def _is_an_event(verb: Word) -> bool:
    """What happened stays true."""
    return verb.text in ("was", "were", "had", "did") or v.is_past_form(verb.text)


def _main_verb(predicate: list[Word]) -> Word:
    """The "owned" of "is owned by", and the "is" of "is red"."""
    first, *rest = predicate
    is_passive = not first.is_content and len(rest) > 1 and v.is_past_form(rest[0].text)
    return rest[0] if is_passive else first


def _is_one_value(value: list[Word], sentence: list[Word]) -> bool:
    if not 0 < len(value) <= _LONGEST_VALUE or not all(word.is_content for word in value):
        return False
    span = sentence[sentence.index(value[0]) : sentence.index(value[-1]) + 1]
    is_a_time = all(word.sort is Sort.TIME for word in value)
    return len(span) == len(value) or (is_a_time and all(w.text != "and" for w in span))


def _dimensions(value: list[Word]) -> set[str]:
    return {"time" if w.measure.is_time else w.measure.dimension for w in value if w.measure}
