"""The English verbs in which work is reported, and the bare form of each."""

import re
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

# Those between two commas can stand for each other in a step.
_SENSES = """
    run execute invoke do use call trigger rerun retry redo repeat resubmit replay requeue kick,
    check verify confirm ensure validate test watch monitor assert recheck,
    find look search locate identify list query inspect examine read review grep describe view
    open trace fetch get pull download note print tail filter detect determine,
    set change update edit patch configure adjust modify correct switch point add put append insert
    write specify define bump raise increase extend lower reduce decrease cap limit pin upgrade
    downgrade scale resize expand grow shrink tune override fill enter
    halve double implement introduce,
    delete remove drop clear purge flush prune clean wipe evict invalidate free empty truncate
    uninstall discard strip trim revoke deactivate,
    restart reboot reload bounce recycle redeploy relaunch refresh rerun resume,
    stop pause halt kill terminate cancel abort shut suspend disable end,
    start resume launch enable boot activate bring unpause reenable,
    create make generate issue provision recreate regenerate reissue renew rotate mint draft prepare
    build compile rebuild file raise,
    send email mail notify tell inform message reply contact ping ask request remind page announce
    post forward escalate,
    deploy ship release publish roll promote upload push apply install reinstall,
    revert rollback undo restore recover, copy clone duplicate back snapshot save store export dump
    put,
    submit resubmit send,
    move transfer migrate shift skip, merge join combine squash, refund reimburse credit repay,
    unlock unblock release, lock block freeze quarantine isolate ban, close resolve finish complete,
    mark flag label tag, compare diff match reconcile, replace swap substitute, wait sleep,
    assign grant give allow approve authorize authorise whitelist allowlist, wrap guard surround,
    convert encode reencode transform cast parse format normalize normalise, sync resync reindex,
    accept acknowledge archive attach await backfill bind book bypass cache calculate capture charge
    checkout choose click collect comment commit compress compute connect continue cordon count cut
    decode decrypt deduplicate detach disconnect document drain drive
    encrypt enrol enroll escape exclude
    explain extract fail-over fix force go ignore import include index initialize initialise invite
    keep leave link load log map measure mock mount mute navigate offer order paste pass pay pick
    place plan press profile provide queue reattach rebase reconnect record redirect register reject
    remount rename reopen repair report reproduce reschedule reset return rewrite route scan
    schedule seed select share sign silence sort split ssh stage stash stub subscribe take
    throttle toggle translate try turn type uncordon unmount unset unzip vacuum analyze analyse
    void warm zip
"""
_IRREGULAR = """
    run ran, rerun reran, do did, redo redid, undo undid, find found, get got, write wrote,
    rewrite rewrote, make made, build built, rebuild rebuilt, send sent, tell told, bring brought,
    give gave, freeze froze, take took, keep kept, leave left, go went, pay paid, choose chose,
    grow grew, shrink shrank, override overrode, bind bound, drive drove, sleep slept
"""
_NO_DEED = re.compile(
    r"(?:notic|observ|receiv|encounter|reali[sz]|learn|discover|experienc|suspect|show|seem|need"
    r"|want|caus|us|turn|happen|occurr|decid|expect)ed|saw|hit|.*(?:ing|ly|[^s]s|day)"
)
_ENDS_IN_E = re.compile(
    r"(?:[cuvz]|[^s]s|[dr]g|[bcdfgpt]l|[^aeo][aiou][bdgkmr]|[^aeo][aou]t|[^ao]i[ln])$"
)


class Form(Enum):
    BARE = auto()
    PAST = auto()
    GERUND = auto()


class Verb(NamedTuple):
    bare: str
    form: Form


def _inflections(bare: str) -> dict[str, Verb]:
    """Some are no words, and so are never looked up."""
    stems = (bare, bare.removesuffix("e"), bare + bare[-1], re.sub("y$", "i", bare))
    endings = {"ed": Form.PAST, "ing": Form.GERUND}
    return {stem + end: Verb(bare, form) for stem in stems for end, form in endings.items()}


_GROUPS = [group.split() for group in _SENSES.split(",")]
_FORMS = {word: verb for bare in chain(*_GROUPS) for word, verb in _inflections(bare).items()}
_FORMS |= {past: Verb(bare, Form.PAST) for bare, past in map(str.split, _IRREGULAR.split(","))}
_FORMS |= {bare: Verb(bare, Form.BARE) for group in _GROUPS for bare in group}


def verb_of(word: str) -> Verb | None:
    word = word.lower()
    prefix = re.match("(?:re|un|force|double|cross|hard)-|re|un", word)
    if prefix and word not in _FORMS and (verb := _FORMS.get(word[prefix.end() :])):
        return Verb(prefix[0] + verb.bare, verb.form)
    return _FORMS.get(word)


def guessed_verb(word: str) -> Verb | None:
    """For a word that stands where a verb would, and that is not listed."""
    word = word.lower()
    if not re.fullmatch("[a-z-]{3,}", word) or _NO_DEED.fullmatch(word):
        return None
    if not word.endswith("ed"):
        return Verb(word, Form.BARE)
    stem = re.sub(r"([bdgmnprt])\1$", r"\1", re.sub("i$", "y", word[:-2]))
    return Verb(stem + "e" * bool(stem == word[:-2] and _ENDS_IN_E.search(stem)), Form.PAST)


def senses_of(bare: str) -> set[str]:
    """Two verbs that share one of these can mean the same."""
    root = bare.replace("re-", "re", 1)
    root = root if root in _FORMS else bare.rpartition("-")[2]
    # The last group holds the verbs that stand for no other.
    return {root, *(group[0] for group in _GROUPS[:-1] if root in group)}
