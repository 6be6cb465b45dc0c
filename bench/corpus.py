"""A large tenant: the real conversations, among made-up ones that are hard to tell from them."""

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from bench.conversations import Collection

_TURNS_A_RUN = 22
_RUNS_A_PAIR = 25


def grown(conversations: list[Collection], size: int) -> Collection:
    real = [_apart(chat.name, memory) for chat in conversations for memory in chat.memories]
    made_up = list(itertools.islice(_made_up(real), max(size - len(real), 0)))
    questions = [
        replace(question, evidence=frozenset(f"{chat.name}-{turn}" for turn in question.evidence))
        for chat in conversations
        for question in chat.questions
    ]
    half = len(made_up) // 2
    return Collection(f"grown-{size}", made_up[:half] + real[:size] + made_up[half:], questions)


def _apart(name: str, turn: dict[str, Any]) -> dict[str, Any]:
    """Each conversation numbers its runs and turns from one."""
    metadata = turn["metadata"] | {"turn": f"{name}-{turn['metadata']['turn']}"}
    return turn | {"run_id": f"{name}-{turn['run_id']}", "metadata": metadata}


def _made_up(real: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Turns by new speakers, each a few real sentences newly combined, over the same dates."""
    chance = random.Random(0)
    speakers = "|".join({re.escape(memory["metadata"]["speaker"]) for memory in real})
    texts = (memory["content"].partition(": ")[2] for memory in real)
    sentences = [sentence for text in texts for sentence in re.split(r"(?<=[.!?]) ", text)]
    times = sorted(datetime.fromisoformat(memory["ts_valid_start"]) for memory in real)
    for run in itertools.count():
        if run % _RUNS_A_PAIR == 0:
            pair = [_name(chance), _name(chance)]
        at = times[0] + timedelta(days=chance.randrange((times[-1] - times[0]).days + 1))
        for turn in range(_TURNS_A_RUN):
            speaker, listener = pair[turn % 2], pair[1 - turn % 2]
            text = re.sub(
                speakers, listener, " ".join(chance.sample(sentences, chance.randint(2, 4)))
            )
            yield {
                "content": f"{speaker}: {text}",
                "memory_type": "episode",
                "run_id": f"made-up-{run}",
                "ts_valid_start": at.isoformat(),
                "metadata": {"speaker": speaker},
            }


def _name(chance: random.Random) -> str:
    return "".join(chance.choice("bdfklmnrstvz") + chance.choice("aeiou") for _ in range(3)).title()
