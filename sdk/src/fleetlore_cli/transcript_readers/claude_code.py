"""Claude Code's sessions, in which a prompt may be written down up to three times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from fleetlore_cli.transcript_readers.claude_code_prompts import typed_in
from fleetlore_cli.transcript_readers.messages import (
    SPEAKERS,
    Conversation,
    Message,
    Record,
    holds_prompt,
    object_at,
    text_of,
    time_of,
    without_prompts,
)

_BOOKKEEPING = ("summary", "file-history-snapshot")
# Subagents that the harness runs for itself, to summarise or to suggest the next prompt.
_HARNESS_AGENTS = ("acompact-", "aprompt_suggestion-")

# These three decide how events are numbered, so they never change.
_UNCOUNTED_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "toolUseResult")
_UNCOUNTED_STARTS = ("<command-name>", "<command-message>", "<local-command-")
_UNCOUNTED_BLOCK = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)


def recognises(records: list[Record]) -> bool:
    return any(map(_is_claude_codes, records))


def read(records: list[Record]) -> list[Conversation]:
    return [Conversation(list(_messages(records)))]


def _is_claude_codes(record: Record) -> bool:
    kind = record.get("type")
    return kind in _BOOKKEEPING or (
        kind is not None and ("sessionId" in record or (kind in SPEAKERS and "message" in record))
    )


def _messages(records: list[Record]) -> Iterator[Message]:
    queue = _Queue()
    for record in records:
        kind = record.get("type")
        at = time_of(record.get("timestamp"))
        session_id = str(record.get("sessionId") or "").strip() or None
        if kind == "assistant":
            counted = _counted(record)
            said = "" if _is_harness_reply(record) else counted
            yield Message("assistant", said, at, session_id, counted=counted)
            continue
        prompt = Message("user", typed_in(record), at, session_id)
        if kind == "user":
            yield queue.deliver(replace(prompt, counted=_counted(record)))
        elif kind == "attachment":
            yield queue.deliver(prompt, is_mid_turn=True)
        elif kind == "queue-operation":
            yield from queue.follow(record.get("operation"), prompt)


def _counted(record: Record) -> str:
    if any(map(record.get, _UNCOUNTED_FLAGS)):
        return ""
    text = text_of(object_at(record, "message"))
    if record["type"] == "user":
        text = "" if text.startswith(_UNCOUNTED_STARTS) else _UNCOUNTED_BLOCK.sub("", text)
    return text.strip()


def _is_harness_reply(record: Record) -> bool:
    return (
        bool(record.get("isApiErrorMessage"))
        or object_at(record, "message").get("model") == "<synthetic>"
        or str(record.get("agentId")).startswith(_HARNESS_AGENTS)
    )


@dataclass
class _Queue:
    """Tells the delivery of a queued prompt from the same words typed again."""

    waiting: list[Message] = field(default_factory=list)
    """With the harness's entries, since a line that takes the oldest does not say which that is."""
    undelivered: list[Message] = field(default_factory=list)
    absorbed: set[Message] = field(default_factory=set)
    """Given to the running turn. An attachment may still record that, but no user line will."""
    withdrawn: dict[str, Message] = field(default_factory=dict)
    """Taken back into the editor, by text."""

    def follow(self, operation: object, prompt: Message) -> Iterator[Message]:
        if operation == "enqueue":
            earlier = self.withdrawn.pop(prompt.text, None)
            if earlier in self.undelivered:
                self.waiting.append(earlier)
                return
            self.waiting.append(prompt)
            if prompt.text:
                self.undelivered.append(prompt)
                yield prompt
        elif operation == "popAll":
            self.withdrawn |= {each.text: each for each in self.waiting}
            self.waiting.clear()
        elif operation in ("dequeue", "remove") and self.waiting:
            named = (each for each in self.waiting if prompt.text and each.text == prompt.text)
            self.waiting.remove(taken := next(named, self.waiting[0]))
            if operation == "remove":
                self.absorbed.add(taken)

    def deliver(self, message: Message, *, is_mid_turn: bool = False) -> Message:
        rest, repeats = message.text, []
        for prompt in self.undelivered:
            if (is_mid_turn or prompt not in self.absorbed) and holds_prompt(rest, prompt.text):
                rest = without_prompts(rest, [prompt])
                repeats.append(prompt)
        for prompt in repeats:
            self.undelivered.remove(prompt)
        if message.counted:
            return replace(message, repeats=tuple(repeats))
        return replace(message, text=rest)
