"""A draft's title, description and folder. Each is made of whole parts, and never cut short."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from core.sentences import sentences
from fleetlore_common.skills.markdown import MAX_DESCRIPTION
from memory.indexing.terms import STOP_WORDS, fold, text_terms
from skills.forge.placeholders import PLACEHOLDER
from skills.forge.procedure import Procedure
from skills.forge.reading import phrases
from skills.forge.reading.commands import CODE, is_command, words_of

MAX_TITLE = 100
_FOLDER_LENGTH = 58
_TELLING_SHARE = 0.5
_SHORT_STEP = 50
_QUOTED = re.compile(r'["“]([^"“”]+ [^"“”]+)["”]')
_FURTHER = re.compile(
    r"[,;:]\s|\s\(|\s[-–—]\s|\s(?:when(?:ever)?|because|since|so|after|while|until|but|which)\s"
)
_OWN_PLACE = re.compile(
    rf"\s(?:on|in|for|of|at|from) (?:the )?(?:\w+ )?`{PLACEHOLDER.pattern}`"
    r"(?=[.,;:]|$| (?:is|was|ha[sv]|fail|with|and|when|because))"
)


def title_of(procedure: Procedure, terms: Collection[str], keywords: Sequence[str]) -> str:
    titles = []
    if procedure.when is not None:
        opening = _plain(sentences(procedure.when.text)[0])
        if procedure.is_routine:
            titles += _shortenings(opening)
        else:
            tool = "".join(f" with {program}" for program in _programs(procedure)[:1])
            titles += [
                f'Fix "{error}"{tool}'
                for error in _QUOTED.findall(opening)
                if len(text_terms(error).keys() & terms) > 1
            ]
            # "The deploy failed" is whole, but does not say which problem it is.
            wanted = _TELLING_SHARE * len(text_terms(opening).keys() & terms)
            cuts = sorted(
                [
                    *_shortenings(opening),
                    *_shortenings(re.split(": (?!it |they )|$", opening, maxsplit=1)[-1]),
                ],
                key=len,
            )
            cuts = [
                cut
                for cut in cuts
                if len(cut.split()) > 2 and len(text_terms(cut).keys() & terms) >= wanted
            ]
            titles += [
                f"Fix: {cut}" if phrases.TROUBLE.search(opening) else cut
                for cut in [*filter(phrases.TROUBLE.search, cuts), *cuts]
            ]
    titles += _shortenings(_plain(procedure.steps[0].text))
    titles += [f"Steps for {', '.join(keywords[:count])}" for count in (3, 1)]
    return next(title for title in titles if len(title) <= MAX_TITLE)


def description_of(title: str, procedure: Procedure, max_bytes: int) -> str:
    when = f"{title}."
    if procedure.when is not None:
        said = _plain(procedure.when.text)
        when = (
            f"Use it to {_lowered(said)}."
            if procedure.is_routine
            else f"Use it when this happens: {said}."
        )
    steps = [_lowered(_plain(step.text)) for step in procedure.steps]
    brief = [_lowered(_gist(step.text)) for step in procedure.steps]
    summaries = [f"Steps: {'; '.join(each)}." for each in (brief, steps) if len(str(each)) < 400]
    return fitting([*(f"{when} {summary}" for summary in summaries), when, title], max_bytes)


def fitting(descriptions: Sequence[str], max_bytes: int) -> str:
    """The first within the limit. Only a tenant's limit of a few words leaves none."""
    most = min(max_bytes, MAX_DESCRIPTION)
    fit = (description for description in descriptions if len(description.encode()) <= most)
    return next(fit, descriptions[-1].encode()[:most].decode(errors="ignore"))


def folder_of(title: str, terms: Collection[str]) -> str:
    """A long title loses the words that the runs do not share. Empty for another script."""
    words = re.findall("[a-z0-9]+", re.sub("['’]", "", fold(title)))
    if len("-".join(words)) > _FOLDER_LENGTH / 1.5:
        words = [word for word in words if word not in STOP_WORDS - {"no", "not"}]
    if len("-".join(words)) > _FOLDER_LENGTH:
        words[1:] = [w for w in words[1:] if w in ("no", "not") or text_terms(w).keys() & terms]
    while len("-".join(words)) > _FOLDER_LENGTH:
        words.pop()
    return "-".join(words) if words != ["fix"] else ""


def _shortenings(sentence: str) -> list[str]:
    """Where it could end, shortest first."""
    cuts = [sentence[: joint.start()] for joint in _FURTHER.finditer(sentence)]
    return [cut for cut in cuts if len(cut.split()) > 3 and not cut.count('"') % 2] + [sentence]


def _programs(procedure: Procedure) -> list[str]:
    spans = (span.strip("`") for step in procedure.steps for span in CODE.findall(step.text))
    used = Counter(words_of(span)[0] for span in spans if is_command(span))
    return [program for program, count in used.most_common() if count > 1 and program.islower()]


def _gist(step: str) -> str:
    """Its words without its command or, if it has no others, the command without arguments."""
    said = re.sub(r"(?:,? (?:with|using|via|by running) |: | \()`[^`]+ [^`]+`\)?", "", step)
    said = re.sub(rf"={PLACEHOLDER.pattern}", "", said)
    is_bare = re.match(r"(?:Re-?run|Run|Query|Use) `", said, re.IGNORECASE)
    if len(said.split()) > 1 and not is_bare:
        return _plain(
            re.sub(r" (?:to|by) `<(?:number|size|duration|version)[^`]*`(?: \w+s\b)?", "", said)
        )
    if len(step) < _SHORT_STEP:
        return _plain(step)
    return _plain(re.sub(r"`([\w./ -]+?)(?: -| [<\"']| \S*<)[^`]*`", r"`\1`", step))


def _plain(text: str) -> str:
    """On one line, with no markup: harnesses refuse angle brackets in a description."""
    text = _OWN_PLACE.sub("", re.sub(r":?\s*```.*?```", "", text, flags=re.DOTALL))
    text = re.sub(r"\b[Tt]he `<([a-z]+)[\w-]*>` \1\b", r"a \1", text)
    text = re.sub(
        r"\b([Tt]he|[Aa]n?) `<[\w-]+>`(?= (?!(?:is|was|has|and|for|with|from)\b)[a-z]{3})",
        r"\1",
        text,
    )
    text = re.sub(r"`<([a-z]+)[\w-]*>` \1\b|\b(\w+) `<\2[\w-]*>`", r"\1\2", text, flags=re.I)
    text = re.sub(r"(?:\b(?:[Tt]he|[Aa]n?) )?`<([a-z]+)[\w-]*>`", r"the \1", text)
    text = PLACEHOLDER.sub(lambda found: found[0][1:-1].upper(), text)
    return " ".join(text.replace("`", "").split()).rstrip(".")


def _lowered(text: str) -> str:
    return text[0].lower() + text[1:] if re.match(r"[A-Z][a-z-]+\b", text) else text
