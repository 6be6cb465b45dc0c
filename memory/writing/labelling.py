"""A type and a title for a memory whose author gave none, from its wording alone."""

import re

from core.sentences import sentence_ends
from memory.models import MemoryType

TITLE_LENGTH = 80
_OPENING = 400

# The first that matches wins, so the more telling wording comes first.
_CUES = [
    (
        MemoryType.DECISION,
        r"^decision\b|\b(?:decided|agreed (?:to|on|that)|chose|opted|settled on|went with"
        r"|we(?:'ll| will) (?:use|adopt|go with)|we(?:'re| are) going with)\b",
    ),
    (
        MemoryType.TASK,
        r"^(?:to-?do|task|action item|reminder|need to)\b|^[-*] \[ \]"
        r"|\b(?:remember to|remind me|don't forget to|(?:i|we|someone) (?:still )?needs? to)\b",
    ),
    (
        MemoryType.PREFERENCE,
        r"^preference\b|\b(?:prefers?|would rather|favou?rite|dislikes?|hates?|loves|likes"
        r"|(?:i|we|they) (?:really |don't )?(?:like|love))\b",
    ),
    (
        MemoryType.PLAN,
        r"^(?:plan|roadmap|next steps)\b|\b(?:(?:plans?|planning|intends?) to|the plan is"
        r"|(?:i|we)(?: will|'ll|(?:'m|'re| am| are) going to))\b",
    ),
    (
        MemoryType.ACTION,
        r"^(?:(?:i|we) (?:have |just )?)?(?:added|cleared|closed|created|deleted|deployed|disabled"
        r"|enabled|fixed|installed|merged|migrated|opened|patched|ran|released|removed|restarted"
        r"|reverted|rolled back|rotated|scaled|sent|updated|upgraded)\b(?! \w+ (?:is|are)\b)",
    ),
    (
        MemoryType.EPISODE,
        r"^(?:user|assistant|human):|\b(?:yesterday|last (?:night|week)|this morning"
        r"|earlier today|went down|happened|we met|met with)\b",
    ),
]
_PATTERNS = [(memory_type, re.compile(cue, re.IGNORECASE)) for memory_type, cue in _CUES]
_MARKUP = re.compile(r"^[\s#>*`=-]+(?=\s|$)|\*\*|^```.*")


def guess_type(content: str) -> MemoryType:
    opening = content.lstrip()[:_OPENING].replace("’", "'")
    return next((kind for kind, cue in _PATTERNS if cue.search(opening)), MemoryType.FACT)


def guess_title(content: str) -> str:
    """The first heading or sentence, cut at a word if it is long."""
    opening = content.lstrip("\ufeff").strip()[:_OPENING]
    lines = (" ".join(_MARKUP.sub("", line).split()) for line in opening.splitlines())
    line = next(filter(None, lines), opening)
    # A greeting or an exclamation alone says too little.
    end = next(sentence_ends(line, 20), len(line))
    title = line[:end].rstrip(".!?。") if end < len(line) else line
    if len(title) <= TITLE_LENGTH:
        return title.removesuffix(".") or title
    return title[: TITLE_LENGTH - 1].rsplit(" ", 1)[0].rstrip(",;:") + "…"
