"""Which speaker a name in a query means, when no speaker is labelled with that very name.

People misspell each other's names, and a handle is often not what its owner is called.
"""

import re
from collections import Counter

from core.prepared import run_prepared
from core.sql import sql
from memory.indexing.terms import fold
from memory.search.counts import Vocabulary
from memory.search.scope import Scope

# Among more, a name that sounds like one of theirs is too often someone else's.
_MOST_SPEAKERS = 50
_FEWEST_SOUNDS = 3
_GREETINGS = "hi|hey|hello|there|morning|evening|night|bye|thanks|you|sorry|welcome"

_TURNS_NAMING = """
    SELECT content, speaker, (
        SELECT speaker FROM memory_memory
        WHERE run_id = naming.run_id AND speaker <> naming.speaker AND ({scope}) IS TRUE
          AND run_position BETWEEN naming.run_position - 4 AND naming.run_position + 4
        ORDER BY abs(run_position - naming.run_position), run_position LIMIT 1
    ) FROM (SELECT memory_id FROM memory_posting WHERE term = {term} LIMIT 400) postings, LATERAL (
        SELECT content, speaker, run_id, run_position FROM memory_memory
        WHERE id = memory_id AND speaker IS NOT NULL AND ({scope}) IS TRUE OFFSET 0
    ) naming LIMIT 16
"""


def known_speakers(vocabulary: Vocabulary) -> list[str]:
    """None if there are too many to guess among."""
    names = vocabulary.speakers(_MOST_SPEAKERS)
    return names if len(names) <= _MOST_SPEAKERS else []


def speaker_meant(scope: Scope, speakers: list[str], name: str, term: str | None) -> str | None:
    """`term` is the name's, if any memory has it. How it is used there then decides."""
    sounds = _sounds(name)
    alike = [each for each in speakers if len(sounds) >= _FEWEST_SOUNDS and _sounds(each) == sounds]
    if term is None:
        return alike[0] if len(alike) == 1 else None
    addresses = re.compile(rf"\b(?:{_GREETINGS}),? {re.escape(name)}\s*(?:[!?.,]|$)")
    introduces = re.compile(rf"\b(?:my name is|call me) {re.escape(name)}\b")
    signs = Counter(alike)
    for content, speaker, listener in run_prepared(
        sql(_TURNS_NAMING, term=term, scope=scope.passages)
    ):
        signs[speaker] += 2 * bool(introduces.search(fold(content)))
        signs[listener] += bool(listener and addresses.search(fold(content)))
    for speaker, count in signs.most_common(1):
        if count >= 2 and 2 * count > signs.total():
            return speaker
    return None


def _sounds(name: str) -> str:
    """Its consonants. A vowel counts at either end, where it tells Daniel from Daniela."""
    plain = re.sub("ch|ck|c|q", "k", name.replace("ph", "f"))
    return re.sub(r"(?<=.)[aeiouy](?=.)", "", re.sub(r"(.)\1+", r"\1", plain))
