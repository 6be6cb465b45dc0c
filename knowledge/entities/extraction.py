"""From text to the names in it and their relations: by rules, in linear time, with no database."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from knowledge.entities.relation_phrases import ALIAS, relations_in
from memory.mentions.name_spans import EntityType, Spot, spots_in, worded_sentences
from memory.mentions.names import name_key

MAX_CHARACTERS = 50_000
MAX_NAMES = 50
MAX_RELATIONS = 50

# What a relation shows its ends to be, where their shape did not.
_ENDS_OF = {
    **dict.fromkeys(
        ["owns", "maintains", "leads", "works_on", "member_of", "on_call_for", "lives_in"],
        (EntityType.PERSON, None),
    ),
    **dict.fromkeys(
        ["depends_on", "calls", "reads_from", "writes_to", "runs_on"],
        (EntityType.SYSTEM, EntityType.SYSTEM),
    ),
    "reports_to": (EntityType.PERSON, EntityType.PERSON),
    "assigned_to": (None, EntityType.PERSON),
    "approved": (EntityType.PERSON, None),
    "reviewed": (EntityType.PERSON, None),
    "uses": (None, EntityType.SYSTEM),
}


@dataclass(frozen=True)
class Name:
    text: str
    type: EntityType
    stands_for: str | None = None
    """The key of the name that this one is short for, or an alias of."""
    is_defined_alias: bool = False
    """The text says so outright, so it may hold for other texts too."""


@dataclass
class Extraction:
    names: dict[str, Name] = field(default_factory=dict)
    """By `name_key`, in order of appearance."""
    relations: list[tuple[str, str, str]] = field(default_factory=list)
    """The source's key, the relation, the target's key."""


def extract(text: str, *, speaker: str | None = None, listed: Sequence[str] = ()) -> Extraction:
    """`listed` are names that the text's author has pointed out."""
    found = Extraction()
    if speaker:
        _add(found, speaker, EntityType.PERSON)
    unsure = []
    for words in worded_sentences(text[:MAX_CHARACTERS]):
        spots = list(spots_in(words))
        related = [
            (source, relation, target)
            for source, relation, target in relations_in(words, spots)
            if source.is_sure or target.is_sure
        ]
        vouched = {end for source, _, target in related for end in (source, target)}
        for spot in spots:
            if spot.is_sure or spot in vouched:
                _add(found, spot.name, spot.type)
            else:
                unsure.append(spot)
        for source, relation, target in related:
            _relate(found, source, relation, target)
    for name in listed[:MAX_NAMES]:
        _add(found, name, EntityType.OTHER)
    _resolve_short_names(found, unsure)
    return found


def _add(found: Extraction, text: str, type: EntityType) -> None:
    if "«" in text or len(text) > 200 or not any(character.isalnum() for character in text):
        return
    key = name_key(text)
    if key in found.names:
        _learn_type(found, key, type)
    elif len(found.names) < MAX_NAMES:
        found.names[key] = Name(text, type)


def _learn_type(found: Extraction, key: str, type: EntityType | None) -> None:
    if type and found.names[key].type is EntityType.OTHER:
        found.names[key] = replace(found.names[key], type=type)


def _relate(found: Extraction, source: Spot, relation: str, target: Spot) -> None:
    keys = first, second = name_key(source.name), name_key(target.name)
    if first == second or not found.names.keys() >= {*keys}:
        return
    if relation == ALIAS:
        is_meant = any(name.stands_for == second for name in found.names.values())
        if not is_meant and found.names[first].stands_for is None:
            _learn_type(found, first, found.names[second].type)
            found.names[second] = Name(target.name, found.names[first].type, first, True)
        return
    for key, type in zip(keys, _ENDS_OF.get(relation, (None, None)), strict=True):
        _learn_type(found, key, type)
    if (first, relation, second) not in found.relations and len(found.relations) < MAX_RELATIONS:
        found.relations.append((first, relation, second))


def _resolve_short_names(found: Extraction, unsure: list[Spot]) -> None:
    """Beside Priya Nair and no other Priya, "Priya" is she."""
    bearers: dict[str, list[str]] = {}
    for key, name in found.names.items():
        if name.type is EntityType.PERSON and len(parts := key.split()) > 1:
            for part in {parts[0], parts[-1]}:
                bearers.setdefault(part, []).append(name.stands_for or key)
    for spot in unsure:
        if name_key(spot.name) in bearers:
            _add(found, spot.name, EntityType.PERSON)
    meant = {name.stands_for for name in found.names.values()}
    for key, name in found.names.items():
        could_be_short = name.type in (EntityType.PERSON, EntityType.OTHER) and key not in meant
        if could_be_short and name.stands_for is None and len(bearers.get(key, ())) == 1:
            found.names[key] = Name(name.text, EntityType.PERSON, bearers[key][0])
