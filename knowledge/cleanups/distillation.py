"""What some episodes have to say that lasts, in their own sentences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from knowledge.causes.cues import ROLE_LABEL, is_news, prose_sentences, says_something
from knowledge.facts.comparison import Verdict, compare, says_the_same
from knowledge.facts.eligibility import subject_of
from memory.mentions.stated_links import stated_ids
from memory.models import Memory
from memory.writing.schemas import EntityLink

_LONGEST = 1500
_MOST_SENTENCES = 12
_ASSISTANT = "Assistant"
_SPEAKERS = {"assistant": _ASSISTANT, "ai": _ASSISTANT, "tool": "Tool"}


class Distilled(NamedTuple):
    text: str
    covered: list[Memory]
    """The episodes that have no news beyond it."""


def share_a_setting(one: Memory, other: Memory) -> bool:
    return (
        subject_of(one) == subject_of(other)
        and stated_ids(one) == stated_ids(other)
        and one.expires_at == other.expires_at
    )


def setting_of(sources: Sequence[Memory]) -> dict[str, Any]:
    """A draft's fields for what its sources are about, and for how long, if they agree."""
    last = sources[-1]
    if not all(share_a_setting(last, source) for source in sources):
        return {}
    return {
        "workspace": last.workspace,
        "subject_entity_id": last.subject_entity_id,
        "entity_links": [EntityLink.model_validate(link) for link in last.entity_links] or None,
        "metadata": {key: value for key, value in subject_of(last).items() if key in last.metadata},
        "expires_at": last.expires_at,
    }


def distil(episodes: Sequence[Memory]) -> Distilled:
    """`episodes` are in order of time. Where a fact changes among them, the later word stands."""
    told = {episode: _statements(episode) for episode in episodes}
    chosen: list[tuple[str, str]] = []
    left_out: set[Memory] = set()
    for episode, news in told.items():
        for speaker, sentence in news:
            if not is_news(sentence):
                left_out |= set() if speaker == _ASSISTANT else {episode}
                continue
            own = [earlier for by, earlier in chosen if by == speaker]
            if any(says_the_same(earlier, sentence) for earlier in own):
                continue
            kept = [
                (by, earlier)
                for by, earlier in chosen
                if by != speaker or not _overturns(sentence, earlier)
            ]
            if len(kept) < _MOST_SENTENCES and len(_text([*kept, (speaker, sentence)])) <= _LONGEST:
                chosen = [*kept, (speaker, sentence)]
            else:
                left_out.add(episode)
    covered = [episode for episode in episodes if _is_prose(episode) and episode not in left_out]
    return Distilled(_text(chosen), covered)


def _overturns(sentence: str, earlier: str) -> bool:
    finding = compare(earlier, sentence, thorough=False)
    return finding is not None and finding.verdict is Verdict.REPLACES


def _statements(episode: Memory) -> list[tuple[str, str]]:
    opening, *labelled = ROLE_LABEL.split(episode.content)
    speaker = episode.metadata.get("speaker")
    is_named = isinstance(speaker, str) and not opening.startswith(f"{speaker}:")
    parts = [(str(speaker) if is_named else "", opening)]
    for label, words in zip(labelled[::2], labelled[1::2], strict=True):
        parts.append((_SPEAKERS.get(label.lower(), ""), words))
    said = [(by, sentence) for by, words in parts for sentence in prose_sentences(words)]
    return [(by, each) for by, each in said if says_something(each) and not each.endswith("?")]


def _is_prose(episode: Memory) -> bool:
    """Code, and the end of a very long sentence, are not carried over."""
    return "```" not in episode.content and all(
        len(s) < 600 for s in prose_sentences(episode.content)
    )


def _text(chosen: list[tuple[str, str]]) -> str:
    return "\n".join(f"{by}: {sentence}" if by else sentence for by, sentence in chosen)
