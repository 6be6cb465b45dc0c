"""How agents say that they did something, that it failed or worked, or that it is an aside."""

from core.phrasing import Phrasing

_SAID = Phrasing(
    CODE="[\ue000-\uf8ff]",
    CURED=r"fixed|solved|resolved|cured|cleared|sorted|worked around|recovered|unblocked|mitigated",
    IT=r"it|this|that|things|the (?:issue|problem|error|failure)s?",
    NOT=r"did not|didn['’]t|does not|doesn['’]t|would not|wouldn['’]t|cannot|can['’]t|won['’]t",
    SUBJECT=r"(?:I|we|you)(?:['’]ve| ha(?:ve|d)(?! to))?",
)

# What comes before the words that matter.
MARKER = _SAID.compile(r"^\s*(?:[-*•]|\d{1,2}[.)]|\(\d\)|step \d+[:.)]?)\s+|\s\(?\d\)\s")
LABEL = _SAID.compile(
    r"""^(?:(?P<goal>task|goal|request|objective|job)
    |(?P<result>results?|outcome|verif\w+|validation|check(?:ed)?|confirm\w+|afterwards|status)
    |(?P<trouble>symptoms?|problem|issue|errors?|alert|incident|context|observed|observation
      |(?:root )?cause|diagnosis|situation|impact|(?:ticket|incident|case|alert) \S+)
    |(?:the )?(?:fix(?:ed)?|solution|resolution|remedy|workaround|(?:step|action)s?(?: taken)?
      |procedure|runbook|details|summary|notes?|lesson(?: learned)?|tip|ran|commands?|tool call
      |what (?:worked|I did|helped|fixed it)|how to fix(?: it)?)
    )\s*:\s*"""
)
ASIDE = _SAID.compile(
    r"""^\W*(?:(?:I |we )?(?P<also>also)|unrelated|separately|by the way|btw|fyi|aside|as an aside
    |side ?note|reminder|note to self|p\.?s(?=[.:])|todo|off.topic|incidentally|in passing
    |on another note|while (?:I was |we were )?(?:there|at it|in there|waiting))\b[:,.]?\s*"""
)
ASKED = _SAID.compile(r"^(?:(?:\w+ ){0,2}(?:asked|told) (?:me |us )?to |how to )")
NOTICED = _SAID.compile(
    r"^(?:<SUBJECT> )?(?:hit|got|saw|seeing|getting|noticed|found|ran into|encountered)(?: that)? "
    r"|^(?:after that|afterwards|then|finally),? "
)
LEAD = _SAID.compile(
    r"""^(?:(?:and|then|so|but|first|second|third|last(?=,)|next|finally|lastly|afterwards?
    |after that|now|just|also|simply|always|please|manually|quickly|eventually|later|instead|again
    |successfully|temporarily
    |once (?:that (?:is|was) )?done|in the end|(?P<subject><SUBJECT>)|(?:have|had|needs?|needed) to
    |to (?:verify|confirm|check)(?=,)|to fix(?: <IT>)?|must|should|can|remember to|be sure to
    |the (?:fix|solution|trick|cure|workaround|remedy) (?:is|was)(?: to)?
    |what (?:worked|helped|fixed it) (?:is|was)(?: to)?
    |(?P<by>(?:<CURED>|fix)(?: <IT>)? by|ended up|by|after|before|followed by)
    |<CURED>(?: <IT>)?(?: with| using| via)(?= <CODE>)),?\s+)*"""
)
CONDITION = _SAID.compile(r"^(?:if|when(?:ever)?|in case|once)\s")
WARNING = _SAID.compile(r"^(?:do not|don['’]t|never|avoid)\s")

# How a sentence is built. A hard joint always parts two clauses, and a soft one may.
JOINT = _SAID.compile(
    r"""(?P<hard>\s*(?:;|->|→|=>)\s*|,?\s+(?:and\s+)?then\s+|,\s+(?:so|but|which)\s+
      |,?\s+(?:until|once|and|so|but|after)\s+(?=(?:I|we)\s))
    |(?P<soft>,?\s+and\s+|,\s+|:\s+|\s[-–—]\s
      |(?<!followed)\s+(?=(?:after|before|by|followed by)\s))"""
)
SUBORDINATE = _SAID.compile(
    r"""\s(?:when(?:ever)?|if|until|unless|that|which|who|whose|whether|where|so|because|since|while
    |once|as|after|before|why|what|how)\s|[,:(;]|\s[-–—]\s"""
)
FINITE = _SAID.compile(
    r"""\b(?:is|are|was|were|has|have|had|keeps|kept|<NOT>|takes|took|went|goes|gets|got|gave|stuck
    |fail(?:ed)?(?= (?:with|on|in|at|because|after|to|when|for|during)\b|\W*$)|fails|crashe[sd]
    |hangs|hung|die[sd]|broke|breaks|time[sd] out|shows|showed|says|said|returns|throws|threw
    |(?<=s )(?:crash|hang|abort|die|break|time out|get|keep|return|show|take)
    |(?:runs|starts|loads|looks|connects)(?= without| again)|\w+s(?= fine| normal| cleanly| good)
    |passes|passed|succeed(?:s|ed)|works|completes|dropped)\b"""
)
MISSING_COMMA = _SAID.compile(r"^((?:after|before) \w+ing [^,]*?)(?= (?:I|we) )")
PASSIVE = _SAID.compile(
    r"^(?=(?:the|an?|all|both) |(?-i:\w+[A-Z]))(?P<thing>(?:[^\s,;:]+ ){1,5}?)"
    r"(?:was|were|ha(?:s|ve) been)(?: then)? (?P<verb>\w+)"
)
NO_DEED = _SAID.compile(
    r"""^(?:(?:found|noted) (?:that|out)|got |left |turned out|\S+ (?:of|by)\s
    |\S+(?<!ed)(?: \w+)? \w{3,}ed(?: (?:in|on|at|by|with|after|because)\b|$))"""
)
POINTS_BACK = _SAID.compile(
    r"^(?:\S+ )?(?:it|them|they|this|those|her|him|that \w+$)(?!\w)|\bthey\b"
)
OLD_VALUE = _SAID.compile(r" from \S*\d\S*(?= to \S*\d)")

# How things went.
TROUBLE = _SAID.compile(
    r"""\b(?:fail|crash|h[au]ng(?:s|ing)?\b|time[sd]? ?out|stuck|block|bro?ke|unable|<NOT>|couldn
    |denied|refus|reject|expired|missing|conflict|die[sd]\b|slow|abort|full\b|locked|twice|duplicate
    |wrong|invalid|stale|flak|leak|exceed|corrupt|complain|lost|out of|in use|too (?:many|lar|lon)
    |not |never|no |[45]\d\d\b|alert|red\b|bounc|garbled|threw|throws|empty|null|down\b
    |unreachable|mismatch|piling|growing|dropped|outage|warning)
    |error|exception|killed|backoff"""
)
# An act that nobody meant is the trouble, unless the sentence goes on to mend it.
MISHAP = _SAID.compile(
    r"^[^,;]*\b(?:by (?:mistake|accident)|accidentally)\b(?!.*(?:[,;]| so | then ))"
)
WENT_WRONG = _SAID.compile(
    r"""^(?:and |but )?(?:it |that |this |they )?(?:still |also )?
    (?:fail|crash|h[au]ng|error|timed out|died|got|gave|threw|hit)"""
)
IN_VAIN = _SAID.compile(
    r"""\b(?:<NOT> (?:help|work|fix|change|matter)|no (?:effect|difference|luck|change|use)
    |to no avail|in vain|changed nothing|without (?:success|effect|luck)|made it worse|dead end
    |was(?:n['’]t| not) enough)\b"""
)
CURED_IT = _SAID.compile(
    r""",?\s+(?:which |and that |that )?(?:(?:<CURED>|fixes|solves|resolves|clears) <IT>(?: up)?
    |did the trick|helped|helps|worked|was the fix)\b.*$"""
)
WENT_WELL = _SAID.compile(
    r"""\b(?:pass(?:es|ed|ing)?|succe\w+|work(?:s|ed|ing)|green|healthy|running|ready|stable|clean
    |no (?:more|longer)|any ?more|without|gone|went away|again|now|back (?:to|up|under)|fine|ok
    |normal(?:ly)?|complete[sd]|finishe[sd]|drop(?:s|ped)|fell|down to|shows?|returns?|serves?
    |reports?|match(?:es|ed)?|200|zero|stopped|confirmed|<CURED>|went through|appears?|arrive[sd]
    |delivered|(?:is|are) back)\b"""
)
SHOWS = _SAID.compile(
    r"""^<CODE> (?:\w+ )?(?:show|report|list|return|print|confirm|reveal|sa[yi]|g[ai]ve|output|point
    |pass|succeed|work|found|came up|ran|went through
    |(?:is|was|came back|comes back) (?:fine|ok|clean|green|empty))"""
)
