"""Cuts a run's notes into statements, and tells what was done from what was seen."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from core.sentences import sentences
from memory.indexing.terms import STOP_WORDS, text_terms
from memory.indexing.wording import telling_terms
from memory.models import Memory, MemoryType
from skills.forge.reading import phrases
from skills.forge.reading.commands import CODE, is_command, with_commands_marked
from skills.forge.reading.verbs import Form, Verb, guessed_verb, senses_of, verb_of
from skills.forge.runs import Run

NOTE_LENGTH = 4000
_MOST_IN_A_RUN = 60
_FIRST_MASK = 0xE000
_MASK = re.compile("[\ue000-\uf8ff]")
_KEPT_WHOLE = re.compile(rf"{CODE.pattern}|\"[^\"\n`]{{1,200}}\"|“[^”\n`]{{1,200}}”", re.DOTALL)
_OBJECT = re.compile(
    r"(?:the|an?|it|its|them|their|all|both|any|each|every|that|this|those|sure)\b"
)
_PRESENT = {
    "was": "is",
    "were": "are",
    "had": "has",
    "my": "your",
    "our": "your",
    "his": "their",
    "him": "them",
}


class Role(Enum):
    GOAL = auto()
    STATE = auto()
    """What was so: a symptom, a cause or a result."""
    ACT = auto()
    LOOK = auto()
    """An act that changes nothing. It is a step, or else the check, by where it stands."""


@dataclass(frozen=True, eq=False)
class Statement:
    role: Role
    text: str
    """An act is worded as an instruction."""
    said: str
    """As the note has it."""
    verb: str = ""
    is_aside: bool = False
    run: int = 0
    place: int = 0
    memory: Memory | None = None

    @cached_property
    def commands(self) -> list[str]:
        spans = (span.strip("`") for span in CODE.findall(self.text) if "\n" not in span)
        return [span for span in spans if is_command(span)]

    @cached_property
    def terms(self) -> set[str]:
        return set(text_terms(self.text))


def statements_of(run: Run, number: int, programs: Collection[str]) -> list[Statement]:
    """In the order in which things were done, less what did not help."""
    found: list[Statement] = []
    for memory in run.material:
        own = [
            replace(statement, memory=memory)
            for statement in statements_in(memory.content, programs)
            # The rest are the headings of a form.
            if statement.commands
            or statement.verb
            or telling_terms(statement.said) & run.terms[memory]
        ]
        if memory.memory_type == MemoryType.OUTCOME and any(s.role is Role.ACT for s in found):
            own = [statement for statement in own if statement.role is not Role.ACT]
        found += own
    if not any(s.role is Role.ACT or _is_english(s.said) for s in found):
        # Only its place tells a sentence's role: the problem comes first.
        found[len(found) > 1 :] = [replace(s, role=Role.ACT) for s in found[len(found) > 1 :]]
    return [replace(s, run=number, place=at) for at, s in enumerate(found[:_MOST_IN_A_RUN])]


def _is_english(text: str) -> bool:
    return any(word in STOP_WORDS and len(word) > 2 for word in text.lower().split())


def statements_in(note: str, programs: Collection[str] = ()) -> Iterator[Statement]:
    if len(note) > NOTE_LENGTH:
        note = note[:NOTE_LENGTH].removesuffix(sentences(note[:NOTE_LENGTH] + "…")[-1][:-1])
    reader = _Reader(with_commands_marked(_MASK.sub("", note), programs))
    for line in re.sub(rf":\s*\n\s*(?={_MASK.pattern})", ": ", reader.masked).splitlines():
        if not line.lstrip().startswith("#"):
            for item in phrases.MARKER.split(line.replace("**", "")):
                for sentence in sentences(re.sub(r"(?<=[.:] )\d\. ", "", item)):
                    yield from reader.read(sentence)


class _Reader:
    """Code and quotations are each masked by one character, so that nothing cuts into them."""

    def __init__(self, text: str) -> None:
        self._hidden: list[str] = []
        self.masked = _KEPT_WHOLE.sub(self._mask, text)

    def _mask(self, span: re.Match[str]) -> str:
        self._hidden.append(span[0])
        return chr(_FIRST_MASK + len(self._hidden) - 1)

    def _shown(self, text: str) -> str:
        return _MASK.sub(lambda mask: self._hidden[ord(mask[0]) - _FIRST_MASK], text)

    def _commands(self, text: str) -> list[str]:
        spans = {mask: self._shown(mask) for mask in _MASK.findall(text)}
        return [m for m, span in spans.items() if span[0] == "`" and is_command(span.strip("`"))]

    def _made(self, role: Role, text: str, said: str, verb: str = "") -> Statement:
        text = text.strip(" ,;:.!")
        text = text[:1].upper() + text[1:] if verb or re.match(r"[a-z]+ ", text) else text
        return Statement(role, self._shown(text), self._shown(said.strip(" ,;:")), verb)

    def read(self, sentence: str) -> list[Statement]:
        aside = phrases.ASIDE.match(sentence)
        sentence = sentence[aside.end() :] if aside else sentence
        label = phrases.LABEL.match(sentence)
        sentence = (sentence[label.end() :] if label else sentence).rstrip(".!")
        # "Also" may add a step, so there it is for the other runs to say.
        if not sentence.strip() or (aside and not aside["also"]):
            return []
        asked = phrases.ASKED.match(sentence)
        if (label and label["goal"]) or asked:
            return [self._made(Role.GOAL, sentence[asked.end() if asked else 0 :], sentence)]
        if phrases.WARNING.match(sentence):
            return [self._made(Role.ACT, sentence, sentence, "avoid")]
        is_trouble = bool(label and label["trouble"]) or bool(phrases.MISHAP.search(sentence))
        found = (
            [] if is_trouble else self._parts(sentence, is_fix=bool(label and not label.lastgroup))
        )
        if all(each.role is Role.STATE for each in found) and not phrases.IN_VAIN.search(sentence):
            found = [self._made(Role.STATE, phrases.NOTICED.sub("", sentence), sentence)]
        return [replace(each, is_aside=aside is not None) for each in found]

    def _parts(self, sentence: str, *, is_fix: bool) -> list[Statement]:
        found: list[Statement] = []
        sentence = phrases.MISSING_COMMA.sub(r"\1,", _active(sentence))
        clauses = self._clauses(sentence, is_fix=is_fix)
        for at, (clause, verb) in enumerate(clauses):
            following = clauses[at + 1][0] if at + 1 < len(clauses) else ""
            has_failed = phrases.WENT_WRONG.match(following) and phrases.TROUBLE.search(following)
            is_verdict = phrases.IN_VAIN.search(following) and len(following.split()) < 7
            if phrases.IN_VAIN.search(clause) or (verb and (is_verdict or has_failed)):
                continue
            made = self._acts(clause, verb) if verb else self._seen(clause)
            is_earlier = clause.lower().startswith("after ") and bool(found and found[-1].verb)
            is_earlier = is_earlier or (at == 1 and sentence.lower().startswith("before "))
            place = max(len(found) - 1, 0) if is_earlier else len(found)
            found[place:place] = made
        if len(found) > 1 and phrases.CONDITION.match(sentence) and not found[0].verb:
            condition, act = found[0].text, found[1].text
            found[0] = replace(found[0], text=phrases.CONDITION.sub("", condition))
            if condition.startswith("If ") and found[1].verb:
                found[1] = replace(found[1], text=f"{condition}, {act[0].lower()}{act[1:]}")
        return found

    def _clauses(self, sentence: str, *, is_fix: bool) -> list[tuple[str, Verb | None]]:
        """Each with its verb, if it tells of an act. Only an act's edge makes a cut."""
        joints = list(phrases.JOINT.finditer(sentence, _lead(sentence).end()))
        starts, ends = (
            [0, *(j.end() for j in joints)],
            [*(j.start() for j in joints), len(sentence)],
        )
        clauses = [(sentence[: ends[0]], self._verb(sentence[: ends[0]], takes_gerund=is_fix))]
        for joint, start, end in zip(joints, starts[1:], ends[1:], strict=True):
            (before, doing), piece = clauses[-1], sentence[start:end]
            is_gerund = doing is not None and doing.form is Form.GERUND
            verb = self._verb(piece, takes_gerund=is_gerund)
            is_cut = joint["hard"] or self._is_cut(before, doing, joint[0], piece, verb)
            clauses[-1:] = (
                [clauses[-1], (piece, verb)] if is_cut else [(before + joint[0] + piece, doing)]
            )
        return clauses

    def _is_cut(
        self, before: str, doing: Verb | None, joint: str, piece: str, verb: Verb | None
    ) -> bool:
        if verb is None:
            is_clause = phrases.FINITE.search(_main(piece)) or re.match(
                "(?:it|they|saw|got|no) ", piece
            )
            is_inside = re.search(r"\b(?:that|sure|whether|if|until)\b", before)
            return bool(doing and is_clause and joint.strip() and not is_inside)
        lead = _lead(piece)
        rest = piece[lead.end() :].partition(" ")[2]
        if doing is None:
            # "It broke after merging" tells of a cause, and "it worked after merging" of a cure.
            if lead["by"]:
                return bool(phrases.WENT_WELL.search(before))
            is_plain = bool(_OBJECT.match(rest) or self._commands(piece))
            goes_on = "and" in joint and (verb.form is Form.BARE or phrases.TROUBLE.search(before))
            return bool(lead["subject"]) or (is_plain and not goes_on)
        if _MASK.fullmatch(piece):
            return bool(self._commands(before))
        if lead["by"]:
            return not piece.startswith("by ")
        # In "the config and build files", "build" is no verb.
        is_bare = verb.form is Form.BARE and verb.bare not in ("set", "reset", "put", "cut", "shut")
        return not (is_bare and doing.form is not Form.BARE) or bool(_OBJECT.match(rest))

    def _verb(self, clause: str, *, takes_gerund: bool) -> Verb | None:
        lead = _lead(clause)
        is_cure = phrases.CURED_IT.search(clause) or phrases.IN_VAIN.search(clause)
        first, _, rest = phrases.CURED_IT.sub("", clause[lead.end() :]).partition(" ")
        if self._commands(first) or self._shown(first).startswith("```"):
            is_alone = not rest or re.match(r"(?:to|on|in|for|from|with|again|first|so)\b|\(", rest)
            return Verb("", Form.BARE) if is_alone else None
        if (verb := verb_of(first.rstrip(":"))) is None:
            # Only a verb stands so before its object.
            has_object = re.match(r"(?:the|its|their) ", rest) or (rest and first.endswith("ed"))
            is_state = phrases.FINITE.search(_main(clause)) or phrases.TROUBLE.search(_main(clause))
            is_verb = has_object and not is_state and first.lower() not in STOP_WORDS
            return guessed_verb(first) if is_verb else None
        if verb.form is Form.GERUND:
            return verb if takes_gerund or lead["by"] or is_cure else None
        is_news = phrases.NO_DEED.match(f"{first} {rest}") and not _OBJECT.match(
            rest.replace("that", "")
        )
        is_subject = not (lead["subject"] or _OBJECT.match(rest) or "check" in senses_of(verb.bare))
        main = re.split(r"\sto\s", _main(f" {rest}"))[0]
        if is_news or (is_subject and phrases.FINITE.search(main)):
            return None
        return verb

    def _acts(self, clause: str, verb: Verb) -> list[Statement]:
        lead = _lead(clause)
        words = phrases.CURED_IT.sub("", clause[lead.end() :])
        if verb.bare in ("", "do") and self._commands(words[:8]) and (mask := _MASK.search(words)):
            return [self._made(Role.ACT, f"Run {words[mask.start() :]}", clause, "run")]
        if not verb.bare:
            return [self._made(Role.ACT, f"Use this: {words}", clause, "use")]
        rest = phrases.OLD_VALUE.sub("", re.sub(r"^[\w-]+", "", words))
        if verb.bare == "try" and (tried := verb_of(rest.strip().partition(" ")[0])):
            return self._acts(rest.strip(), tried)
        if verb.form is not Form.BARE:
            rest = re.sub(r"\bher\b(?! (?:to|from|that|an?|the|about|in|for|out)\b|$)", "his", rest)
            rest = re.sub(r"\bher\b", "him", rest)
            rest = re.sub(r"\b\w+\b", lambda word: _PRESENT.get(word[0], word[0]), rest)
        is_look = "check" in senses_of(verb.bare) or rest.startswith(" sure")
        role, bare = (Role.LOOK, "check") if is_look else (Role.ACT, verb.bare)
        return [self._made(role, verb.bare + rest, clause, bare)]

    def _seen(self, clause: str) -> list[Statement]:
        commands = self._commands(clause)
        if commands and phrases.SHOWS.match(seen := clause[_lead(clause).end() :]):
            return [self._made(Role.LOOK, seen, clause)]
        if commands and not (phrases.TROUBLE.search(clause) or phrases.FINITE.search(clause)):
            return [self._made(Role.ACT, f"Run {command}", clause, "run") for command in commands]
        return [self._made(Role.STATE, clause, clause)] if clause.strip() else []


def _active(sentence: str) -> str:
    """ "The key was rotated" becomes "rotated the key", unless it tells of the trouble."""
    found = phrases.PASSIVE.match(sentence)
    verb = found and verb_of(found["verb"])
    if not (found and verb and verb.form is Form.PAST) or phrases.TROUBLE.search(_main(sentence)):
        return sentence
    thing = re.sub(r"^(?:The|An?|All|Both)\b", lambda word: word[0].lower(), found["thing"].strip())
    return f"{found['verb']} {thing}{sentence[found.end() :]}"


def _lead(clause: str) -> re.Match[str]:
    """The words before its verb. There may be none."""
    lead = phrases.LEAD.match(clause)
    assert lead is not None
    return lead


def _main(clause: str) -> str:
    return phrases.SUBORDINATE.split(clause)[0]
