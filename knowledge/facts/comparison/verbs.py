"""Where an English sentence's subject ends."""

from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.words import Sort, Word

_ASIDE = frozenset({",", "(", "—", "–", "-", "because", "which", "who", "so", "since", "but"})
_BEFORE_NOUNS = v.ARTICLE | v.POSSESSIVE | v.PREPOSITION


def find_verb(words: list[Word]) -> int | None:
    """Where the predicate starts."""
    candidates: list[int] = []
    for place, word in enumerate(words):
        is_sure = word.text in v.NEVER_NOUN and any(w.text.endswith("s") for w in words[:place])
        is_sure = is_sure and words[place - 1].text not in _BEFORE_NOUNS and word.text != "cost"
        if is_sure or (word.text in v.AUXILIARY and not word.is_content):
            return (
                candidates[0] if candidates and _is_parted(words[candidates[0] : place]) else place
            )
        if word.text in ("because", "which", "who", "so") and candidates:
            break
        if _may_be_verb(words, place):
            candidates.append(place)
    known = [place for place in candidates if words[place].key in v.VERBS]
    # Of "the build runs nightly" and "the logs rotate daily", the later word is the verb.
    final = [
        place
        for place in known
        if place + 1 not in known
        or (words[place + 1].text.endswith("ed") and _modifies(words, place + 1))
    ]
    return next(iter(final or candidates), None)


def _modifies(words: list[Word], place: int) -> bool:
    return any(word.sort is Sort.PLAIN for word in words[place + 1 : place + 2])


def _is_parted(words: list[Word]) -> bool:
    """Whether a verb's own object comes before the next auxiliary, which is then another's."""
    if words[0].key not in v.VERBS or len(words) < 2:
        return False
    is_joined = any(w.text in _ASIDE or w.text in ("and", "if", "when", "that") for w in words)
    return is_joined or words[1].text in v.ARTICLE


def _may_be_verb(words: list[Word], place: int) -> bool:
    word = words[place]
    if word.sort is not Sort.PLAIN:
        return False
    is_past = v.is_past_form(word.text)
    following = words[place + 1] if place + 1 < len(words) else None
    if place == 0:
        return is_past and (word.key in v.VERBS or bool(following and not following.is_content))
    previous = words[place - 1]
    if previous.text in _BEFORE_NOUNS or word.text.endswith("ing"):
        return False
    if following and following.text == "of":
        return False
    if previous.text in ("i", "we", "they"):
        return True
    is_inflected = is_past or (word.text.endswith("s") and not word.text.endswith("ss"))
    if word.key in v.VERBS:
        is_plural = previous.text.endswith("s") or previous.text in ("now", "longer", "never")
        return is_inflected or is_plural or word.text in ("cut", "quit", "set")
    has_plural_subject = words[0].text.endswith("s") and (place == 1 or previous.sort is Sort.NAME)
    is_followed = following is not None and following.sort is not Sort.PLAIN
    return (is_inflected or has_plural_subject) and is_followed
