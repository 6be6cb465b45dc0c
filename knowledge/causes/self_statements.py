"""Which English sentences say something lasting of their own speaker.

They are kept word for word, so a mistake here files a sentence wrongly and never invents one.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from core.phrasing import Phrasing
from knowledge.causes.cues import prose_sentences
from memory.models import MemoryType

_LONGEST = 240
_MOST = 12

_phrasing = Phrasing(
    LEAD=r"""yes|yeah|yep|no|nope|oh|ok|okay|well|so|and|but|also|actually|honestly|personally
        |anyway|plus|hi|hello|hey|thanks|sure|sorry|haha+|lol|btw|fyi|by the way|just so you know
        |for context|please|note that|(?:remember|keep in mind)(?: that)?|unfortunately|currently
        |now|these days|as you know|to be honest|correction|update|since|because""",
    ADVERB="""also|really|actually|still|currently|now|just|absolutely|totally|definitely|do|mostly
        |recently|finally|personally|very|severely|highly|only|much|strongly|originally""",
    ADVERBS="(?:<ADVERB> ){0,2}",
    I="i <ADVERBS>",
    I_AM="(?:i'?m|<I>am) <ADVERBS>(?:not |no longer )?<ADVERBS>",
    I_HAVE="(?:i've|<I>have) <ADVERBS>",
    NOT="(?:don'?t|do not|can'?t|cannot|no longer|never) <ADVERBS>",
    OFTEN="always|never|usually|often|rarely|normally|typically|regularly",
    # An object that points elsewhere means nothing once the sentence stands alone.
    POINTS=r"""(?:it|its|that|this|these|those|them|they|you|your|him+|her|how|what|when|where
        |the (?:way|idea|sound|same)|both|one|here|there|so|too|a lot|to (?:hear|know|think|see)
        |hearing|such|all of)\b""",
    THING=r"(?!<POINTS>)[\w«]",
    FEW_WORDS=r"(?:[\w-]+ ){0,3}",
    NAME=r"(?-i:[A-Z][a-z]+)",
    KIN=r"""(?:wife|husband|partner|spouse|boyfriend|girlfriend|fianc[eé]e?|son|daughter|kid|child
        |children|baby|twin|brother|sister|sibling|mom|mum|mother|dad|father|parent|grand\w+|dog
        |cat|puppy|kitten|pet|roommate|family)s?\b""",
    AILMENT=r"""(?:diabetes|asthma|allerg\w+|intoleran\w+|disease|disorder|syndrome|condition|adhd
        |disability|autism|dyslexia|epilepsy|arthritis|migraines|anxiety|depression|cancer|insomnia
        |lupus|crohn'?s|ibs|copd|hiv|gout|\w+(?:itis|osis|a?emia)
        |hypertension|blood pressure|cholesterol|eczema|pacemaker|implant|phobia|injury)\b""",
    OWNED=r"""(?:degree|phd|master'?s|bachelor'?s|car|bike|house|apartment|flat|garden|subscription
        |membership|licen[sc]e|passport|visa|business|company|job)\b""",
    STATE=r"""(?:vegan|vegetarian|pescatarian|allergic|diabetic|co?eliac|asthmatic|pregnant|deaf
        |breastfeeding|blind|colou?r[- ]?blind|dyslexic|autistic|disabled|(?:left|right)-handed
        |married|single|divorced|engaged|widowed|retired|unemployed|self-employed|sober|muslim
        |jewish|christian|catholic|hindu|buddhist|(?:\w+[- ])?intolerant|(?:gluten|dairy)[- ]free
        |afraid of|from|based|fluent|in (?:college|university|my \w+ year)
        |on (?:an?|the) <FEW_WORDS>(?:diet|plan))\b(?! <POINTS>)""",
    DOING=r"""(?:living (?:in|with|near)|working (?:at|for|as|in|from)|majoring|training for
        |(?:studying|learning)(?! (?:for|right|now|all|more))|moving to)\b(?! <POINTS>)""",
    A_ROLE=r"an? (?!(?:bit|little|lot|tad|few|mess)\b)\w",
    OWN=r"""(?:first |last |full |nick)?name|birthday|date of birth|(?:\w+ )?address|e-?mail|job
        |phone(?: number)?|number|occupation|major|hometown|time ?zone|pronouns|budget|goal|diet
        |(?:\w+ )?size|(?:native|first) language|blood type|hobby|hobbies|doctor|employer""",
    PREFERENCE=r"""<I>(?:<NOT>|<OFTEN> )?(?:like|love|enjoy|prefer|hate|dislike|stand|avoid) <THING>
        |<I_HAVE>always (?:liked|loved|enjoyed|hated|preferred) <THING>
        |i(?:'d| would) (?:rather|prefer) (?:not )?(?:to )?be (?:called|contacted|\w+ed by)
        |<I_AM>(?:(?:an? )?(?:big |huge )?fan of|into|interested in|passionate about) <THING>
        |(?:one of )?my (?:\w+ )?(?:favou?rite|preferred) (?!one|part)[\w -]+ (?:is|are) <THING>
        |(?:never|always|only|don'?t(?: ever)?|do not) (?:call|e-?mail|text|contact|phone) me\b
        |(?:you can |just )?call me <NAME>
        |(?:from now on,? (?:please )?|always )(?:answer|reply|respond|write|use|speak)\b""",
    FACT=r"""<I_AM>(?:(?:an? )?<STATE>|<DOING>|<A_ROLE>|\d\d? ?(?:years? old|yo\b))
        |(?:i'?m|i am) (?:\d\d|<NAME>(?: <NAME>)?)(?:[.!,]|$)
        |<I><NOT>?(?:live|work|study|teach|volunteer) (?:in|at|for|as|with|near|from) <THING>
        |<I><NOT>?(?:speak|own|drive|study|teach|play|practi[cs]e|collect|wear|use(?! to)) <THING>
        |<I>(?:suffer from|run an?|work) (?:<THING>|remotely)
        |<I><NOT>(?:eat|drink|smoke|drive|swim)\b(?! <POINTS>)
        |<I>(?:stopped|quit|gave up) (?:smoking|drinking|eating|using|taking|working|my job)\b
        |<I><OFTEN> (?!(?:thought|knew|think|feel|see|say|wonder|forget|had|\w+ed)\b)\w+ <THING>
        |<I>take [\w -]+ (?:daily|every (?:day|morning|night)|a day|for my)\b
        |(?:<I>|<I_HAVE>)(?:(?:moved|relocated|switched) (?:back )?(?:to|from)|grew up|graduated
            |got (?:married|divorced|engaged)|joined <NAME>|adopted an?
            |(?:started|got|took) (?:a new job|a job|working) (?:at|as|with|for))
        |(?:<I>was|<I_HAVE>been) <ADVERBS>(?:born|raised|diagnosed|(?:an? )?<STATE>)
        |<I_HAVE>(?:lived|worked|been (?:living|working|studying)) (?:in|at|for|as) <THING>
        |(?:<I_HAVE>|<I><NOT>have )(?:got )?(?!(?:to|been|\w+ed|never|seen|met) )<FEW_WORDS>
            (?:<KIN>|<AILMENT>|<OWNED>)
        |(?:(?:severely |very )?allergic|intolerant) to <THING>|\w+ (?:allergy|intolerance) here
        |my (?:only )?allerg(?:y is|ies are) <THING>
        |<I>take \w+(?:in|ol|ine|pril|pam|zole|ide|sartan|mab)\b
        |my (?:new |current )?<OWN>(?: is| are| has changed to|'s) (?:now )?<THING>
        |my <KIN>(?: <NAME>)?(?:'s name is| (?:is|are) (?:<A_ROLE>|named|called|\d|<STATE>)
            | (?:lives?|works?) (?:in|at|as|for) | has <FEW_WORDS><AILMENT>)""",
    # At the start, or after a comma: elsewhere it may be reported, wished for or denied.
    OPENING=r"(?:^|[,;] |\s[-–—] )(?:<LEAD>[,:!]? )*",
)
_KINDS = {
    MemoryType.PREFERENCE: _phrasing.compile("<OPENING><PREFERENCE>"),
    MemoryType.FACT: _phrasing.compile("<OPENING><FACT>"),
}
_NOT_MEANT = _phrasing.compile(
    r"""\?|^["“'‘]|\b(?:if(?! possible)|wish|suppose|imagine|pretend|maybe|translate|kidding|jk
    |said|says|wrote|asked|told|today|tonight|tomorrow|right now)\b"""
)
_QUESTION_AFTER = _phrasing.compile(
    r"""(?:[,;]| [-–—]) (?=(?:so |and |but )?(?:what|which|where|when|who|how|why|any|can|could|do
    |does|is|are|should|would|will)\b[^,;]*(?:[,;][^,;]*)?\?)"""
)
_VITAL = _phrasing.compile(
    r"\b(?:<AILMENT>|diabetic|co?eliac|pregnant|vegan|vegetarian|name|never|(?:n't|not) eat)\b"
)
_JOINT = _phrasing.compile(
    r",? (?:and|but) (?=(i\b|my )|(?:have|work|live|love|like|hate|prefer|am|own|speak) )"
)
# Quoted lines and sentences, and what follows a line that introduces someone else's text.
_NOT_THEIRS = re.compile(
    r"""(?imx) ^\ *>.*$ | ["“][^"“”]*\s[^"“”]*[.!?][^"“”]*["”]
    | ^(?!.*\b(?:about\ (?:me|myself)|my\ (?:details|info\w*|preferences))\b).*:\ *\n[\s\S]*"""
)
_TAKES_BACK = _phrasing.compile(
    r"^(?:(?:just|only) (?:kidding|joking)|jk|not really|(?:no,? )?wait|scratch that|well,? my)\b"
)
_GOES_ON = re.compile(r"(?i)(?:and|also|plus)(?: to)? (?!i\b|my\b)[\w-]+(?: [\w-]+)?(?: too)?[.!]?")


class SelfStatement(NamedTuple):
    text: str
    kind: MemoryType
    quote: str
    """The words of the message that it stands for, alone or with others."""

    @property
    def is_vital(self) -> bool:
        """Whether to forget it could do harm, or give offence."""
        return bool(_VITAL.search(self.text))


def self_statements(message: str) -> list[SelfStatement]:
    said: list[str] = []
    for sentence in prose_sentences(_NOT_THEIRS.sub(" ? ", message)):
        if said and _TAKES_BACK.search(sentence):
            said.pop()
        elif said and _GOES_ON.fullmatch(sentence):
            said[-1] += f" {sentence}"
        else:
            said.append(sentence)
    return [each for sentence in dict.fromkeys(said) for each in _in_sentence(sentence)][:_MOST]


def _in_sentence(sentence: str) -> Iterator[SelfStatement]:
    quote = sentence
    if question := _QUESTION_AFTER.search(sentence):
        quote, sentence = sentence[: question.end()].strip(), sentence[: question.start()]
    if len(sentence) > _LONGEST or _NOT_MEANT.search(sentence):
        return
    parts = _parts(sentence)
    # Apart, so that a change to one does not retire the other.
    for part in parts if all(map(_kind, parts)) else [sentence]:
        if kind := _kind(part):
            yield SelfStatement(part, kind, quote)


def _parts(sentence: str) -> list[str]:
    first, *rest = _JOINT.split(sentence)
    pairs = zip(rest[::2], rest[1::2], strict=True)
    return [first, *(part[0].upper() + part[1:] if own else f"I {part}" for own, part in pairs)]


def _kind(text: str) -> MemoryType | None:
    plain = text.replace("’", "'")
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(plain)), None)
