"""Short standalone facts, with no run or speaker: what each of ruff's rules checks for.

The text and its labels are the ruff authors'. A rule's own message, and the first sentence of its
rationale, are two differently worded queries whose answer is that rule among many look-alikes.
"""

import json
import re
import subprocess
import sys
from collections import Counter

import numpy as np

from bench.conversations import Collection, Question
from inference.embedding.local import LocalEmbedder
from memory.indexing.terms import query_terms, text_terms


def _first_sentence(explanation: str, heading: str) -> str:
    section = re.search(rf"## {heading}\n(.+?)(?:\.\s|\n\n|$)", explanation, re.DOTALL)
    return " ".join(section[1].split()) if section else ""


def read_facts() -> Collection:
    command = [sys.executable, "-m", "ruff", "rule", "--all", "--output-format=json"]
    rules = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    facts = [_first_sentence(rule["explanation"] or "", "What it does") for rule in rules]
    copies = Counter(facts)
    memories, questions = [], []
    for rule, fact in zip(rules, facts, strict=True):
        if not fact or copies[fact] > 1:
            continue
        memories.append(
            {"content": fact, "memory_type": "fact", "metadata": {"turn": rule["name"]}}
        )
        queries = {
            "message": re.sub(r"`?\{\w*\}`?", "", rule["message_formats"][0]).strip(),
            "rationale": _first_sentence(rule["explanation"], r"Why is this bad\?"),
        }
        evidence = frozenset([rule["name"]])
        questions += [Question(q, kind, evidence) for kind, q in queries.items() if len(q) > 15]
    return Collection("facts", memories, questions)


def plain_hybrids(facts: Collection) -> dict[str, float]:
    """Recall@10 of the usual fusions of the same vectors with textbook BM25, scoring every row."""
    embed = LocalEmbedder().embed
    vectors = np.array(embed([memory["content"] for memory in facts.memories], "write"))
    terms = [text_terms(memory["content"]) for memory in facts.memories]
    lengths = np.array([counts.total() for counts in terms])
    recalls: dict[str, list[float]] = {"reciprocal rank": [], "standardised sum": []}
    for question in facts.questions:
        cosines, bm25 = vectors @ embed([question.text], "query")[0], np.zeros(len(terms))
        for term in query_terms(question.text):
            counts = np.array([counts[term] for counts in terms])
            having = np.count_nonzero(counts)
            rarity = np.log(1 + (len(terms) - having + 0.5) / (having + 0.5))
            bm25 += rarity * counts / (counts + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
        by_meaning, by_words = (1 / (61 + np.argsort(np.argsort(-s))) for s in (cosines, bm25))
        fused = {
            "reciprocal rank": by_meaning + by_words * (bm25 > 0),
            "standardised sum": cosines / cosines.std() + bm25 / (bm25.std() or 1),
        }
        for name, scores in fused.items():
            recalls[name].append(
                question.recall([facts.memories[i] for i in np.argsort(-scores)[:10]])
            )
    return {name: float(np.mean(values)) for name, values in recalls.items()}
