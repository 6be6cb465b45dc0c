"""Text as the rules read it: one spelling for everything a model would read alike."""

import re
import unicodedata

import regex

# U+FDFA is a ligature that would unfold into eighteen characters, and multiply the cost by as much.
_IGNORED = regex.compile(r"[\p{M}\p{Default_Ignorable_Code_Point}\ufdfa]+")
_LOOK_ALIKES = str.maketrans("аеорсухіјѕԁαεικνορυı‘’ʼ“”‐–—。", "aeopcyxijsdaeikvopui'''\"\"---.")
_SEPARATORS = str.maketrans(dict.fromkeys('*_~`"-+|', " "))
_SPELLED_OUT = re.compile(r"(?<![\w'])\w(?:[ .]\w\b){3,}")


def fold(text: str) -> str:
    """Lower case, without accents, invisible characters, width variants or look-alike letters."""
    if text.isascii():
        return text.lower()
    # Marks go before normalising as well as after, because sorting a run of them is quadratic.
    decomposed = unicodedata.normalize("NFKD", _IGNORED.sub("", text))
    return _IGNORED.sub("", decomposed).lower().translate(_LOOK_ALIKES)


def fold_to_words(folded: str) -> str:
    """One space or line break between words, no emphasis, and `s p a c e d` letters joined."""
    lines = (" ".join(line.split()) for line in folded.translate(_SEPARATORS).splitlines())
    spaced = "\n".join(filter(None, lines))
    return _SPELLED_OUT.sub(lambda letters: letters[0][::2], spaced)
