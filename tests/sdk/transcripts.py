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
