"""Transcript lines as agents write them."""

import json


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def claude(role, content, **more):
    envelope = {"type": role, "sessionId": "monday", "timestamp": "2026-03-09T10:00:00.000Z"}
    return envelope | {"message": {"role": role, "content": content}} | more


def cursor(role, text):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}


def openai(role, content, **more):
    return {"role": role, "content": content, **more}


def queue(operation, content=None):
    line = {"type": "queue-operation", "operation": operation, "sessionId": "monday"}
    return line | ({"content": content} if content else {})


def queued_command(prompt, **more):
    attachment = {"type": "queued_command", "prompt": prompt, **more}
    return {"type": "attachment", "sessionId": "monday", "attachment": attachment}


def codex(line_type, **payload):
    return {"timestamp": "2026-03-09T10:00:00.000Z", "type": line_type, "payload": payload}


def codex_item(role, *texts):
    content = [{"type": "input_text", "text": text} for text in texts]
    return codex("response_item", type="message", role=role, content=content)


def gemini(minute, kind, content, **more):
    stamp = {"id": f"m{minute}", "timestamp": f"2026-03-09T10:{minute:02}:00.000Z"}
    return stamp | {"type": kind, "content": content} | more


def chatgpt(name, *turns):
    """A turn is its minute, its parent's minute, its role and its text. The root's minute is 0."""
    mapping = {"0": {"message": None, "parent": None}}
    for minute, parent, role, text, *more in turns:
        message = {
            "author": {"role": role},
            "create_time": 1773050400 + 60 * minute,
            "content": {"content_type": "text", "parts": [text]},
        }
        mapping[str(minute)] = {"message": message | dict(*more), "parent": str(parent)}
    return {"conversation_id": name, "mapping": mapping}
