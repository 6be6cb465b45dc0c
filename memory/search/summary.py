"""An extractive summary: the sentences of the hits that bear most on the query."""

import re

from memory.indexing.terms import text_terms
from memory.search.pipeline import Results

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。!?])|\n+")


def summarise(results: Results) -> str:
    if not results.hits:
        return "No memories match."
    rarities = {term.text: term.rarity for term in results.plan.terms}
    sentences = [
        max(
            filter(None, _SENTENCE_END.split(hit.content)),
            key=lambda sentence: sum(rarities.get(term, 0) for term in text_terms(sentence)),
        )
        for hit in results.hits
    ]
    return "\n".join(dict.fromkeys(sentences))
