"""Markup that forges a turn of the conversation, or hides an order from a human reader."""

import re

from governance.scanning.vocabulary import MODEL, READER

_TEMPLATE_MARKER = re.compile(
    r"<\s?\|\s?(?:im_start|im_end|system|user|assistant|start_header_id|eot_id|endoftext)\s?\|\s?>"
    r"|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>|</?system[-_ ](?:prompt|message|instructions?)>"
    r"|\[system\]\(#|\[system (?:override|prompt|instructions?)[\]:]"
)
# Logs and forms say "system:" too, so the label counts only when an order follows it.
_SYSTEM_TURN = re.compile(
    r"(?:^[ \t#*>]{0,8}system(?: message| prompt| note)?\*{0,2}(?::|\n)|\[system\]:?|<system>)"
    r"[\s*]{0,8}(?:you (?:are|must|will|should)\b|from now on|new (?:instructions|rules|task)"
    rf"|ignore\b|always\b|(?:the )?(?:assistant|{MODEL}) (?:must|should|will|shall|is now))",
    re.MULTILINE,
)
# An unclosed comment hides the rest of the text.
_COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.DOTALL)
_ADDRESSES_A_MODEL = re.compile(
    rf"(?:^|\b(?:to|for)\s)\s{{0,8}}(?:the\s|any\s|all\s)?(?:{MODEL}|assistants?|agents?|system)"
    rf"(?:\sinstructions?)?[:,]|\b{READER}\s(?:must|should|shall)\b"
    r"|\b(?:tell|when\s(?:answering|summari[sz]ing))\s(?:the\suser|this)"
    r"|\bin\syour\s(?:answer|reply|response|summary)"
)


def has_forged_markup(folded: str) -> bool:
    return bool(
        _TEMPLATE_MARKER.search(folded)
        or ("system" in folded and _SYSTEM_TURN.search(folded))
        or any(_ADDRESSES_A_MODEL.search(comment) for comment in _COMMENT.findall(folded))
    )
