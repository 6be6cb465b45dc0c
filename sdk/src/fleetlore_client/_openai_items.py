"""The OpenAI Agents SDK's items, in a form that is still valid after redaction."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

Item = dict[str, Any]

# The server takes 200,000 bytes, and a placeholder may be longer than what it masks.
_BATCH_BYTES = 150_000
_DIGITS, _LETTERS = "0123456789", "ghijklmnop"
_INLINE = {"input_image": "image_url", "input_file": "file_data", "input_audio": "input_audio"}
_NOT_KEPT = {"type": "input_text", "text": "[An attachment was here. It was not kept.]"}


def to_stored(item: Item) -> Item:
    stored = dict(item)
    if item.get("type") == "function_call":
        # Masked as text, {"card": 4111111111111111} would no longer be JSON.
        with suppress(ValueError):
            if isinstance(parsed := json.loads(item["arguments"], parse_constant=int), dict):
                stored["arguments"] = parsed
    if ciphertext := item.get("encrypted_content"):
        # By chance a part of it can look like a key, and the provider refuses it if it is changed.
        stored["encrypted_content"] = (
            ciphertext.encode().hex().translate(str.maketrans(_DIGITS, _LETTERS))
        )
    for name in ("content", "output"):
        if isinstance(item.get(name), list):
            stored[name] = [_NOT_KEPT if _is_inline_file(part) else part for part in item[name]]
    return stored


def from_stored(stored: Item) -> Item:
    item = dict(stored)
    if item.get("type") == "function_call" and isinstance(item["arguments"], dict):
        item["arguments"] = json.dumps(item["arguments"], ensure_ascii=False, separators=(",", ":"))
    if letters := item.get("encrypted_content"):
        digits = letters.translate(str.maketrans(_LETTERS, _DIGITS))
        item["encrypted_content"] = bytes.fromhex(digits).decode()
    return item


def _is_inline_file(part: object) -> bool:
    """Neither redaction nor an erasure could look inside one."""
    if not isinstance(part, dict) or part.get("type") not in _INLINE:
        return False
    data = part.get(_INLINE[part["type"]])
    return bool(data) and not str(data).startswith(("http://", "https://"))


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    total = 0
    for item in items:
        size = len(json.dumps(item, ensure_ascii=False).encode(errors="replace"))
        if batch and total + size > _BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch


def without_stray_results(items: list[Item]) -> list[Item]:
    """A call may have been erased, and a provider refuses a result that has none."""
    calls = {item.get("call_id") for item in items if not _is_result(item)}
    return [item for item in items if not _is_result(item) or item["call_id"] in calls]


def _is_result(item: Item) -> bool:
    return str(item.get("type")).endswith("_call_output") and "call_id" in item


def words_of(message: Item) -> str:
    if isinstance(content := message.get("content", ""), str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part and part != _NOT_KEPT)
