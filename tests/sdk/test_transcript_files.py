import json
import uuid

import pytest
from django.conf import settings

from fleetlore.commands.transcript_events import events_of, node_id_of, windows_of
from fleetlore.commands.transcript_formats import Message, UnusableTranscript, read_transcript
from knowledge.causes.transcripts import Window
from tests.sdk.transcripts import claude, cursor, lines, openai

SAID = [("user", "Why\u2028so?"), ("assistant", "Für Elise.")]
CHAT = [
    openai("system", "Be brief."),
    openai("user", [{"type": "text", "text": SAID[0][1]}, {"type": "image_url"}]),
    openai("assistant", None, tool_calls=[{"id": "1"}]),
    openai("tool", "42"),
    openai("assistant", SAID[1][1]),
]
CLAUDE = lines(
    {"type": "summary", "summary": "Music"},
    claude("user", "Caveat", isMeta=True),
    claude("user", "Earlier", isCompactSummary=True),
    claude("user", "<command-name>/clear</command-name>"),
    claude("user", f"<system-reminder>Hush.</system-reminder>{SAID[0][1]}"),
    claude("assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use"}]),
    claude("user", [{"type": "tool_result", "content": "42"}]),
    claude("assistant", [{"type": "text", "text": SAID[1][1]}]),
)
STAMP = "<timestamp>Monday, Mar 9, 2026, 4:05 PM (UTC+5:30)</timestamp>"
CURSOR = lines(
    cursor("user", f"{STAMP}\n<user_query>\n{SAID[0][1]}\n</user_query>"),
    cursor("assistant", "[REDACTED]"),
    cursor("assistant", f"{SAID[1][1]}\n\n[REDACTED]"),
    {"type": "turn_ended", "status": "success"},
)


@pytest.fixture
def events_in(tmp_path):
    def events_in(text):
        (path := tmp_path / "chat.jsonl").write_text(text)
        return events_of(path, read_transcript(path.read_bytes()).messages)

    return events_in


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("claude-code", CLAUDE),
        ("cursor", CURSOR),
        ("openai", lines(*CHAT)),
        ("openai", lines(*CHAT).rstrip()),
        ("openai", json.dumps(CHAT, indent=2)),
        ("openai", json.dumps({"model": "m", "messages": CHAT})),
    ],
    ids=["claude", "cursor", "lines", "unended lines", "array", "object"],
)
def test_only_what_was_said_is_read(name, text, encoding):
    found = read_transcript(text.replace("\n", "\r\n").encode(encoding))

    assert (found.format, found.unreadable_lines) == (name, [])
    assert [(message.role, message.text) for message in found.messages] == SAID


def test_a_broken_line_is_reported_unless_it_is_still_being_written():
    found = read_transcript(lines(CHAT[1]).encode() + b'{oops\n{"role": "user", "content": "f\xc3')

    assert (len(found.messages), found.unreadable_lines) == (1, [2])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"# Notes\n", "neither JSON nor JSON Lines .*line 1"),
        (b'[\n{"role": "user", "content": "Hi"}\n', "neither JSON nor JSON Lines .*line 3"),
        (b'{"name": "left-pad"}', "holds no messages"),
        (b"[1, null]", "holds no messages"),
    ],
)
def test_a_file_of_no_known_format_is_refused_with_the_cause(data, cause):
    with pytest.raises(UnusableTranscript, match=cause):
        read_transcript(data)


def test_a_reply_in_cursor_has_the_time_of_its_prompt(events_in):
    assert [event["ts"] for event in events_in(CURSOR)] == ["2026-03-09T16:05:00+05:30"] * 2


def test_each_conversation_in_a_file_is_a_session(events_in):
    a, b, c, d = (event["session_id"] for event in events_in(lines(*[{"messages": CHAT}] * 2)))

    assert a == b != c == d


def test_a_long_message_is_split_between_words_and_loses_nothing(events_in):
    text = "wordy " * 3000 + "x" * 9000
    pieces = [event["content"] for event in events_in(lines(openai("user", text)))]

    assert "".join(pieces) == text
    assert pieces[0].endswith(" ")
    assert max(map(len, pieces)) == 8000


@pytest.mark.parametrize(
    ("text", "count"), [("\0\ud83d", 1001), ("🦆" * 8000, 140)], ids=["many", "big"]
)
def test_every_window_is_one_that_the_server_takes(events_in, text, count):
    events = events_in(json.dumps([openai("user", text)] * count))
    windows = list(windows_of(events))

    assert [event["seq"] for window in windows for event in window] == list(range(count))
    for window in windows:
        body = {"node_id": "n", "cursor_from": 0, "cursor_to": count, "events": window}
        assert len(json.dumps(body)) < settings.MAX_BODY_BYTES
        assert Window.model_validate(body).events


def test_a_file_is_known_by_its_place_and_its_first_message(tmp_path):
    hello, other, name = Message("user", "Hi", None), Message("user", "Yo", None), uuid.uuid4()
    known = node_id_of(tmp_path / "a/chat.json", hello)

    assert known == node_id_of(tmp_path / "b/../a/chat.json", hello)
    assert known != node_id_of(tmp_path / "b/chat.json", hello)
    assert known != node_id_of(tmp_path / "a/chat.json", other)
    assert len({node_id_of(tmp_path / folder / f"{name}.jsonl", hello) for folder in "ab"}) == 1
