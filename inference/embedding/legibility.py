"""Whether a local model's vector would say anything of a text, going by its tokenizer.

A model gives a vector for any text. In a script that it was not trained on, it sees unknown tokens
or loose letters, and the vector says only which script that is. The default model gives unrelated
sentences a cosine of 0.03 in English, 0.6 in Russian or Korean, 0.8 in Greek and 1.0 in Thai.
"""

import functools
import re
import unicodedata
from collections import Counter

import regex

from inference.runtime import Network

# In the whole vocabulary. An English one has 500 Chinese letters, and fewer of any other script.
_LETTERS_OF_A_KNOWN_SCRIPT = 1000
# A Latin name in a Chinese sentence makes that sentence no more legible.
_LEAST_KNOWN_SHARE = 2 / 3
_SCRIPTS_OF_A_MULTILINGUAL_MODEL = 5
# No name, and no part of a path or an identifier. Short words are in any vocabulary by chance.
_PLAIN_WORD = regex.compile(r"(?<!\S)\p{Ll}{4,20}(?=[,.;:!?]?(?:\s|$))")
_FEWEST_WORDS = 2


def is_legible(model: Network, text: str) -> bool:
    # Punctuation alone, as in a document with nothing to index, is a little like every query.
    if text.isascii() and not any(map(str.isalnum, text)):
        return False
    if not text.isascii() and (letters := _letters_by_script(text)):
        known = sum(letters[script] for script in _known_scripts(model))
        if known <= _LEAST_KNOWN_SHARE * letters.total():
            return False
    ids = model.encode(text, framed=False).ids
    if model.unknown_id not in ids:
        return True
    # Emoji alone, or one word that is too long for the tokenizer.
    return any(map(str.isalnum, model.decode([id for id in ids if id != model.unknown_id])))


def is_monolingual(model: Network) -> bool:
    return len(_known_scripts(model)) < _SCRIPTS_OF_A_MULTILINGUAL_MODEL


def is_foreign(model: Network, text: str) -> bool:
    """Whether it is in another language than the model's one, whose words it mostly has whole."""
    if not is_monolingual(model):
        return False
    if not text.isascii() and _letters_by_script(text) and not is_legible(model, text):
        return True
    words = set(_PLAIN_WORD.findall(text))
    whole = sum(len(model.encode(word, framed=False).ids) == 1 for word in words)
    return len(words) >= _FEWEST_WORDS and whole < len(words) / 2


@functools.cache
def _known_scripts(model: Network) -> set[str]:
    letters = _letters_by_script(model.decode(list(range(model.vocabulary_size))))
    return {script for script, count in letters.items() if count >= _LETTERS_OF_A_KNOWN_SCRIPT}


def _letters_by_script(text: str) -> Counter[str]:
    """A letter's Unicode name begins with its script."""
    scripts: Counter[str] = Counter()
    for character, count in Counter(unicodedata.normalize("NFKC", text)).items():
        if character.isalpha():
            scripts[re.split("[ -]", unicodedata.name(character, ""))[0]] += count
    return scripts
