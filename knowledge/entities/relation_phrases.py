"""Reads the words between two names of a sentence as a relation, if they plainly are one."""

from collections.abc import Iterator
from itertools import pairwise

from memory.mentions.name_spans import Spot
from memory.mentions.vocabulary import SYSTEM_NOUNS

ALIAS = "also_known_as"

# For each relation, how it is said forwards and how backwards, without the words in _FILLERS.
_WORDINGS = {
    "owns": (
        "owns, own, owner of, responsible for, took over, in charge of",
        "owned by, belongs to, owner, 's owner",
    ),
    "maintains": ("maintains, maintain, maintainer of, looks after", "maintained by"),
    "leads": (
        "leads, leading, heads, lead of, lead for, lead on",
        "led by, headed by, 's lead",
    ),
    "manages": ("manages, managing, manager of", "managed by"),
    "reports_to": ("reports to, reporting to", "'s manager"),
    "works_on": ("works on, working on, work on, contributes to", ""),
    "member_of": ("member of, joined, works at, works for, works in", ""),
    "on_call_for": ("on call for, on-call for", ""),
    "assigned_to": ("assigned to, reassigned to", "assigned"),
    "depends_on": (
        "depends on, depend on, relies on, requires, needs",
        "required by, dependency of",
    ),
    "uses": (
        "uses, use, using, built on, built with, backed by, written in",
        "used by, powers, backs",
    ),
    "calls": ("calls, talks to, connects to, queries", "called by"),
    "reads_from": (
        "reads from, reads, consumes from, consumes, pulls from, subscribes to",
        "read by",
    ),
    "writes_to": ("writes to, publishes to, pushes to, sends to, stores in", ""),
    "runs_on": (
        "runs on, running on, runs in, hosted on, hosted in, deployed on, deployed to",
        "hosts",
    ),
    "part_of": ("part of, component of", "includes, contains"),
    "replaces": (
        "replaces, replaced, replacing, supersedes",
        "replaced by, replaced with, superseded by",
    ),
    "blocks": ("blocks, blocking", "blocked by, blocked on, waiting on"),
    "fixes": (
        "fixes, fixed, resolves, resolved, closes, closed",
        "fixed by, fixed in, resolved by",
    ),
    "affects": ("affects, affected, broke, took down, impacts, impacted", "affected by"),
    "caused": ("caused, causes", "caused by"),
    "approved": ("approved, signed off on", "approved by"),
    "reviewed": ("reviewed", "reviewed by"),
    "created": (
        "created, wrote, built, opened, filed, authored",
        "created by, written by, built by, opened by, filed by",
    ),
    "lives_in": ("lives in, living in, based in", ""),
    ALIAS: (
        "aka, a.k.a, known as, goes by, nicknamed, short for, formerly, formerly known as, alias",
        "",
    ),
}
_PHRASES = {
    phrase: (relation, is_backwards)
    for relation, both in _WORDINGS.items()
    for is_backwards, phrases in enumerate(both)
    for phrase in phrases.split(", ")
    if phrase
}
_ROLES = {
    phrase: (relation, True)
    for phrase, (relation, is_backwards) in _PHRASES.items()
    if phrase.endswith(" of") and not is_backwards
}
_FILLERS = {"a", "an", "the", "our", "its", "their", "is", "are", "was", "were", "has", "have"}
_FILLERS |= {"been", "being", "now", "also", "still", "currently", "just", "only", "directly"}
_FILLERS |= {
    "mainly",
    "tech",
    "new",
    "both",
    "which",
    "who",
    "that",
    ",",
    "(",
    ")",
    ":",
    "`",
    '"',
    "“",
    "”",
}
_FILLERS |= {"data", "events", "messages", "logs", "metrics", "results", "sessions"}
_FILLERS |= {"pr", "ticket", "issue", "commit", "incident", *SYSTEM_NOUNS}
_DOUBTS = {"?", "if", "unless", "whether", "maybe", "perhaps", "suppose", "neither", "doubt"}
_DOUBTS |= {"false", "untrue", "wrongly", "think", "assume", "assumed"}
_REPORTING = {"that", ":", ",", '"', "“"}
_PREPOSITIONS = {"of", "for", "in", "on", "at", "from", "behind", "to", "with"}


def relations_in(words: list[str], spots: list[Spot]) -> Iterator[tuple[Spot, str, Spot]]:
    """A denial or a modal verb is no filler, so "does not own" and "may own" match nothing."""
    plain = [word.casefold().replace("’", "'") for word in words]
    if not _DOUBTS.isdisjoint(plain):
        return
    subjects: list[Spot] = []
    wording: tuple[str, int] | None = None
    for place, (left, right) in enumerate(pairwise(spots)):
        between = plain[left.end : right.start]
        gap = [word for word in between if word not in _FILLERS]
        if wording and (gap == ["and"] or between == [","]):
            # In "A owns B and C owns D", C is no second object.
            onward = spots[place + 2].start if place + 2 < len(spots) else len(plain)
            if _begins_clause(plain[right.end : onward]):
                wording = None
        elif subjects and gap[:1] in (["and"], ["but"]):
            wording = _PHRASES.get(" ".join(gap[1:]))
        elif wording and wording[0] == ALIAS:
            wording = _PHRASES.get(" ".join(gap))
        elif not gap and "is" in between:
            # "The owner of A is B."
            role = (
                " ".join(plain[max(left.start - 4, 0) : left.start])
                .removeprefix("the ")
                .removesuffix(" the")
            )
            subjects, wording = [left], _ROLES.get(role)
        else:
            subjects, wording = [left], _PHRASES.get(" ".join(gap))
            if place == 1 and plain[spots[0].end : left.start] == ["and"] and spots[0].start == 0:
                subjects.append(spots[0])
            if _is_qualifier(plain, left) and not {"which", "who", "that"} & {*between}:
                subjects, wording = [], None
        # "A wrote that B is slow" does not say that A wrote B.
        if "wrote" in between and not _REPORTING.isdisjoint(between[between.index("wrote") :]):
            wording = None
        # "A owns B's budget" does not say that A owns B.
        if wording and plain[right.end : right.end + 1] != ["'s"]:
            relation, is_backwards = wording
            for subject in subjects:
                yield (right, relation, subject) if is_backwards else (subject, relation, right)


def _begins_clause(words: list[str]) -> bool:
    if words[:1] in (["is"], ["was"], ["has"], ["does"], ["will"]):
        return True
    return any(" ".join(words[:length]) in _PHRASES for length in (1, 2))


def _is_qualifier(plain: list[str], spot: Spot) -> bool:
    """In "the backup of A runs on B", A is not what runs."""
    before = [word for word in plain[max(spot.start - 2, 0) : spot.start] if word not in _FILLERS]
    return bool(before) and before[-1] in _PREPOSITIONS
