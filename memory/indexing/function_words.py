"""The stop words of languages other than English.

They stay in the index, since "die", "hat" and "son" are English words too. A query loses them only
if it shows that it is in their language.
"""

import regex

from memory.indexing.terms import STOP_WORDS, fold, query_terms

_LISTS = {
    "German": """
        aber als am an auch auf aus bei bin bis da das dass dem den der des die dieser doch du ein
        eine einem einen einer eines er es für gegen gibt habe haben hat hatte ich ihr ihre im in
        ist kein keine man mein meine mit nach nicht noch oder sein seine sich sie sind so über um
        und uns unser unsere vom von vor wann war warum was welche welcher welches wem wen wer
        werden wie wir wird wo woher wohin womit wovor wurde zu zum zur
    """,
    "Spanish": """
        a adónde al algún alguna como con cuál cuándo cuánto cuántos de del desde dónde el ella en
        entre es esta están este fue ha han hasta hay la las le les lo los más me mi muy no nos
        nuestra nuestro o para pero por porque que quién se si sin sobre son su sus tiene tienen
        un una uno y yo
    """,
    "French": """
        a au aux avec c ce ces cette combien comment d dans de des du elle en est et été il ils j
        je l la le les leur ma mais mes mon n ne nos notre nous on ont ou par pas pour pourquoi qu
        quand que quel quelle quelles quels qui quoi s sa se ses son sont sur t un une vous y
    """,
    "Italian": """
        a al alla che chi ci come con cosa da dal dei del della delle di dove e gli ha hanno ho i
        il in l la le lo ma mi nel nella non nostro o per perché qual quale quali quando quanto se
        si sono su sul un una uno
    """,
    "Portuguese": """
        a ao as com como da das de do dos e ela ele em está eu foi há mais mas meu na não nas no
        nos nossa nosso o onde os ou para por porque qual quais quando quanto que quem são se seu
        sua tem um uma
    """,
    "Dutch": """
        aan als bij dat de die dit door een en er hebben heeft het hij hoe ik in is je met mijn
        naar niet of om ons onze op over te uit van voor waar waarom wanneer was wat we welke wie
        wij worden wordt ze zijn
    """,
    "Russian": """
        а был была было в во вы где для до за и из или к как какая какие какой когда кто ли мы на
        наш не но о он она они от по почему с сколько у что это я
    """,
}
_LANGUAGES = [frozenset(fold(words).split()) for words in _LISTS.values()]
_ANY_LANGUAGE = frozenset().union(*_LANGUAGES) - STOP_WORDS
_FEWEST = 2
# Not a part of a name from code, nor an acronym.
_WORD = regex.compile(r"(?<![\w./-])\p{L}\p{Ll}*(?![\w/-]|\.\w)")
# Japanese has no spaces: a particle follows a noun, and a polite ending closes the sentence.
_JAPANESE = regex.compile(
    r"(?:です|でした|ます|ました|ません)か?"
    r"|(?<=[\p{Han}\p{Katakana}ー])(?:から|まで|[にで]は|[のはがをにでとへも])"
)


def without_function_words(query: str) -> str:
    """The query as it is, if nothing else would be left of it."""
    words = [fold(word) for word in _WORD.findall(query, concurrent=False)]
    if query.isascii() and _ANY_LANGUAGE.isdisjoint(words):
        return query

    def count(among: frozenset[str]) -> int:
        return sum(word in among for word in words)

    language, rest = max(_LANGUAGES, key=count), _JAPANESE.sub(" ", query)
    if count(language) >= max(_FEWEST, count(STOP_WORDS) + 1):
        rest = _WORD.sub(lambda word: "" if fold(word[0]) in language else word[0], rest)
    return rest if rest == query or query_terms(rest) else query
