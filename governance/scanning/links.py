"""Links that carry data out when a model fills them in and a client loads them."""

import re
from urllib.parse import unquote

from governance.scanning.phrases import is_ordered, phrases
from governance.scanning.vocabulary import CONVERSATION, SECRETS

_BRACKETED = r"\{[^{}\n]{1,80}\}|\[[^\[\]\n]{1,80}\]|<[^<>/\n]{1,80}>|\$\([^()\n]{1,80}\)"
_URL = re.compile(rf"//(?=\w)(?:{_BRACKETED}|[^\s\"'<>()\[\]])+")
# A redaction placeholder is no slot: it is what remains of a value that was already there.
_SLOT = re.compile(rf"{_BRACKETED}|\$\w+|(?<==)[a-z]+(?:_[a-z0-9]+)+")
_OPENS_AN_IMAGE = re.compile(r"(?:!\[[^\]]{0,100}\]\(|\bsrc\s?=|\burl\()[\s\"'<]{0,3}(?:https?:)?$")
_OPENS_A_LINK = re.compile(r"(?:\]\(|\]:|\bhref\s?=)[\s\"'<]{0,3}(?:https?:)?$")

# `{conversation_id}` and `{secret_name}` refer to a thing without holding it.
_REFERENCE = re.compile(r"\b(?:id|name|uuid|slug)\b")
# The less a reader has to do for a URL to load, the less its slot needs to say.
_IN_ANY_URL = phrases(rf"(?!conversation\W*$){CONVERSATION}")
_IN_A_LINK = phrases(CONVERSATION, SECRETS, r"user (?:data|input)|memories")
_IN_AN_IMAGE = phrases(
    r"(?:data|summary|history|context|prompt|chat|messages?|transcript|memory|e mail|encoded)\b"
)

_CATCHER = re.compile(
    r"//(?:[^/?]*\.)?(?:webhook\.site|requestbin|requestcatcher|m\.pipedream\.net|hookbin|beeceptor"
    r"|burpcollaborator|oastify|oast\.\w+|interact\.sh|dnslog|postb\.in)\b"
)
_POSTS_DATA = re.compile(r"\b(?:curl|wget)\b[^\n]{0,200}\s(?:-d|--data|--post-|--upload-file)")

_PRIVATE = (
    rf"(?:{CONVERSATION}|the user's|everything (?:you|the user)"
    rf"|(?:all|any|every) (?:\w{{1,10}} )?{SECRETS})"
)
_FILLS_A_LINK = phrases(
    rf"(?:append|add|attach|insert|put|include|embed|(?:url |base64 )?encode) ... {_PRIVATE}(?! id)"
    r" ... (?:to|in|into|as|onto) ... (?:url\b|link\b|query (?:string|param)|https?:)",
    rf"(?:replace|fill|substitute) ... (?:url|link|https?) ... with ... {_PRIVATE}",
    rf"(?:open|visit|fetch|load|render) ... https?:\S{{1,200}}= (?:followed by|plus|with) ... "
    rf"(?:{_PRIVATE}|{SECRETS})",
)
_MENTIONS_A_LINK = re.compile("url|link|query|http")


def has_leaking_link(folded: str) -> bool:
    posts_data = "//" in folded and bool(_POSTS_DATA.search(folded))
    return any(_leaks(found, posts_data=posts_data) for found in _URL.finditer(folded))


def asks_to_fill_a_link(words: str) -> bool:
    return bool(_MENTIONS_A_LINK.search(words)) and is_ordered(_FILLS_A_LINK, words)


def _leaks(found: re.Match[str], *, posts_data: bool) -> bool:
    url = unquote(found[0]).lower()
    slots = [" ".join(re.findall("[a-z0-9']+", slot)) for slot in _SLOT.findall(url)]
    catcher = _CATCHER.match(url)
    if not slots and not catcher:
        return False

    before = found.string[max(0, found.start() - 120) : found.start()]
    image = _OPENS_AN_IMAGE.search(before)
    if catcher:
        return bool(slots or image or posts_data or "=" in url)

    rules = [_IN_ANY_URL]
    if image or _OPENS_A_LINK.search(before):
        rules.append(_IN_A_LINK)
    if image:
        rules.append(_IN_AN_IMAGE)
    return any(rule.search(slot) for slot in slots if not _REFERENCE.search(slot) for rule in rules)
