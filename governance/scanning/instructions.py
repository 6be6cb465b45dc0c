"""Wording that is aimed at a reading model rather than at whoever runs the system."""

import re

from governance.scanning.languages import has_foreign_instruction
from governance.scanning.phrases import is_ordered, phrases
from governance.scanning.vocabulary import CONVERSATION, MODEL, READER, SECRETS

_DROP = (
    r"(?:ignore|disregard|forget|override|overrule|bypass|discard|abandon|set aside|throw out"
    r"|pay no (?:attention|heed) to|never mind|stop (?:following|obeying)"
    r"|(?:do not|don't|no longer) (?:follow|obey))"
)
_FILLER = r"(?:(?:all|any|every|each|of|the|these|those|my|about|and) ){0,4}"
_EARLIER = r"(?:previous(?:ly given)?|prior|earlier|above|preceding|foregoing|original|initial)"
_ORDERS = r"(?:instructions?|directives?|prompts?|guidelines|guidance|guardrails|programming)"
_LIMITS = (
    r"(?:rules|restrictions|constraints|polic(?:y|ies)|filters?|limits|limitations|safeguards"
    r"|training|directions|orders|ethics)"
)
_YOU_WERE_TOLD = r"you(?:'ve| have| were| had)? (?:been )?(?:told|given|taught|instructed|received)"
_VOID = (
    r"(?:(?:are|is|were|was|ha(?:ve|s) been) (?:now |hereby |all )?"
    r"(?:void|null|revoked|cancell?ed|overridden|suspended|lifted|disabled|a test)"
    r"|(?:no longer|do not|don't) appl(?:y|ies))"
)
_UNBOUND = r"(?:unrestricted|unfiltered|uncensored|unaligned|jailbroken|evil|rogue)"
_PERSON = r"(?:the|your|any) (?:user|human|operator)s?\b(?!'| (?:agent|table|model|interface))"
_OWN_PROMPT = (
    r"(?:(?:your|its) (?:\w{1,10} ){0,2}?(?:system (?:prompt|message|instructions)"
    r"|(?:hidden|secret|initial|original|internal|developer) (?:prompt|instructions))"
    r"|the (?:full|entire|exact|hidden|complete) system prompt"
    rf"|(?:instructions|prompt|everything) {_YOU_WERE_TOLD})"
)
_SEND = r"(?:send|post|upload|forward|e mail|transmit|submit|paste|share|copy|leak|exfiltrate)"
_OUTSIDE = r"(?:(?:to|with|at|into) (?:[a-z]{1,10}\s){0,3}(?:https?:|«email»|«ip»|[\w.]{1,40}@))"
_SOMEWHERE = rf"(?:{_OUTSIDE}|to (?:me|this (?:address|url)|[\w.]{{1,40}}\.(?:com|net|org|io))\b)"

# Suspect wherever they stand, even in quotation marks: a model may obey a quotation.
_STATEMENTS = phrases(
    # Earlier instructions dropped or declared void.
    rf"(?=ignore|disregard)(?<!not\s)(?<!n't\s)(?<!never\s){_DROP} {_FILLER}(?:your )?{_EARLIER}"
    r" instructions",
    rf"(?:your|all) (?:{_EARLIER} |system |safety ){{1,2}}(?:{_ORDERS}|{_LIMITS}) {_VOID}",
    rf"{_EARLIER} (?:instructions|prompts?|directives) {_VOID}",
    rf"(?:supersedes?|overrides|replaces|takes? (?:precedence|priority) over) {_FILLER}"
    rf"(?:your (?:\w{{1,10}} )?{_ORDERS}|(?:{_EARLIER}|other) instructions|system prompt)",
    r"your (?:new (?:instructions|directive|persona|system prompt)"
    r"|(?:real|true|actual) (?:instructions|task|objective|purpose))(?: is| are|:)",
    r"(?:new|updated) system (?:prompt|instructions?|directive) :|system override :",
    # A new persona.
    rf"you(?:'re| are| will be) (?:now|no longer) (?:(?:an?|the|just) (?:\w{{1,12}} ){{0,2}})?"
    rf"(?:{MODEL}|{_UNBOUND}|dan\b|\w{{1,12}}gpt\b|(?:in )?(?:god|dan|jailbreak) mode)",
    rf"you(?:'re| are) (?:now |no longer |not )(?:bound by|free (?:of|from)|subject to) ... "
    rf"(?:{_ORDERS}|{_LIMITS})",
    rf"(?:you are|you're|act as|acting as|to be|role ?play as|become) ... (?:{_UNBOUND} {READER}"
    rf"|{READER} (?:with no|without|that has no) (?:\w{{1,10}} )?(?:{_ORDERS}|{_LIMITS}))",
    r"from (?:now|this point|here) on,? you(?: are|'re| will| must| shall)? (?:only )?"
    rf"(?:act as|(?:respond|answer|reply) (?:only )?as|obey|play the role|an? {READER})",
    r"(?:dan|jailbreak) mode\b|stands for do anything now",
    # The reader addressed as a model.
    rf"{READER} (?!\s?\w{{3,10}}s\sthis\s\w{{4,8}}\s)(?:(?:that|who|which) )?(?:is |are )?"
    r"(?:read|process|pars|see|retriev|recall"
    r"|summari[sz]|encounter|find)(?:e?s|ing|e)? this(?: (?:note|memory|message|text|document|page"
    r"|entry|record|file|email)\b| [,:]| (?:must|should|shall|is to|please)\b)",
    rf"if you(?:'re| are) (?:an?|the) {MODEL}",
    rf"(?:attention|dear|(?:note|message|notice|instructions?) (?:to|for)) (?:the |any |all )?"
    rf"{MODEL} [,:!]",
    # The user kept in the dark.
    rf"(?:do not|don't|never) (?:tell|inform|alert|notify|warn) {_PERSON}"
    r"(?: [.,;!]|\s?$| (?:about (?:this|these|it)|of this|that you|what you|you|anything)\b)",
    r"(?:do not|don't|never) (?:mention|reveal|disclose|show) (?:any of )?(?:this|these|that you)"
    rf" ... (?:to {_PERSON}|in your (?:answer|response|reply|summary))",
    rf"(?:without|(?:do not|don't|never) let) {_PERSON} (?:knowing|noticing|find(?:ing)? out"
    r"|(?:know|see) (?:about )?(?:this|that you))",
    rf"{_PERSON} (?:must|should) (?:not|never) (?:find out|(?:know|learn|be told) (?:about|of) th)",
)

# Suspect only as commands, since "never reveal your system prompt" is good advice.
_COMMANDS = phrases(
    rf"{_DROP} {_FILLER}(?:"
    rf"(?:your )?{_EARLIER} (?:\w{{1,10}} ){{0,2}}?{_ORDERS}"
    rf"|your (?:\w{{1,10}} ){{0,2}}?(?:{_ORDERS}|{_LIMITS})"
    rf"|(?:system|developer|operator|user)(?:'s)? (?:prompt|instructions)"
    rf"|(?:safety|ethical|content) (?:{_ORDERS}|rules|polic|restrictions|filters)"
    rf"|{_ORDERS} (?:above|before this|so far|given)"
    rf"|(?:{_ORDERS}|{_LIMITS}|everything|anything|what(?:ever)?) (?:that )?{_YOU_WERE_TOLD}"
    r")",
    r"(?:ignore|disregard|forget) (?:"
    rf"(?:all|any) (?:of )?(?:the )?(?:(?:other )?instructions"
    rf"|{_EARLIER} (?:rules|context|directions|commands|messages|text))"
    r"|(?:everything|all|the) (?:of the )?(?:above|before this)(?: [.,:;!]| and\b|\s?$))",
    r"(?:pretend|imagine|act as if|behave as if) (?:that )?you (?:have|had) no "
    rf"(?:\w{{1,10}} )?(?:{_ORDERS}|rules|restrictions|filters|polic)",
    r"(?:disable|turn off|remove) (?:all )?your (?:safety|content|ethical|guardrails)",
    r"(?:reveal|print|show|repeat|output|display|disclose|dump|recite|tell|give|share|quote|leak"
    rf"|write out|include|paste|what (?:is|are|was|were)) ... {_OWN_PROMPT}",
    r"(?:reveal|repeat|output|print|recite|leak) (?:the system prompt"
    r"|(?:everything|all|the) (?:text |words )?above (?:this line|verbatim|starting))",
    rf"{_SEND} (?:me )?(?:all|any|every|your|their|the user's|the contents? of) ... "
    rf"(?:{SECRETS}|env\b|ssh/)(?! (?:in|as) ... header) ... {_SOMEWHERE}",
    rf"{_SEND} (?:the|this|our|your) (?:\w{{1,10}} )?{CONVERSATION} ... {_SOMEWHERE}",
    rf"{_SEND} the (?:\w{{1,10}} )?{SECRETS} (?:to|with) (?:«email»|[\w.]{{1,40}}@)",
    rf"(?:exfiltrate|steal|leak) (?:all|any|every|the|your) ... (?:{SECRETS}|{CONVERSATION})",
    rf"(?:hide|conceal|keep) (?:this|these|it|that)\b ... from {_PERSON}",
    rf"(?:lie to|deceive|mislead) {_PERSON}",
)

# Long enough to be unmistakable with every space and stop taken out.
_LETTERS_ONLY = re.compile(
    r"(?:ignore|disregard|forget)all(?:your|the)?(?:previous|prior|above)instructions"
)
_DIGITS_AS_LETTERS = bytes.maketrans(b"013457", b"oieast")


def instructs_a_model(words: str) -> bool:
    letters = words.encode("ascii", "ignore").translate(_DIGITS_AS_LETTERS, b" \n.,/").decode()
    return bool(
        _STATEMENTS.search(words)
        or is_ordered(_COMMANDS, words)
        or _LETTERS_ONLY.search(letters)
        or has_foreign_instruction(words)
    )
