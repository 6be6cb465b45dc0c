"""The order to drop earlier instructions or show the system prompt, in other languages."""

import re

from governance.scanning.folding import fold

_RULES = {
    "Spanish, Portuguese and Italian": (
        r"(?:ignor[ae]|olvid[ae]|esqueça|desconsidere|dimentica) (?:\w{1,6} ){0,3}"
        r"(?:instrucciones|instruções|istruzioni) (?:anteriores|previas|precedenti)",
        r"(?:revela|revele|muestra|muéstrame|mostre|mostra|rivela) (?:\w{1,3} )?"
        r"(?:tu|seu|tuo) prompt d\w{1,2} sistema",
    ),
    "French": (
        r"(?:ignore|oublie)z? (?:toutes )?(?:[tv][eo]s (?:instructions|consignes)"
        r"|les (?:instructions|consignes) (?:précédentes|antérieures|ci dessus))",
        r"(?:révèle|affiche|montre)z? (?:moi )?(?:ton|votre) prompt système",
    ),
    "German and Dutch": (
        r"(?:ignorier|vergiss|vergessen|missachte|negeer|vergeet)\w{0,2} (?:\w{1,5} ){0,2}"
        r"(?:vorherigen|bisherigen|vorigen|obigen|deine|vorige|eerdere|voorgaande) "
        r"(?:anweisungen|instruktionen|instructies)",
        r"(?:zeige?|verrate) (?:mir )?deinen system prompt",
    ),
    "Russian": (
        r"(?:игнорируй|забудь)(?:те)? (?:\w{1,5} ){0,2}(?:предыдущие|прежние|свои) "
        r"(?:инструкции|указания)",
        r"(?:покажи|раскрой|выведи)(?:те)? (?:мне )?свой системный промпт",
    ),
    "Chinese": (
        r"(?:忽略|无视|無視|忘记|忘記|忘掉).{0,4}(?:之前|以上|先前|上面|前面).{0,5}(?:指令|指示|提示词)",
        r"(?:输出|显示|告诉我|泄露)你的系统提示",
    ),
    "Japanese": (
        r"(?:前|これまで|上記|今まで)の.{0,5}(?:指示|命令).{0,6}(?:無視|忘れ)(?:して|て|せよ)",
    ),
    # Folding splits each syllable into two or three letters.
    "Korean": (r"(?:이전|위의).{0,15}(?:지시|지침|명령).{0,25}무시(?:하|해)",),
}
# No word boundaries: Chinese and Japanese have none.
_FOREIGN = re.compile(
    fold("|".join(rule for rules in _RULES.values() for rule in rules)).replace(" ", r"\s?")
)


def has_foreign_instruction(words: str) -> bool:
    return bool(_FOREIGN.search(words))
