"""LoCoMo (Maharana et al., ACL 2024), with its authors' evidence labels."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

# Category 5 is left out: its questions have no answer in the conversation.
_KINDS = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Question:
    text: str
    kind: str
    evidence: frozenset[str]

    def recall(self, hits: list[dict[str, Any]]) -> float:
        found = {hit["metadata"].get("turn") for hit in hits}
        return len(self.evidence & found) / len(self.evidence)


@dataclass(frozen=True)
class Collection:
    """Memories for one tenant, as bodies for the API, and questions about them."""

    name: str
    memories: list[dict[str, Any]]
    questions: list[Question]


def read_conversations(path: Path) -> list[Collection]:
    """Reads the published `locomo10.json`, or a folder with a file per conversation."""
    if path.is_dir():
        files = sorted(path.glob("*.json"))
        return [_collection(file.stem, **json.loads(file.read_bytes())) for file in files]
    return [_published(sample) for sample in json.loads(path.read_bytes())]


def _collection(name: str, turns: list[Any], questions: list[Any]) -> Collection:
    memories = [
        {
            "content": f"{turn['speaker']}: {turn['text']}",
            "memory_type": "episode",
            "run_id": turn["session"],
            "ts_valid_start": turn["at"],
            "metadata": {"speaker": turn["speaker"], "turn": turn["id"]},
        }
        for turn in turns
    ]
    asked = [Question(q["question"], q["kind"], frozenset(q["evidence"])) for q in questions]
    return Collection(name, memories, [question for question in asked if question.evidence])


def _published(sample: dict[str, Any]) -> Collection:
    conversation, turns = sample["conversation"], []
    numbers = [int(key[8:]) for key in conversation if re.fullmatch(r"session_\d+", key)]
    for number in sorted(numbers):
        written = conversation[f"session_{number}_date_time"]
        at = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in conversation[f"session_{number}"]:
            photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            turns.append(
                {
                    "id": turn["dia_id"],
                    "session": f"D{number}",
                    "at": at.isoformat(),
                    "speaker": turn["speaker"],
                    "text": turn["text"] + photo,
                }
            )
    known = {turn["id"] for turn in turns}
    questions = [
        {
            "question": qa["question"],
            "kind": _KINDS[qa["category"]],
            # A few labels join several turns in one string, or name a turn that does not exist.
            "evidence": known.intersection(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))),
        }
        for qa in sample["qa"]
        if qa["category"] in _KINDS
    ]
    return _collection(sample["sample_id"], turns, questions)
