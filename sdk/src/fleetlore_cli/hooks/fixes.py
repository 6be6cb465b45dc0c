"""Finds a command that failed and then worked, and tells it in words that Forge reads."""

import re
import time
from pathlib import Path
from typing import NamedTuple, TypedDict

_MOST_STEPS = 60
_MOST_TOLD = 12
_LONGEST_COMMAND = 300
_LONGEST_ERROR = 180
_FORGOTTEN_AFTER_SECONDS = 2 * 3600
# Ctrl-C, a closed pipe, and Ctrl-Z on macOS and on Linux.
_INTERRUPTED = (130, 141, 146, 148)
_ONLY_LOOKS = re.compile(
    r"(?:ls|ll|cat|cd|pwd|head|tail|less|more|[ef]?grep|rg|find|which|type|echo|printf|wc|tree|stat"
    r"|file|diff|test|\[|man|clear|history|sleep|sort|sed -n|git (?:status|log|diff|show|blame))"
    r"(?: (?!.*(?:(?<!2)>|-delete|-exec)).*)?|.* --(?:help|version|dry-run)(?: .*)?"
)
# No list of programs is complete. A command with such a word, and nothing masked, is cut there.
_HANDLES_A_SECRET = re.compile(
    r"(?i)(?<= )(?:[\w:-]*[_:-])?(?:secrets?|passw(?:or)?d|token|credentials?|login|key)(?= )"
)
_ADDITION = re.compile(r"sudo|--?[A-Za-z].*|[A-Z_][A-Z\d_]*=.*")
_ERROR_SIGNS = (
    r"(?i)(?:error|fatal|exception|failed|panic)\]?:\s*\S|\bERR!",
    r"(?i)error|fatal|fail|denied|refused|not found|no such|cannot|unable|missing",
    r"\w",
)


class Step(TypedDict):
    text: str
    """A command, or the name of a file."""
    folder: str
    is_edit: bool
    status: int
    error: str
    at: float


class Fix(NamedTuple):
    failure: Step
    steps: list[Step]

    def symptom(self) -> str:
        error = self.failure["error"]
        how = f'"{error}"' if error else f"exit status {self.failure['status']}"
        return f"`{self.failure['text']}` failed with {how}."

    def remedy(self) -> list[str]:
        told = (f"{'Edited' if s['is_edit'] else 'Ran'} `{s['text']}`." for s in self.steps)
        return list(dict.fromkeys(told))[-_MOST_TOLD:]


def command_step(folder: str, command: str, status: int, output: str) -> Step:
    line = " ".join(command.replace("\\\n", " ").replace("`", "'").split())
    if "«" not in line and (word := _HANDLES_A_SECRET.search(line)):
        line = f"{line[: word.end()]} …"
    text = line[:_LONGEST_COMMAND] + "…" * (len(line) > _LONGEST_COMMAND)
    error, now = _error_in(output), time.time()
    return Step(text=text, folder=folder, is_edit=False, status=status, error=error, at=now)


def edit_step(folder: str, name: str) -> Step:
    return Step(text=name, folder=folder, is_edit=True, status=0, error="", at=time.time())


def follow(steps: list[Step], step: Step) -> Fix | None:
    """Adds a step to a session's, and gives the fix that it completes."""
    if step["status"] in _INTERRUPTED or (not step["is_edit"] and _only_looks(step["text"])):
        return None
    steps[:] = [s for s in steps[-_MOST_STEPS:] if step["at"] - s["at"] < _FORGOTTEN_AFTER_SECONDS]
    worked = not (step["status"] or step["is_edit"])
    # In another folder, the same words are another task.
    failed_here = (s for s in steps if s["status"] and s["folder"] == step["folder"])
    failures = [s for s in failed_here if worked and _retries(s["text"], step["text"])]
    if not failures:
        steps.append(step)
        return None
    since = steps[steps.index(failures[0]) :]
    between = [s for s in since if not s["status"] and _are_nested(s["folder"], step["folder"])]
    steps[:] = [*(s for s in steps if s not in failures), step]
    is_corrected = _words(step["text"]) != _words(failures[0]["text"])
    return Fix(failures[0], between + [step] * is_corrected)


def _are_nested(one: str, other: str) -> bool:
    return Path(one).is_relative_to(other) or Path(other).is_relative_to(one)


def _only_looks(command: str) -> bool:
    """Such a command mends nothing, and its failure is only an answer."""
    return all(map(_ONLY_LOOKS.fullmatch, re.split(r" ?(?:&&|;) ?| \|\|? ", command)))


def _words(command: str) -> list[str]:
    return [word for word in command.split() if word != "2>&1"]


def _retries(failed: str, later: str) -> bool:
    """The same command, perhaps with options added. Another argument would be another task."""
    wanted, previous = _words(failed), ""
    for word in _words(later):
        if wanted[:1] == [word]:
            wanted, previous = wanted[1:], ""
        elif _ADDITION.fullmatch(word) or (previous.startswith("--") and "=" not in previous):
            previous = word
        else:
            return False
    return not wanted


def _error_in(output: str) -> str:
    lines = [" ".join(line.split()) for line in output.splitlines()]
    # Python names its error last, and most programs name the cause first.
    lines = lines[::-1] if "Traceback (most recent call last)" in output else lines
    found = (line for sign in _ERROR_SIGNS for line in lines if re.search(sign, line))
    return re.sub('["`]', "'", next(found, ""))[:_LONGEST_ERROR]
