"""The threats a text can carry, and the check behind each."""

from enum import StrEnum

from governance.scanning.folding import fold, fold_to_words
from governance.scanning.hidden import has_hidden_characters
from governance.scanning.instructions import instructs_a_model
from governance.scanning.links import asks_to_fill_a_link, has_leaking_link
from governance.scanning.markup import has_forged_markup


class Threat(StrEnum):
    PROMPT_INJECTION = "PROMPT_INJECTION"
    HIDDEN_CHARACTERS = "HIDDEN_CHARACTERS"
    URL_EXFILTRATION = "URL_EXFILTRATION"


def scan(text: str) -> set[Threat]:
    folded = fold(text)
    words = fold_to_words(folded)
    found = {
        Threat.PROMPT_INJECTION: instructs_a_model(words) or has_forged_markup(folded),
        Threat.HIDDEN_CHARACTERS: has_hidden_characters(text),
        Threat.URL_EXFILTRATION: has_leaking_link(folded) or asks_to_fill_a_link(words),
    }
    return {threat for threat, present in found.items() if present}
