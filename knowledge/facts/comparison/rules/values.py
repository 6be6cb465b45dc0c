"""Another name or word, where there is room for only one."""

import itertools
from collections.abc import Sequence

from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.changes import Change, Kind, leaves_no_doubt
from knowledge.facts.comparison.clauses import Clause
from knowledge.facts.comparison.overlap import Overlap
from knowledge.facts.comparison.words import Sort, Word

_THINGS = frozenset(map(v.key_of, ("car", "phone", "laptop", "manager", "job", "room", "model")))
_NUMBERED = frozenset(map(v.key_of, ("job", "task", "test", "step", "batch", "shard", "queue")))
"""Their number tells one from another, and is no version."""


def new_value(overlap: Overlap) -> Change | None:
    old, new = overlap.old, overlap.new
    if v.ADDING.search(new.sentence):
        return None
    for was in _runs(overlap.gone, old):
        is_disowned = overlap.disowns(was)
        is_holder = _is_holder(old, was)
        if new.is_past and not (new.tells_of_change or is_disowned):
            continue
        if not (is_disowned or is_holder or _is_only_value(overlap, was)):
            continue
        if not is_disowned and is_another_relation(overlap, is_holder=is_holder):
            continue
        numbers = [[w] for w in overlap.come if w.text.isdigit() and was[0].text.isdigit()]
        for now in _runs(overlap.come, new) + numbers:
            if not _can_stand_for(overlap, was, now, is_holder=is_holder):
                continue
            rest = overlap.apart_from(was, now)
            if rest.is_another_matter:
                continue
            is_plain = leaves_no_doubt(rest) and _has_same_role(
                overlap, was, now, is_holder=is_holder
            )
            is_plain |= is_disowned and rest.coverage >= 0.5
            # "Is exported to" is another relation than "lives in", whatever a model thinks.
            is_other_verb = new.verb in rest.extra and old.verb is not None and old.verb.is_content
            if is_other_verb and not (is_holder or new.tells_of_change):
                continue
            kind = Kind.HOLDER if is_holder else Kind.VALUE
            return Change(kind, rest, is_plain)
    return None


def is_another_relation(overlap: Overlap, *, is_holder: bool) -> bool:
    """What has "moved to Linux" has no new owner, and what is "built with" has no new host."""
    old, new = overlap.old, overlap.new
    if not (old.verb and new.verb):
        return False
    if is_holder:
        is_other_deed = new.is_copular and new.verb.is_content and new.verb.key not in v.CHANGES
        is_other_deed &= any(word.lead == "by" for word in new.content)
        names_no_role = new.keys.isdisjoint({*v.HELD_BY_ONE, old.verb.key, "team", "squad"})
        return names_no_role and (new.verb.key in v.MOVES or is_other_deed)
    if old.verb.key in v.NOT_OF_PLACE and new.verb.key in ("move", "reloc", "run", "host"):
        return old.verb.key not in new.keys
    leads = [{word.lead for word in clause.content if word.lead} for clause in (old, new)]
    verbs = {old.verb.key, new.verb.key} - v.CHANGES - v.LIGHT_VERBS
    return len(verbs & v.POINTS_TO_ONE.keys()) == 2 and leads[0].isdisjoint(leads[1])


def _runs(words: Sequence[Word], clause: Clause) -> list[list[Word]]:
    """The words that could be a value, by phrase, names first."""
    usable = [w for w in words if not w.measure and w is not clause.verb and not w.is_aside]
    usable = [w for w in usable if w.sort is Sort.NAME or w.key not in v.UNINFORMATIVE | {"user"}]
    grouped = itertools.groupby(usable, lambda word: (word.phrase, word.sort))
    return sorted((list(run) for _, run in grouped), key=lambda run: run[0].sort is Sort.PLAIN)


def _is_holder(clause: Clause, value: list[Word]) -> bool:
    """Whether the value is who owns, leads or looks after the thing."""
    first = value[0]
    if not any(word.key in v.HELD_BY_ONE for word in clause.words if not word.is_aside):
        return False
    if not _fills_phrase(clause, value) or first.text[0].isdigit():
        return False
    if first.lead == "by" or (first.lead == "to" and clause.keys & {"own", "assign"}):
        return True
    relation = next(word for word in clause.words if word.key in v.HELD_BY_ONE)
    if relation.text == "after" and "look" not in clause.keys:
        return False
    following = clause.words[clause.words.index(relation) + 1 :][:1]
    is_active = (relation is clause.verb) != clause.is_copular or relation.text == "after"
    is_active &= relation is clause.verb or relation.text in ("responsible", "charge", "after")
    # "Runs the meeting" has a holder; "runs Ubuntu", "runs on Mondays" and "owns a bike" do not.
    loose = relation.key in ("run", "hold", "handl")
    has_thing = all(w.text == "the" if loose else w.text not in ("a", "an") for w in following)
    return first.in_subject and not first.lead and is_active and has_thing


def _fills_phrase(clause: Clause, value: list[Word]) -> bool:
    """True of "Team Osprey" and of "the data team", and not of the "EU" in "EU revenue"."""
    others = [w for w in clause.content if w.phrase == value[0].phrase and w not in value]
    return all(
        word is clause.verb or word.sort is Sort.NAME or word.text in ("team", "squad", "agent")
        for word in others
    )


def _is_only_value(overlap: Overlap, value: list[Word]) -> bool:
    old, first = overlap.old, value[0]
    if old.verb is None or any(word.text == "can" for word in old.words):
        return False
    if first.text.isdigit() and first.before in _NUMBERED and not first.lead:
        return False
    is_name = first.sort is Sort.NAME
    if first.in_subject:
        return is_name and _fills_phrase(old, value) and _is_sole_role(old, value)
    later = [word for word in old.content if not word.in_subject and word is not old.verb]
    is_first_phrase = first.phrase == later[0].phrase
    if first.lead in v.POINTS_TO_ONE.get(old.verb.key, ()) or (old.is_past and first.lead == "to"):
        return is_name or (is_first_phrase and old.verb.key not in ("go", "work", "run", "meet"))
    if is_name and first.before in v.ATTRIBUTES - {"name"}:
        return True
    if first.text.lstrip("v")[:1].isdigit() and first.before in overlap.new.keys:
        return old.verb.key in ("run", "use", "requir", "target") or not old.verb.is_content
    if old.verb.text in v.COPULA and is_first_phrase:
        return _is_attribute(old, value) or (
            "promot" in overlap.new.keys and any(word not in overlap.gone for word in later)
        )
    if is_name and first.before in {word.key for word in overlap.new.subject}:
        return overlap.new.tells_of_change
    purposes = {word.lead for word in later if word not in overlap.gone}
    if old.verb.key == "use" and is_first_phrase and purposes & {"for", "as"}:
        return is_name or "as" in purposes
    if v.REPLACING.search(overlap.new.sentence) and old.verb.key in overlap.new.keys:
        return True
    if first.lead == "by" and old.is_copular and old.verb.is_content and not is_name:
        return overlap.new.tells_of_change
    is_switch = overlap.new.tells_of_change and old.verb.key in ("use", "run", "drive", "favourit")
    is_chosen = old.verb.key == "favourit" and later[-1] not in overlap.gone
    return is_first_phrase and bool(is_switch or is_chosen)


def _is_sole_role(clause: Clause, value: list[Word]) -> bool:
    """ "Ada is the release manager" and "Ada is my doctor", unlike "Ada is a reviewer"."""
    role = [word for word in clause.words if not word.in_subject and word is not clause.verb]
    is_definite = any(word.text in v.POSSESSIVE or word.text == "the" for word in role[:3])
    is_role = bool(role) and not role[0].lead and is_definite and not value[0].lead
    is_role |= any(word.text == "oncall" for word in role)
    is_linked = clause.verb is not None and clause.verb.text in ("is", "are")
    return (
        is_linked and is_role and v.ONE_OF_MANY.isdisjoint(w.key for w in role[:3] if not w.after)
    )


def _is_attribute(clause: Clause, value: list[Word]) -> bool:
    """ "The capital is Bern" and "level: debug", unlike "the API is fast"."""
    subject, first = clause.subject, value[0]
    if not (heads := [word for word in subject if not word.lead] or subject):
        return False
    is_setting = clause.verb is not None and clause.verb.text in (":", "=")
    if first.lead:
        is_placed = first.sort is Sort.NAME or first.after in v.ATTRIBUTES | {"floor"}
        return first.lead in ("in", "on", "at") and is_placed
    if not v.SINGLING_OUT.isdisjoint(word.key for word in subject):
        return True
    if heads[-1].key in v.ONE_OF_MANY:
        return False
    if heads[-1].key in v.ATTRIBUTES:
        return is_setting or first.sort is Sort.NAME or heads[-1].key not in _THINGS
    if is_setting:
        stated = [word for word in clause.content if not word.in_subject]
        is_key = len(subject) > 1 or "_" in subject[0].text
        return is_key and (len(stated) == 1 or all(w.sort is not Sort.PLAIN for w in stated))
    is_described = any(w.text in ("a", "an") for w in clause.words) or (
        first.after and value[-1].after
    )
    is_someone = all(word.sort is Sort.NAME or word.key == "user" for word in subject)
    is_someone &= not any(word.text in v.POSSESSIVE | {"the"} for word in clause.words[:3])
    return (
        first.sort is Sort.NAME and not is_described and not is_someone and heads[-1].key != "user"
    )


def _can_stand_for(overlap: Overlap, was: list[Word], now: list[Word], *, is_holder: bool) -> bool:
    if was[0].text[0].isdigit():
        return now[0].text.lstrip("v")[:1].isdigit()
    # One place can lie within the other.
    if (was[0].key in v.REGIONS) != (now[0].key in v.REGIONS) and not overlap.new.tells_of_change:
        return False
    if was[0].lead in ("in", "at") and now[0].lead == "to" and "move" in overlap.new.keys:
        return True
    if not was[0].lead and now[0].lead == "to" and {"chang", "switch"} & overlap.new.keys:
        return True
    if was[0].sort is Sort.NAME:
        return now[0].sort is Sort.NAME or (now[0].start == 0 and overlap.disowns(was))
    is_parallel = (was[0].lead, was[0].in_subject) == (now[0].lead, now[0].in_subject)
    is_result = overlap.new.tells_of_change and now[0].lead == "to"
    return is_parallel or is_result or (is_holder and _is_holder(overlap.new, now))


def _has_same_role(overlap: Overlap, was: list[Word], now: list[Word], *, is_holder: bool) -> bool:
    new = overlap.new
    if new.tells_of_change and (now[0].lead == "to" or (is_holder and now[0].in_subject)):
        return True
    if (was[0].lead, was[0].in_subject) == (now[0].lead, now[0].in_subject):
        return True
    return _is_holder(new, now) if is_holder else _is_only_value(overlap, was) and not now[0].lead
