"""The English that the rules know. Sets named in the plural hold keys (see `key_of`)."""

import functools
import re

import Stemmer

from memory.indexing.terms import fold


def _spelt(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _groups(groups: str) -> list[list[str]]:
    return [group.split() for group in groups.split(",")]


def _any(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{phrases})(?!\w)", re.IGNORECASE)


# Grammar, as spelt

ARTICLE = _spelt("a an the")
POSSESSIVE = _spelt("my our his her their its your 's")
COPULA = _spelt("is are am was were be been being remains remain stays : =")
MODAL = _spelt("can must will shall should may might could would")
AUXILIARY = (COPULA - _spelt("be been being")) | MODAL | _spelt("has have had do does did")
NEGATION = _spelt("not no never nobody none neither nothing")
BACK_REFERENCE = _spelt("it he she they its his her their")
PREPOSITION = _spelt(
    """about above across after against among around as at before behind below between by during
    except for from in inside into near of on onto outside over per since than through to under
    unless until via when whenever where while with within without if"""
)
CONDITION = _spelt("for when whenever if during unless except while without outside before after")
FUNCTION = (
    ARTICLE | POSSESSIVE | COPULA | AUXILIARY | NEGATION | BACK_REFERENCE | PREPOSITION
) | _spelt(
    """i me we us you him them this that these those there here and or but so because which who
    whose what how all any every each some both everyone everybody everything anyone someone else
    also too very just only still now already again currently today anymore longer more instead
    actually really fully completely entirely officially finally successfully exactly solely then
    recently yet ever always please up down out off back away going forward onward onwards well
    henceforth immediately effective nowadays permanently total rather such own"""
)

# Stems

_IRREGULAR = _groups(
    """become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    choose chose chosen, come came, drink drank, drive drove driven, eat ate eaten, fall fell,
    feel felt, find found, fly flew flown, freeze froze frozen, get got gotten, give gave given,
    go went gone, grow grew grown, hold held, keep kept, lead led, leave left, lose lost, make made,
    meet met, pay paid, ride rode, rise rose risen, run ran, say said, see saw seen, sell sold,
    send sent, shrink shrank, sit sat, speak spoke spoken, spend spent, strike struck, swim swam,
    take took taken, teach taught, tell told, think thought, wear wore worn, win won,
    withdraw withdrew withdrawn, write wrote written"""
)
_BASES = {form: base for base, *forms in _IRREGULAR for form in forms}
# Close enough to name the same attribute, and too loose to call two texts duplicates.
_NEAR_SYNONYMS = _groups(
    """start begin commence kickoff, end expire expiry expiration, launch ship golive,
    own owner ownership belong, maintain maintainer maintenance, lead leader head,
    cost price priced, limit cap capped ceiling maximum max quota, minimum min,
    require need mandatory compulsory, allow permit permitted, live reside,
    documentation doc, repository repo, database db, configuration config, production prod,
    application app, employee staff, customer client, mother mum mom, father dad,
    apartment flat, favourite favorite preferred prefer preference, colour color, licence license,
    subscribe subscription, due deadline, retention retain, pay payment, approve approval,
    deploy deployment, deliver delivery, defend defence defense, renew renewal, depart departure,
    arrive arrival, allergic allergy, meeting meet, retry retried, phone telephone,
    audit auditor, responsible responsibility, freeze frozen"""
)


def stem_of(word: str) -> str:
    word = _BASES.get(word, word)
    return str(Stemmer.Stemmer("english", 0).stemWord(word)) if word.isalpha() else word


_CANONICAL = {stem_of(word): stem_of(group[0]) for group in _NEAR_SYNONYMS for word in group}


@functools.lru_cache(maxsize=20_000)
def key_of(word: str) -> str:
    """What a word shares with its inflections and near synonyms."""
    stem = stem_of(fold(word))
    return _CANONICAL.get(stem, stem)


def is_past_form(word: str) -> bool:
    return word in _BASES or (len(word) > 3 and word.endswith("ed") and not word.endswith("eed"))


def _keys(words: str) -> frozenset[str]:
    return frozenset(map(key_of, words.split()))


# Verbs

CHANGES = _keys(
    """change move switch migrate raise lower increase decrease reduce cut bump extend shorten
    upgrade downgrade update rename reschedule postpone delay push slip shift scale transfer
    reassign hand replace relocate become promote revise adjust double halve triple grow rise
    shrink succeed swap correct tighten relax expand appoint inherit port rewrite bring trim
    renew retime renegotiate amend boost slash widen narrow"""
)
ENDINGS = _keys(
    """stop quit drop cancel remove discontinue cease revoke retire abandon abolish scrap strike
    lift withdraw end lose sell leave resign ditch terminate ban prohibit forbid waive eliminate
    decommission disable unsubscribe delete exclude dismiss suspend"""
)
MOVES = _keys("move migrate port upgrade downgrade rewrite scale rename")
OWN_ENDINGS = _keys("unsubscribe leave quit resign lose")
"""These end something of their subject's, and nothing of their object's."""
NOT_OF_PLACE = _keys("work employ study bank insure report marry engage write build commute")
"""Of `POINTS_TO_ONE`, those whose value is not where the subject is."""
HEADS = _keys("user member employee seat attempt try retry time instance")
"""Loose names for what another sentence may count by its own."""
HANDOVERS = _keys("hand pass transfer sell give cede")
# They join a subject to its value, and say little of their own.
LIGHT_VERBS = _keys(
    """set get go take make hold run use happen occur schedule book plan stand sit come last keep
    configure put place give do fall worth locate base slate turn date time"""
)
VERBS = (CHANGES | ENDINGS | LIGHT_VERBS) | _keys(
    """accept access allow answer approve arrive attend bill block build buy carry chair charge
    close commute connect contain cost cover depart depend deploy drink drive eat employ enforce
    enjoy expose fail fire fly follow handle hate host include join know launch lead like limit
    listen live log look love maintain manage meet offer open operate oversee own pass pay play
    point prefer provide publish read receive refresh reimburse renew rent report require retain
    retry return rotate sample save say see send serve sign smoke speak spend start stay store
    study subscribe support sync teach think track travel trigger visit wait want wear weigh write
    earn feel find believe value share plan hope try belong route target default work call owe
    poll load unload
    complete finish clear adopt hire expire teach sleep walk cook rank score"""
)

NEVER_NOUN = _spelt("require need include expire depend belong contain allow receive accept cost")

# Relations with room for one value

HELD_BY_ONE = _keys(
    """own lead manage maintain chair run handle oversee responsible charge sponsor assign hold
    supervise coordinate direct operate captain administer oncall after"""
)
"""One holder for each thing, though a holder may have many things."""
POINTS_TO_ONE = {
    key_of(verb): frozenset(leads)
    for verb, *leads in _groups(
        """live in at on, base in at of, locate in at on, headquarter in, host on in at by with,
        work at for, employ by at, report to, marry to, engage to, store in on at, keep in at on,
        run on in at, issue to, park in at, move to, sit in on at, build with on in, write in,
    listen on, point to at, default to,
        set to, pin to at, study at, bank with, deploy to on in, serve from by, power by,
        insure with by, commute by, hold in at, place in at, meet in at, assign to, route to,
        go to, provide by, supply by, do by, bill in, stay at in"""
    )
}
"""A verb, and the prepositions after which its subject has one value."""
SINGLING_OUT = _keys("favourite primary main default current sole only official next")
ATTRIBUTES = _keys(
    """status state level mode colour format language region zone tier plan priority severity
    version name title role address location city country timezone currency theme editor branch
    provider vendor method strategy policy algorithm engine backend framework protocol type size
    owner lead manager job employer venue room stage phase model channel frequency cadence shell
    port floor dock desk gate rack diet car phone laptop browser bank occupation"""
)
ASPECTS = (ATTRIBUTES | HELD_BY_ONE | LIGHT_VERBS) | _keys(
    """count number amount value rate period length duration interval limit cost due start end
    retention timeout dose fee total capacity speed age weight height threshold setting slot
    lifetime lifespan frequency window terms allowance budget ownership user"""
)
"""A "launch date" is about the launch, and a "launch party" is not."""
ONE_OF_MANY = _keys(
    """friend colleague coworker sister brother sibling son daughter child kid cousin nephew niece
    aunt uncle neighbour neighbor pet dog cat hobby interest member attendee participant guest
    customer contributor perk benefit feature tag label note todo task item idea tip lesson goal
    reminder example skill allergy dependency error warning info debug bug issue risk question
    answer decision action finding fact observation result step rule requirement like dislike
    teammate fan event log alert commit incident visit read watch done fix add"""
)

# What a statement is limited to

SCOPES = _keys(
    """production staging development dev test qa sandbox canary preview local locally ci
    weekday weekend holiday winter summer spring autumn morning afternoon evening night overnight
    peak offpeak mobile desktop internal external domestic international legacy trial free premium
    enterprise secondary backup replica fallback"""
)
PERIOD = _spelt("morning afternoon evening night overnight weekend spring summer autumn winter")
REGIONS = _keys(
    """africa america asia europe oceania scandinavia eu uk us usa argentina australia austria
    belgium brazil britain canada chile china colombia denmark egypt england finland france germany
    greece india indonesia ireland israel italy japan kenya korea mexico netherlands nigeria norway
    pakistan poland portugal russia scotland spain sweden switzerland thailand turkey ukraine
    vietnam wales california florida texas"""
)
OPPOSITE_ATTRIBUTES = [
    (_keys(one), _keys(other))
    for one, other in (
        ("start open launch issue", "end close finish due"),
        ("minimum", "maximum"),
        ("depart", "arrive return"),
        ("read", "write"),
        ("send", "receive"),
        ("upload", "download"),
        ("import", "export"),
        ("buy", "sell"),
    )
]
UNINFORMATIVE = _keys(
    "only new current latest old previous whole entire single overall team company"
)

# Each line is a scale. A thing is at one of its points, which bars part.
_SCALES = """
    enabled on active activated reactivated reinstated restored | disabled off inactive deactivated
    active reactivated reinstated restored | suspended paused churned closed cancelled terminated
    up online healthy operational reachable available recovered restored | down offline unhealthy
    healthy operational stable recovered | degraded unreachable failing broken
    green passing passes | red failing fails broken
    open reopened unresolved outstanding | closed resolved fixed
    broken | fixed repaired working works
    pending waiting awaiting | approved accepted granted merged signed | rejected denied declined
    pending waiting awaiting progress underway ongoing | done complete completed finished cancelled
    blocked stuck hold paused | unblocked resumed done complete completed finished shipped
    draft | final finalised finalized published approved signed
    unpaid overdue outstanding | paid settled
    vacant open | filled
    private | public
    alpha | beta | ga generally
    optional | required mandatory compulsory
    allowed permitted | forbidden prohibited banned disallowed blocked
    supported | deprecated retired
    running live | stopped paused retired decommissioned
    single | engaged | married | divorced separated widowed
    readonly | writable readwrite
    manual manually | automatic automatically automated
    synchronous synchronously | asynchronous asynchronously
    fulltime | parttime
    remote remotely | onsite hybrid
    frozen | thawed lifted
    empty | full
    true yes | false no
    unknown unclear | identified found
    valid | expired revoked
    available stock | unavailable sold discontinued
    scheduled planned confirmed booked | cancelled canceled
"""
_POINTS = [[_spelt(point) for point in scale.split("|")] for scale in _SCALES.strip().splitlines()]
STATE = frozenset(word for scale in _POINTS for point in scale for word in point)
_OPPOSED = frozenset(
    (a, b)
    for scale in _POINTS
    for one in scale
    for other in scale
    if one is not other
    for a in one
    for b in other
)


def are_opposed(a: str, b: str) -> bool:
    shorter, longer = sorted((a, b), key=len)
    is_denied = len(shorter) > 3 and longer.removesuffix(shorter) in ("un", "in", "non", "dis")
    return is_denied or (a, b) in _OPPOSED


# How a sentence is meant

UNSURE = _any(
    r"maybe|perhaps|possibly|probably|might|could(?! not)|would|should|apparently"
    r"|reportedly|allegedly|supposedly|rumou?r\w*|seems?|appears? to|unconfirmed|unverified|whether"
    r"|^(?:if|unless|suppose|imagine|assuming|what if|once(?! an? )|when|in case|let us|todo"
    r"|idea|draft)"
    r"|(?:think|thinks|thinking|thought|believes?|guess|suspects?|heard|wonder\w*|doubts?)"
    r"|consider(?:s|ed|ing)|propos(?:es?|ed|ing)|proposal to|^proposal|idea of|suggest\w*"
    r"|recommend\w*|hop(?:e|es|ed|ing)|wish\w*|tempted"
    r"|(?:plans|planned|planning|(?:i|we|they) plan|aims?|intends?|threaten\w*|tried|trying) to"
    r"|(?:wants?|wanted|needs?|going|about|pushing|likely|expected|ought) to (?:switch|move"
    r"|change|raise"
    r"|lower|stop|drop|replace|migrate|take|leave|quit|cancel|upgrade|increase|reduce|become)"
    r"|(?<!user )wants (?!to|an? )|ask(?:s|ed|ing)|request(?:ed|ing)|claim(?:ed|s that)"
    r"|(?<!user )(?:says|said"
    r"|told)(?! (?:us |me )?(?:s?he|they) )|according to (?!the)"
    r"|evaluating|exploring|discuss\w+|debating|hypothetic\w+|in theory|some ?day|eventually"
    r"|not sure|unsure|undecided|tentative\w*|not (?:yet )?(?:been )?(?:decided|confirmed)"
    r"|for example|e\.g\.|pretend\w*|jok(?:e|ed|ing)|dream\w*"
)
NOT_YET = _any(
    r"(?-i:may)|will (?:be )?(?:switch|move|change|raise|lower|stop|drop|replace|migrate"
    r"|take over|leave"
    r"|increase|reduce|become|rise|go up|no longer|upgrade)\w*|soon|in the future"
    r"|(?:starting|from|beginning|as of|^) ?next (?:week|month|quarter|year)"
    r"|will [^.]{1,60} next (?:week|month|quarter|year)"
)
EARLIER = _any(
    r"(?:was|were|went) [^.]{1,40} (?:twice|times|for (?:an?|\d+) (?:minute|hour|day)s?)(?! an? )|"
    r"(?<!is )(?<!are )used to|formerly|previously|originally|initially"
    r"|(?<!is )(?<!are )back (?:in|then|when)"
    r"|at the time|years ago|as a (?:child|kid|student)|historically|in the past|^before|^until"
)
UNCHANGED = _any(
    r"not (?:yet )?(?:been )?(?:lifted|removed|cancell?ed|dropped|revoked|changed|moved|stopped)"
)
PASSING = _any(
    r"(?:delayed|late|closed)[^.]{0,30} today|this \w+day|(?:today|tomorrow|tonight)'s|"
    r"temporar\w+|briefly|for now|for the (?:day|week|moment|time being)"
    r"|(?<!as of )(?<!starting )(?<!from )(?<!since )this (?:week|time)|tonight|sometimes"
    r"|occasionally|on (?:holiday|vacation)"
)
ADDING = _any(
    r"also|as well|too|another|extra|additional\w*|in addition|alongside|besides|a second|co-"
    r"|one of"
)
CHANGING = _any(
    r"now|no longer|any ?more|instead|these days|nowadays|going forward|henceforth|as of|after all"
    r"|effective|(?:t[ao]\w+) over|from (?:today|here on)|is back|are back|(?:the|our|my|a"
    r"|user's) new|again|^new|starting (?:this|today|on)|since (?:the|last|yesterday)"
    r"|(?:went|gone) (?:up|down) (?:to|from|by)|(?:was|been) (?:named|elected|made)|pass(?:ed"
    r"|es) to"
    r"|picked up|traded|handed"
)
REPLACING = _any(r"instead|from now on|going forward|henceforth")
LEAVING = _any(
    r"g[ai]ven? up|(?:returned|(?<!be )back|graduated|recovered|discharged) from"
    r"|stepped down as"
    r"|(?:turned|switched|shut) (?:off|down) (?:the|our|all)"
)
PREFACE = re.compile(
    r"(?i)^(?:(?:correction|updated?|edit|fyi|heads[- ]up|actually|sorry|news|psa|confirmed"
    r"|scratch that|change)\b[^:,.]{0,30}(?::|,| - | — ) *)"
)
