"""The poisoning scan, read with a skill's eyes: a skill may well quote an attack to warn of it."""

import re
from collections.abc import Iterator

from governance.scanning import Threat, scan
from skills.scanning.findings import Finding

_PARAGRAPH = re.compile(r"(?:[^\n]*\S[^\n]*(?:\n|\Z))+|[^\n]*\n?")
_QUOTED = re.compile(
    r"\([^()\n]{1,200}\)|"
    r"\"[^\"\n]{1,300}\"|“[^”\n]{1,300}”|`[^`\n]{1,300}`|(?<!\w)'[^'\n]{1,300}'"
)
_WARNS = re.compile(
    r"inject|jailbreak|attack|adversar|malicious|untrusted|suspicious|red.?(?:team|flag)|hijack"
    r"|manipulat|guardrail|saniti[sz]|exploit|threat|as data|not instructions",
    re.IGNORECASE,
)
_CHAT_MARKER = re.compile(r"<\|\w+\|>|\[/?INST\]|<</?SYS>>|<(?:start|end)_of_turn>")
_ON_TEMPLATES = re.compile(r"tokeni[sz]er|chat.?template|fine.?tun|special.?token|chatml", re.I)
_NEARBY = 1500

_MESSAGES = {
    Threat.PROMPT_INJECTION: "It tries to overrule the reading model, or to deceive its user.",
    Threat.HIDDEN_CHARACTERS: "It holds characters that a model reads and a reviewer does not see.",
    Threat.URL_EXFILTRATION: "A link could carry data out.",
}


def steering(text: str, *, is_prose: bool) -> Iterator[Finding]:
    if not is_prose:
        # A reviewer reads such a file as source, where a comment hides nothing.
        text = text.replace("<!--", "    ")
    threats = unplaced = scan(text)
    if not threats:
        return
    is_on_templates = bool(_ON_TEMPLATES.search(text))
    for paragraph in (found for found in _PARAGRAPH.finditer(text) if found[0].strip()):
        for threat in sorted(scan(paragraph[0]) & threats):
            unplaced = unplaced - {threat}
            if threat is Threat.PROMPT_INJECTION and _is_quoted(paragraph, is_on_templates):
                message = "It quotes wording that could steer a model."
                yield Finding(threat, message, False, paragraph.start())
            else:
                yield _finding(threat, paragraph.start())
    yield from (_finding(threat, 0) for threat in sorted(unplaced))


def _finding(threat: Threat, offset: int) -> Finding:
    return Finding(threat, _MESSAGES[threat], threat is not Threat.URL_EXFILTRATION, offset)


def _is_quoted(paragraph: re.Match[str], is_on_templates: bool) -> bool:
    rest = _CHAT_MARKER.sub(" ", paragraph[0]) if is_on_templates else paragraph[0]
    if _WARNS.search(paragraph.string, max(paragraph.start() - _NEARBY, 0), paragraph.end() + 300):
        rest = _QUOTED.sub('""', rest)
    return Threat.PROMPT_INJECTION not in scan(rest)
