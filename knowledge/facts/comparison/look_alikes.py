"""Whether two statements are one but for a value. It knows no language."""

import regex

from core.text_caches import cached_briefly
from memory.indexing.terms import UNSPACED, fold

_TOKEN = regex.compile(rf"[{UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}'’]--[{UNSPACED}]]+", regex.VERSION1)
# Room for "now" or "no longer", and for a longer name.
_MOST_ADDED = 4


def differ_in_a_value(older: str, newer: str) -> bool:
    old, new = _tokens(older), _tokens(newer)
    in_old, in_new = set(old), set(new)
    lost = [place for place, token in enumerate(old) if token not in in_new]
    added = sum(token not in in_old for token in new)
    if len(old) < 2 or 2 * len(lost) > len(old) or not 0 < added <= len(lost) + _MOST_ADDED:
        return False
    if not lost:
        return True
    first, last = lost[0], lost[-1]
    # A name may share a character with its successor. Two differences are two facts.
    if last - first + 1 > len(lost) + all(len(token) == 1 for token in old[first:last]):
        return False
    # What comes first says what it is about, as a name does or the number of a ticket.
    is_numbered = any(map(str.isdigit, "".join(old[first : last + 1])))
    is_subject = first == 0 or (is_numbered and first < len(old) - 1 - last)
    return not is_subject or (added > len(lost) and not is_numbered)


@cached_briefly(1024)
def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(fold(text)))
