"""The English that the rules know. Sets named in the plural hold keys (see `key_of`)."""

import Stemmer

from core.text_caches import cached_briefly
from memory.indexing.terms import fold


def _spelt(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _groups(groups: str) -> list[list[str]]:
    return [group.split() for group in groups.split(",")]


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

ONLY_ENGLISH = FUNCTION - _spelt(
    """a all also am an as be but by can do had has he her i in me no on or over per so still such
    total under up us via was will"""
)
"""Less those that are common in other languages too."""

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


@cached_briefly(20_000)
def key_of(word: str) -> str:
    """What a word shares with its inflections and near synonyms."""
    stem = stem_of(fold(word))
    return _CANONICAL.get(stem, stem)


def is_past_form(word: str) -> bool:
    return word in _BASES or (len(word) > 3 and word.endswith("ed") and not word.endswith("eed"))


def keys(words: str) -> frozenset[str]:
    return frozenset(map(key_of, words.split()))


# Verbs

CHANGES = keys(
    """change move switch migrate raise lower increase decrease reduce cut bump extend shorten
    upgrade downgrade update rename reschedule postpone delay push slip shift scale transfer
    reassign hand replace relocate become promote revise adjust double halve triple grow rise
    shrink succeed swap correct tighten relax expand appoint inherit port rewrite bring trim
    renew retime renegotiate amend boost slash widen narrow"""
)
ENDINGS = keys(
    """stop quit drop cancel remove discontinue cease revoke retire abandon abolish scrap strike
    lift withdraw end lose sell leave resign ditch terminate ban prohibit forbid waive eliminate
    decommission disable unsubscribe delete exclude dismiss suspend"""
)
# They join a subject to its value, and say little of their own.
LIGHT_VERBS = keys(
    """set get go take make hold run use happen occur schedule book plan stand sit come last keep
    configure put place give do fall worth locate base slate turn date time"""
)
VERBS = (CHANGES | ENDINGS | LIGHT_VERBS) | keys(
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
