"""Characters that a model reads and a person does not see."""

import regex

_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_ORDINARY = regex.compile(
    # The three flags that are spelled in tags. Any wider rule would let a message pass as flags.
    "\N{WAVING BLACK FLAG}\U000e0067\U000e0062"
    "(?:\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074"
    "|\U000e0077\U000e006c\U000e0073)\U000e007f"
    # Colour and weight, but not 8, which conceals. Compilers follow a colour with `ESC[K`.
    r"|\x1b\[(?:(?:[34]8;5;\d{1,3}|[34]8;2(?:;\d{1,3}){3}|(?!0*[34]?8[;m])\d{1,3})(?:;|(?=m)))*+m"
    r"(?:\x1b\[K)?|\x1b\(B"
)
_HIDING = regex.compile(
    # Tags, direction overrides, and controls that move a terminal's cursor or erase its text.
    r"[\U000e0000-\U000e007f\u202d\u202e\x1b\x9b]|[^\n]\x08"
    # Emoji and joined scripts need two in a row, and a copied mention sometimes has three.
    rf"|{_INVISIBLE}{{4}}|\p{{Variation_Selector}}{{3}}"
)
# Nothing joins or varies a Latin letter. A soft hyphen is an ordinary hint for line breaks.
_INSIDE_A_WORD = regex.compile(rf"(?<=[A-Za-z])(?!\xad[A-Za-z]){_INVISIBLE}+(?=[A-Za-z])")
_MOST_STRAYS = 2
_REORDERING = regex.compile(r"[\u202b\u2067]")
_RIGHT_TO_LEFT = regex.compile(r"(?=\p{L})[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


def has_hidden_characters(text: str) -> bool:
    if text.isascii() and text.isprintable():
        return False
    text = _ORDINARY.sub(" ", text)
    return bool(
        _HIDING.search(text)
        or len(_INSIDE_A_WORD.findall(text)) > _MOST_STRAYS
        or (_REORDERING.search(text) and not _RIGHT_TO_LEFT.search(text))
    )
