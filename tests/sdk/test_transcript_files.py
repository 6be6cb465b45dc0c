import json
import uuid
import zipfile

import pytest
from django.conf import settings

from fleetlore_cli.commands.transcript_events import unsent_events, windows_of
from fleetlore_cli.commands.transcript_formats import read_transcript
from fleetlore_cli.transcript_readers.messages import UnusableTranscript
from knowledge.causes.transcripts import Window
from tests.sdk.transcripts import (
    chatgpt,
    claude,
    codex,
    codex_item,
    cursor,
    gemini,
    lines,
    openai,
    queue,
    queued_command,
)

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


CODEX = lines(
    codex("session_meta", id="monday"),
    codex_item("developer", "Be brief."),
    codex_item("user", "# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>Hush.</INSTRUCTIONS>"),
    codex_item("user", "<environment_context>bash</environment_context>", "<new_kind>x</new_kind>"),
    codex_item("user", "<image name=[Image #1]>", "</image>", SAID[0][1]),
    codex("event_msg", type="user_message", message=SAID[0][1]),
    codex("event_msg", type="entered_review_mode", target={"type": "baseBranch"}),
    codex("event_msg", type="user_message", message="Review the changes against main."),
    codex("event_msg", type="exited_review_mode"),
    codex("event_msg", type="agent_message", message=SAID[1][1]),
    codex_item("assistant", SAID[1][1]),
    codex_item("user", "<turn_aborted>On purpose.</turn_aborted>"),
)
EARLY_CODEX = lines(
    {"id": "monday", "timestamp": "2025-08-09T10:00:00.000Z", "instructions": None},
    openai("user", "<environment_context>bash</environment_context>"),
    openai("user", f"# Context from my IDE setup:\n\n## My request for Codex:\n{SAID[0][1]}"),
    openai("assistant", SAID[1][1]),
)
GEMINI_HEADER = {"sessionId": "monday", "projectHash": "ab", "startTime": "2026-03-09T10:00:00Z"}
GEMINI = [
    gemini(1, "user", [{"text": "<session_context>Linux</session_context>"}]),
    gemini(2, "user", f"{SAID[0][1]}\n--- Content from referenced files ---\nAll of a.py"),
    gemini(3, "info", "Request cancelled."),
    gemini(4, "user", [{"functionResponse": {}}, {"text": "42"}]),
    gemini(5, "gemini", [{"text": "Hm.", "thought": True}, {"text": SAID[1][1]}]),
    gemini(5, "gemini", SAID[1][1], toolCalls=[]),
    gemini(6, "user", "<state_snapshot>Music</state_snapshot>"),
    gemini(7, "gemini", "Got it. Thanks for the additional context!"),
    gemini(8, "user", SAID[0][1]),
]
CHATGPT = chatgpt(
    "monday",
    (1, 0, "user", "I am a pianist.", {"metadata": {"is_visually_hidden_from_conversation": True}}),
    (2, 1, "user", SAID[0][1]),
    (3, 2, "assistant", "search('why')", {"recipient": "web"}),
    (4, 3, "tool", "42"),
    (5, 4, "assistant", f"\ue203{SAID[1][1]}\ue204 \ue200cite\ue202turn0search1\ue201"),
)


@pytest.fixture
def read(tmp_path):
    def read(data):
        (path := tmp_path / "chat.jsonl").write_bytes(data)
        return read_transcript(path)

    return read


@pytest.fixture
def marks():
    """The server's watermarks, by node."""
    return {}


@pytest.fixture
def events_in(tmp_path, marks):
    """Imports a file, and gives the events that were new."""

    def events_in(text, name="chat.jsonl"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        sent = []
        for conversation in read_transcript(path).conversations:
            unsent = unsent_events(path, conversation, lambda node_id: marks.get(node_id, -1))
            marks.update({node: events[-1]["seq"] for node, events in unsent.items() if events})
            sent += [event for events in unsent.values() for event in events]
        return sent

    return events_in


def contents(events):
    return [event["content"] for event in events]


def said_in(found):
    (conversation,) = found.conversations
    return [(message.role, message.text) for message in conversation.messages if message.text]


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
        ("codex", CODEX),
        ("codex", EARLY_CODEX),
        ("gemini-cli", json.dumps(GEMINI_HEADER | {"messages": GEMINI})),
        ("gemini-cli", lines(GEMINI_HEADER, *GEMINI, {"$set": {"messages": GEMINI}})),
        ("chatgpt", json.dumps([CHATGPT])),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_only_what_was_said_is_read(read, name, text, encoding):
    found = read(text.replace("\n", "\r\n").encode(encoding))

    assert (found.format, found.unreadable_lines) == (name, [])
    assert said_in(found) == SAID


@pytest.mark.parametrize(
    "line",
    [
        claude("user", "<task-notification>Done</task-notification>\nRead the output file."),
        claude("user", "<bash-stdout>ok</bash-stdout><bash-stderr></bash-stderr>"),
        claude("user", [{"type": "text", "text": "[Request interrupted by user for tool use]"}]),
        claude("user", "Unknown skill: tidy"),
        claude("user", "Find the callers.", isSidechain=True),
        claude("user", "Are you done?", origin={"kind": "peer"}),
        claude("assistant", "API Error: 529", isApiErrorMessage=True),
        queue("enqueue", '{"task_id":"a1","tool_use_id":"t1"}'),
        queued_command("The build ended.", commandMode="task-notification"),
    ],
)
def test_nothing_that_claude_code_wrote_itself_is_kept(events_in, line):
    assert events_in(lines(line)) == []


REFUSAL = "The user doesn't want to proceed with this tool use. To go on, the user said:\nUse uv."
QUESTIONS = {
    "questions": [{"question": name, "options": [{"label": "Redis"}]} for name in "ab"],
    "answers": {"a": "Redis", "b": "Neither, use cron."},
}


@pytest.mark.parametrize(
    ("line", "typed"),
    [
        (claude("user", "<ide_selection>x = 1</ide_selection>\nWhy?"), "Why?"),
        (claude("user", "Is <bash-stdout>x</bash-stdout> ours?"), None),
        (claude("user", "<my-config>x</my-config>"), None),
        (claude("user", "Plan\n\nUser feedback on this plan: Go.", planContent="Plan"), "Go."),
        (claude("user", "<bash-input>make</bash-input>"), "!make"),
        (
            claude("user", "<command-name>/fix</command-name><command-args>CI</command-args>"),
            "/fix CI",
        ),
        (
            claude("user", [{"type": "tool_result", "is_error": True, "content": REFUSAL}]),
            "Use uv.",
        ),
        (claude("user", [{"type": "tool_result"}], toolUseResult=QUESTIONS), "Neither, use cron."),
        (
            codex("event_msg", type="user_message", message="<my_tag>x</my_tag>"),
            "<my_tag>x</my_tag>",
        ),
    ],
)
def test_what_was_typed_is_kept_without_its_wrapping(events_in, line, typed):
    assert contents(events_in(lines(line))) == [typed or line["message"]["content"]]


@pytest.mark.parametrize("lines_a_run", [1, 2, 3, 100])
def test_a_queued_prompt_is_sent_once_whenever_the_import_runs(events_in, lines_a_run):
    session = [
        claude("user", "Start"),
        *(queue("enqueue", "Next"), queue("dequeue"), claude("user", "Next")),
        *(queue("enqueue", "Faster"), queue("remove"), queued_command("Faster")),
        *(queue("enqueue", "Yes"), queue("remove"), claude("user", "Yes")),
        *(queue("enqueue", "One"), queue("enqueue", "Two"), claude("user", "One\nTwo")),
        *(queue("enqueue", "Wait"), queue("popAll", "Wait"), queue("enqueue", "Wait")),
        queued_command([{"type": "text", "text": "Test it"}]),
    ]
    ends = range(lines_a_run, len(session) + lines_a_run, lines_a_run)

    sent = [text for end in ends for text in contents(events_in(lines(*session[:end])))]

    typed = ["Start", "Next", "Faster", "Yes", "Yes", "One", "Two", "Wait", "Test it"]
    assert sorted("\n".join(sent).split("\n")) == sorted(typed)


@pytest.mark.parametrize(
    ("last_seq", "rest"),
    [(-1, {0: "Start", 3: "Next", 4: "Done"}), (2, {3: "Next", 4: "Done"}), (4, {})],
)
def test_a_file_that_release_0_1_0_imported_keeps_its_node_and_numbers(
    events_in, marks, last_seq, rest
):
    session = lines(
        claude("user", "<ide_opened_file>a.py</ide_opened_file>\nStart"),
        *(queue("enqueue", "Faster"), queue("remove"), queue("enqueue", "Next")),
        claude("user", f"<bash-stdout>{'x' * 9000}</bash-stdout>"),
        *(queue("dequeue"), claude("user", "Next"), claude("assistant", "Done")),
    )
    marks["import:371d404519bb3abf0e236348ccf9f2194d312f882d8577533203a431d359053d"] = last_seq

    *counted, queued = events_in(session, f"{uuid.UUID(int=1)}.jsonl")

    assert {event["seq"]: event["content"] for event in counted} == rest
    assert queued["content"] == "Faster"


def test_a_later_export_adds_only_its_new_branches_and_conversations(events_in):
    first = [(1, 0, "user", "Redis?"), (2, 1, "assistant", "Yes."), (3, 2, "user", "Why?")]
    later = [first[0], (4, 1, "assistant", "No."), (5, 0, "user", "Kafka?"), *first[1:]]
    events_in(json.dumps([chatgpt("a", *first)]))

    new = events_in(json.dumps([chatgpt("b", first[0]), chatgpt("a", *later)]), "later.json")

    assert [(event["session_id"], event["content"]) for event in new] == [
        ("b", "Redis?"),
        ("a", "No."),
        ("a", "Kafka?"),
    ]


def test_gemini_resumes_after_a_rewind_and_a_change_of_format(events_in):
    old = [gemini(1, "user", "Hi"), gemini(2, "gemini", "Hello"), gemini(3, "user", "Oops")]
    events_in(json.dumps(GEMINI_HEADER | {"messages": old}), "session.json")
    expanded = gemini(4, "user", "Plan step by step: a cache", displayContent="/plan a cache")

    assert contents(events_in(lines(GEMINI_HEADER, old[0], expanded))) == ["/plan a cache"]


def test_chatgpts_zip_is_read_in_all_its_parts(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("shared_conversations.json", "[]")
    with pytest.raises(UnusableTranscript, match=r"no conversations\.json"):
        read_transcript(path)
    with zipfile.ZipFile(path, "a") as archive:
        for part in ("000", "001"):
            archive.writestr(f"export/conversations-{part}.json", json.dumps([CHATGPT]))

    assert len(read_transcript(path).conversations) == 2


def test_a_broken_line_is_reported_unless_it_is_still_being_written(read):
    found = read(lines(CHAT[1]).encode() + b'{oops\n{"role": "user", "content": "f\xc3')

    assert (len(said_in(found)), found.unreadable_lines) == (1, [2])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"# Notes\n", "neither JSON nor JSON Lines .*line 1"),
        (b'[\n{"role": "user", "content": "Hi"}\n', "neither JSON nor JSON Lines .*line 3"),
        (b'{"name": "left-pad"}', "holds no messages"),
        (b"[1, null]", "holds no messages"),
        (b"PK\x03\x04", "zip that cannot be read"),
    ],
)
def test_a_file_of_no_known_format_is_refused_with_the_cause(read, data, cause):
    with pytest.raises(UnusableTranscript, match=cause):
        read(data)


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


def test_a_file_is_known_by_its_place_and_its_first_message(events_in):
    hello, other, name = lines(openai("user", "Hi")), lines(openai("user", "Yo")), uuid.uuid4()

    assert events_in(hello, "a/chat.json")
    assert events_in(hello, "b/chat.json")
    assert not events_in(hello, "b/../a/chat.json")
    assert events_in(other, "a/chat.json")
    assert events_in(hello, f"a/{name}.jsonl")
    assert not events_in(hello, f"b/{name}.jsonl")
