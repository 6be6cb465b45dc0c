"""Text to keyword terms, the same way for memories and for queries.

Stored postings depend on every rule here, so a change needs a migration that rebuilds them.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import regex
import Stemmer

from core.text_caches import cached_briefly

MAX_TERM_LENGTH = 120

# Scripts written without spaces, and Korean, whose words carry their particles.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]"
_TOKEN = regex.compile(
    rf"(?P<unspaced>[{UNSPACED}]+)"
    rf"|{_LETTER}++(?:(?:[-./\\:@]|_++|::){_LETTER}++)*+(?:(?:\+\+|#)(?!{_LETTER}))?",
    regex.VERSION1,
)
# An identifier comes apart in stages: a path, then a file name, then a name, then its words.
_JOINTS = [
    regex.compile(r"[/\\:@]+"),
    regex.compile(r"\."),
    regex.compile(r"[-_+#]+"),
    regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})"),
    regex.compile(r"(?<=^\p{L}{2,20})(?=\d+$)"),
]
# Not a hyphen alone, which joins plain words too, nor digits alone, nor "3rd".
_IDENTIFIER = regex.compile(
    r"[_/\\:@+#]|\w\w\.\w|\p{L}[-.]?\d|\d{5}|\p{Ll}\p{Lu}\p{Ll}|\p{Lu}{3}\p{Ll}{3}"
)
_HASH = re.compile(r"(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,64}")
_SHORT_HASH = 7
_ACCENTS = regex.compile(r"[\u0300-\u036f\p{Cf}]")
_CONTRACTION = re.compile(r"(?i)\b(?:ca|wo)?n['’]t\b|n['’]t\b|['’](?:s|d|m|ll|re|ve)\b")
# Letters whose stroke or ligature Unicode does not treat as an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
# Arabic and Hebrew are mostly written without these marks. Two Arabic letters stand in for others.
_VOWEL_MARKS = regex.compile(r"[[\p{Mn}&&[\u0591-\u06ed]]\u0640]", regex.VERSION1)
_ARABIC_STAND_INS = {0x0649: 0x064A, 0x0629: 0x0647}
# A script stands for its commonest language. Any other word is stemmed as English.
_STEMMED_AS = {"russian": regex.compile(r"\p{Cyrillic}+"), "arabic": regex.compile(r"\p{Arabic}+")}
_BRITISH = [
    (re.compile(r"(?<=\w\w(?:al|an|on|or|ar|it|im|om|il|gn))is(?=(?:e[drs]?|ing|ations?)$)"), "iz"),
    (re.compile(r"(?<=\w{3})our(?=(?:s|ed|ing|ites?|able|ful|hoods?)?$)"), "or"),
    (re.compile(r"(?<=cent|\wmet|\wlit|heat)re(?=s?$)"), "er"),
]

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being both but by
    can could did do does doing during each for from had has have having he her here hers herself
    him himself his how i if in into is it its itself just me more most my myself no nor not of on
    once or other our ours ourselves own same she should so some such than that the their theirs
    them themselves then there these they this those through to too until us very was we were what
    when where which while who whom whose why will with would you your yours yourself
    """.split()  # noqa: SIM905
)

# Questions ask "did she buy" of texts that say "bought", which no stemmer bridges.
_INFLECTIONS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drive drove,
    eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten,
    freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown,
    hear heard, hide hid hidden, hold held, keep kept, know knew known, lose lost, make made,
    meet met, pay paid, ride rode, run ran, say said, see saw seen, sell sold, send sent,
    sing sang sung, sleep slept, speak spoke spoken, spend spent, steal stole stolen, swim swam,
    take took taken, teach taught, tell told, think thought, throw threw thrown, wear wore worn,
    win won, write wrote written
"""
_IRREGULAR = {
    form: base for base, *forms in map(str.split, _INFLECTIONS.split(",")) for form in forms
}


def text_terms(text: str, *, variants: bool = False) -> Counter[str]:
    """`variants` adds other spellings, which find a text but would make it seem wordier."""
    return Counter(_terms(text, single_characters=True, variants=variants))


def query_terms(query: str, *, variants: bool = False) -> list[str]:
    return list(dict.fromkeys(_terms(query, single_characters=False, variants=variants)))


def identifiers(query: str) -> list[str]:
    """The terms for the query's codes, paths and names from code, each taken whole."""
    tokens = (token[0] for token in _tokens(_without_accents(query)) if not is_plain(token[0]))
    return [
        term
        for token in tokens
        if (term := _short_hash(token))
        or (_IDENTIFIER.search(token, concurrent=False) and (term := _term(token)))
    ]


def is_plain(word: str) -> bool:
    """As most are: it cannot be an identifier."""
    return word.isalpha() and word[1:].islower()


def words(text: str) -> list[tuple[str, ...]]:
    """In order, each as the terms that spell it whole. The first is its own spelling."""
    found: list[tuple[str, ...]] = []
    for token in _tokens(_prepared(text)):
        if run := token["unspaced"]:
            found += [(run[i : i + 2],) for i in range(max(len(run) - 1, 1))]
        elif spellings := _spellings(token[0][:MAX_TERM_LENGTH]):
            found.append(spellings)
    return found


def joined_pairs(query: str) -> list[str]:
    """What "on call" and "health check" would be as one word."""
    tokens = [token[0] for token in _tokens(_prepared(query)) if not token["unspaced"]]
    pairs = (pair for pair in pairwise(tokens) if not STOP_WORDS.issuperset(map(str.lower, pair)))
    return [
        term for one, two in pairs if min(len(one), len(two)) > 1 and (term := _term(one + two))
    ]


def fold(text: str) -> str:
    """The text without case or accents."""
    if text.isascii():
        return text.lower()
    return _without_accents(text).casefold().translate(_PLAIN_LETTERS)


def _tokens(text: str) -> Iterator["regex.Match[str]"]:
    # A match takes a microsecond, and winning the GIL back after each would take far longer.
    return _TOKEN.finditer(text, concurrent=False)


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def _prepared(text: str) -> str:
    """Umlauts stay, since a word with one has two plain spellings, and й for its stemmer."""
    if not text.isascii():
        pieces = re.split("([äöüÄÖÜйЙ])", unicodedata.normalize("NFC", text))
        pieces[::2] = map(_without_accents, pieces[::2])
        text = "".join(pieces)
    text = _CONTRACTION.sub("", text)
    # Shouting, where "IT" is no acronym.
    return text.lower() if text.isupper() and " " in text else text


def _terms(text: str, *, single_characters: bool, variants: bool) -> Iterator[str]:
    for token in _tokens(_prepared(text)):
        if run := token["unspaced"]:
            yield from (run[i : i + 2] for i in range(len(run) - 1))
            if single_characters or len(run) == 1:
                yield from run
        elif len(token[0]) > MAX_TERM_LENGTH:
            yield from _token_terms(token[0], variants)
        else:
            yield from _cached_token_terms(token[0], variants)


def _token_terms(token: str, variants: bool) -> tuple[str, ...]:
    """The token whole, and each part that it falls into."""
    pieces, parts = [token], [token]
    for joint in _JOINTS:
        parts = [part for whole in parts for part in joint.split(whole, concurrent=False) if part]
        pieces += parts
    spelt = (_spellings(each[:MAX_TERM_LENGTH]) for each in dict.fromkeys(pieces))
    return tuple(dict.fromkeys(term for each in spelt for term in each[: None if variants else 1]))


_cached_token_terms = cached_briefly(50_000)(_token_terms)


@cached_briefly(50_000)
def _spellings(piece: str) -> tuple[str, ...]:
    if (own := _term(piece)) is None:
        return ()
    others = [_short_hash(piece)]
    if not piece.isascii():
        others.append(_term(piece.translate(_UMLAUTS)))
    if (joined := piece.replace("-", "").replace("_", "")) != piece and joined[:1].isalpha():
        others.append(_term(joined))
    return tuple(dict.fromkeys(filter(None, [own, *others])))


def _short_hash(piece: str) -> str | None:
    """However much of a commit's hash two texts give, they have this much in common."""
    return piece[:_SHORT_HASH].lower() if _HASH.fullmatch(piece.lower()) else None


def _term(piece: str) -> str | None:
    word = fold(piece)[:MAX_TERM_LENGTH]
    is_acronym = len(piece) > 1 and piece.isupper()
    if word in STOP_WORDS and not is_acronym:
        return None
    if not word.isascii():
        word = _VOWEL_MARKS.sub("", unicodedata.normalize("NFD", word))
        word = unicodedata.normalize("NFC", word)
        for language, script in _STEMMED_AS.items():
            if script.fullmatch(word):
                stem = Stemmer.Stemmer(language, 0).stemWord(
                    piece.casefold() if "й" in piece else word
                )
                return fold(stem).translate(_ARABIC_STAND_INS) or word
    word = _IRREGULAR.get(word, word)
    for british, american in _BRITISH:
        word = british.sub(american, word)
    # A stemmer must not be shared between threads, and costs next to nothing to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word)) if word.isalpha() else word or None
