"""What English sentences say of themselves: their kind, their cause and their effect."""

import re
from typing import NamedTuple

from core.sentences import sentences
from memory.indexing.terms import query_terms
from memory.models import MemoryType as T

ROLE_LABEL = re.compile(r"(?im)^(user|human|assistant|ai|tool): ")

_LONGEST_SENTENCE = 600
_CODE = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"^(?:[-*>#]+|\d+[.)]) +")


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})(?!\w)", re.IGNORECASE)


# The first that matches wins.
_KINDS = {
    T.LESSON: _any(
        r"lessons?|learn(?:ed|t)|takeaway|next time|from now on|in (?:the )?future|in hindsight"
        r"|should have|never again"
    ),
    T.DECISION: _any(
        r"decided|decision(?: is|:)|agreed (?:to|on|that)|chose|opted|settled on|went with"
        r"|going with|(?:we|i)(?:'ll| will) (?:use|adopt|go with|switch|move|keep|drop|replace)"
        r"|let's (?:use|adopt|go with|switch|move|keep|drop|replace)|switch(?:ed|ing) to"
    ),
    T.BLOCKED: _any(
        r"(?<!longer )(?<!not )blocked|blockers?|stuck|waiting (?:on|for)|on hold"
        r"|(?:cannot|can't|unable to) (?:\w+ ){1,4}(?:until|without)"
        r"|(?:cannot|can't) (?:proceed|continue)"
    ),
    T.OUTCOME: _any(
        r"outcome:|result:|as a result|succeeded|(?:that|it|this) (?:worked|helped|did it)|fixed"
        r"|resolved|shipped|completed|finished|(?:is|are|went) (?:now )?(?:live|green|done|passing)"
        r"|now (?:pass|work|run|take)\w*|(?:pass|work)\w* (?:now|again)|tests? pass(?:es|ed)?"
        r"|(?:dropped|fell|improved) (?:to|by|from)|back to normal|deployed|merged"
    ),
    T.INCIDENT: _any(
        r"outage|incident|crash\w*|fail(?:s|ed|ing|ures?)?|went down|broke|tim(?:ed|ing) out"
    ),
    T.GOAL: _any(r"goal|objective|(?:we|i) (?:want|aim|plan|intend|need) to"),
    T.HYPOTHESIS: _any(r"suspect|hypothesis|maybe|perhaps|might be|my guess"),
    T.EVIDENCE: _any(r"shows?|showed|measured|found that|confirm(?:s|ed)|turn(?:s|ed) out|noticed"),
}
_UNDECIDED = _any(r"(?:not|n't|never|yet to) (?:\w+ )?(?:decided|agreed|fixed|resolved|finished)")

# Each with how surely it speaks of cause. The cause follows these ...
_BEFORE_CAUSE = {
    _any(
        r"because(?: of)?|due to|owing to|thanks to|on account of|as a (?:result|consequence) of"
        r"|(?:caused|driven|triggered|prompted|blocked|forced) by|(?:stem\w*|came|comes) from"
        r"|(?:comes?|came|was|is) down to|traced (?:\w+ ){0,6}?to|in (?:response|reaction) to"
        r"|(?:cause|reason|culprit) (?:is|was)|blocked on|in light of"
    ): 1.0,
    _any(
        r"(?:ever )?since|now that|given(?: that)?|waiting (?:on|for)|to (?:cope with|deal with|fix"
        r"|(?:work|get) around|address|avoid|stop|prevent|(?:make up|compensate) for|cover|offset)"
        r"|to (?:comply|keep up) with"
    ): 0.9,
    _any(r"after|following|once|^with|without|^when|^while|(?:^|(?<=, ))as(?! a )|citing"): 0.8,
}
# ... and comes before these.
_AFTER_CAUSE = {
    _any(
        r"(?:led|leads|leading) to|result(?:ed|s|ing) in|caus(?:ed|es|ing)|therefore|as a result"
        r"|(?:is|was|'s) (?:why|what)|which (?:meant|means|made|left|is why)|forc(?:ed|es|ing)"
        r"|triggered|prompted|explains|accounts? for|hence|consequently|^so"
        r"|(?<=[,;] )so|so(?= (?:we|i|the)\b)"
    ): 1.0,
    _any(r"meant|means|(?:has|have) left|left us|set off|(?<=^that |^this )\w{2,}(?:ed|s)"): 0.8,
}
_REASON_FIRST = re.compile(
    r"(?i)^the (?:\w+ )?(?:reason|cause) (?:for |of |why |that )?(?!is |was )(.+?)"
    r" (?:is|was) (?:that |because |(?!.* (?:is|was) ))(.+)"
)
_FINDING = _any(
    r"turn(?:s|ed) out|root cause|culprit|traced|explain(?:s|ed)|(?:figured|worked) (?:it )?out"
    r"|found (?:it|out|the|why|where|what)|(?:see|know) (?:why|what)|solved|finally|discovered"
    r"|that(?:'s| is| was) what|that accounts for|post-?mortem"
    r"|the (?:real )?(?:cause|reason|source)|track\w+ (?:\w+ ){0,4}down|to the bottom of|no wonder"
    r"|diagnos\w+|reali[sz]ed|investigation|responsible for|to blame|all along"
)
# Grammar, and no topic's words: the perfect, the progressive, negation and "now".
_CHANGE = _any(
    r"(?:ha(?:s|ve|d)|\w+'ve) (?:\w+ )?(?:\w+e[dn]|to|left|lost|cut|put|got|gone|set)"
    r"|(?:is|are|am|keeps?|been|\w+'re|i'm) (?:\w+ )?\w+ing|now|any ?more"
    r"|\w+n't|cannot|no|not|never|nobody|nothing|only|too|off|down|out"
)
_REQUEST = re.compile(
    r"(?i)^(?:(?:and|also|now|then|ok|okay|great),? )*(?:please|can|could|book|draft|add|move"
    r"|remind|send|put|set|make|write|find|check|list|tell|give|show|print|look|help|tidy|fix"
    r"|rename|close|update|clean|summari[sz]e"
    r"|(?:i|we)(?:'ll| will| can) (?!use|adopt|go|switch|keep|drop|not))\b"
)
_REFERENCE = re.compile(r"(?i)\b(?:the|th(?:at|ose|is|ese)|such an?) ((?:[\w'-]+ ?){1,3})")


class Clauses(NamedTuple):
    cause: str
    effect: str
    sureness: float


def prose_sentences(text: str) -> list[str]:
    """Code is left to the source."""
    pieces = sentences(_CODE.sub("\n", text))
    plain = (_BULLET.sub("", " ".join(piece.split())) for piece in pieces)
    return [sentence[:_LONGEST_SENTENCE] for sentence in plain if sentence]


def kind_of(sentence: str) -> T:
    sentence = sentence.replace("’", "'")
    if sentence.endswith("?") or _UNDECIDED.search(sentence):
        return T.CONTEXT
    return next((kind for kind, cue in _KINDS.items() if cue.search(sentence)), T.CONTEXT)


def says_something(clause: str) -> bool:
    """Or else it only points back, as "that" and "because of all this" do."""
    return bool(set(query_terms(clause)) - _FILLER)


_FILLER = set(
    query_terms("ok okay yes yeah right well thanks got noted understood sure partly exactly now")
)


_PLEASANTRIES = _FILLER | set(
    query_terms(
        "hi hello hey bye goodbye good morning evening night day great nice cool awesome perfect"
        " thank welcome cheers lol haha see later soon help problem glad happy care take fine much"
    )
)


def is_small_talk(text: str) -> bool:
    return set(query_terms(text[:300])) <= _PLEASANTRIES


def clauses(sentence: str) -> Clauses | None:
    sentence = sentence.replace("’", "'")
    if named := _REASON_FIRST.match(sentence):
        return Clauses(named[2].strip(" ."), named[1], 1.0)
    cues = [
        (-sureness, found.start(), cause_follows, found)
        for cause_follows, table in ((True, _BEFORE_CAUSE), (False, _AFTER_CAUSE))
        for cue, sureness in table.items()
        if (found := cue.search(sentence))
    ]
    if not cues:
        return None
    # Where "caused" and "caused by" both match, the longer is meant.
    doubt, _, cause_follows, found = min(cues, key=lambda cue: (cue[0], cue[1], -cue[3].end()))
    before, after = (
        part.strip(" ,;:.") for part in (sentence[: found.start()], sentence[found.end() :])
    )
    if not cause_follows:
        return Clauses(before, after, -doubt)
    if not says_something(before):
        after, _, before = after.partition(",")
    return Clauses(after.strip(), before.strip(), -doubt)


def is_news(sentence: str) -> bool:
    """As against a question, an errand or a word of assent."""
    is_errand = _REQUEST.search(sentence.replace("’", "'")) and not _gives_a_reason(sentence)
    is_asked = sentence.endswith("?") or is_errand
    return not is_asked and len(set(query_terms(sentence)) - _FILLER) >= 2


def _gives_a_reason(sentence: str) -> bool:
    return (parts := clauses(sentence)) is not None and parts.sureness > 0.8


def references(text: str) -> list[str]:
    """What it takes to be known: "those findings", "the crashing worker"."""
    return _REFERENCE.findall(text)


def tells_of_change(text: str) -> bool:
    """Or of a lack. What only describes how things are is seldom a cause or an effect."""
    return bool(_CHANGE.search(text.replace("’", "'")))


def is_a_finding(text: str) -> bool:
    """Whether it tells a cause that came to light after its effect."""
    return bool(_FINDING.search(text))
