"""mem0 beside us: in process, with its default local store, no LLM and our embedder."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import click

from bench.conversations import Collection
from bench.timing import Timings

MEM0 = "mem0ai==2.2.1"
_ROOT = Path(__file__).parents[1]
_ENVIRONMENT = _ROOT / "bench" / ".cache" / "mem0"


def _python() -> Path:
    python = _ENVIRONMENT / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
    for_embedder = ["django", "httpx2", "huggingface-hub", "onnxruntime", "tokenizers"]
    pins = (_ROOT / "constraints.txt").read_text().lower().replace("_", "-").split()
    pinned = [pin for pin in pins if pin.partition("==")[0] in for_embedder]
    subprocess.run([python, "-m", "pip", "install", "-q", MEM0, *pinned], check=True)
    return python


def measure_mem0(conversations: list[Collection], corpus: Collection) -> tuple[float, Timings]:
    """Recall@10 on the conversations, and search times on the corpus."""
    work = [
        {"memories": each.memories, "queries": [question.text for question in each.questions]}
        for each in (*conversations, corpus)
    ]
    with tempfile.TemporaryDirectory() as home:
        # mem0 wants a key for its LLM client even though it never calls it.
        quiet = {"MEM0_TELEMETRY": "False", "MEM0_DIR": home, "OPENAI_API_KEY": "unused"}
        done = subprocess.run(
            [_python(), "-m", "bench.mem0_side"],
            input=json.dumps(work).encode(),
            stdout=subprocess.PIPE,
            env=os.environ | quiet,
            cwd=_ROOT,
            check=True,
        )
    *answered, timed = json.loads(done.stdout)
    recall = fmean(
        question.recall(answer["hits"])
        for chat, answers in zip(conversations, answered, strict=True)
        for question, answer in zip(chat.questions, answers, strict=True)
    )
    timings = Timings()
    timings.milliseconds = [answer["ms"] for answer in timed]
    click.echo(f"{MEM0}: LoCoMo recall@10 {recall:.3f}; search at {len(corpus.memories)} {timings}")
    return recall, timings
