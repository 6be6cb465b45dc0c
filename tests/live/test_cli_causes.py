import json

import pytest
from caura_client import Caura
from caura_client.interviewer.discovery import transcript_from_path
from caura_client.interviewer.runner import RunConfig, run_all

from tests.sdk.transcripts import chatgpt, claude, lines, openai

pytest_plugins = ["tests.sdk.fixtures"]

REDIS = "We decided to use Redis for the queue, because the old broker kept losing messages."
DEPLOYS = "We decided to deploy on Tuesdays, because nobody is on call over the weekend."


@pytest.fixture
def importer(hire, backend, tmp_path, monkeypatch):
    backend.settings.update({"interviewer": {"enabled": True}})
    monkeypatch.chdir(tmp_path)
    return hire()


def decisions(client):
    return sorted(memory.content for memory in client.memories.list(memory_type="decision"))


def test_a_trace_shows_its_chain_and_marks_what_was_guessed(run, hire):
    client = hire()
    disk = client.remember("The disk \x1b[2J filled up.")
    assert run(client.key, f"trace --from {disk.id}") == "No chain is known.\n"
    said = "We decided to prune old backups. We learned that quotas matter."
    decision, lesson = client.capture(assistant=said, session_id="s").bead_ids
    client.links.add(disk.id, "led_to", decision, reason="No room")

    shown = run(client.key, f"trace --from {lesson} --direction causes").splitlines()

    assert shown[1:-2:3] == [
        "  lesson: We learned that quotas matter.",
        "  decision: We decided to prune old backups.",
        f"  {disk.memory_type}: The disk \\x1b[2J filled up.",
    ]
    assert shown[3:7:3] == ["    ↓ caused_by (guessed, 0.60)", "    ↑ led_to: No room"]
    assert shown[-1].startswith("Grounding: partial.")
    assert shown[-1].endswith("Nobody stated 1 of 2 links.")
    answer = run(client.key, "trace 'Why prune old backups?' --json")
    assert answer["chains"][0]["path"][-1] == disk.id
    assert "either QUESTION or --from" in run(client.key, "trace", 2)


def test_a_growing_transcript_is_imported_from_where_it_was_left(run, importer, tmp_path):
    opening = lines(claude("user", "Which queue?"), claude("assistant", REDIS))
    whole, counts = opening + lines(claude("assistant", DEPLOYS)), []
    for text in (whole[:-20], whole, whole):
        (tmp_path / "log.jsonl").write_text(text)
        (report,) = run(importer.key, "import transcript log.jsonl --json")
        counts.append((report["events"], report["memories"]))

    assert counts == [(2, 1), (1, 1), (0, 0)]
    assert decisions(importer) == [DEPLOYS, REDIS]
    (tmp_path / "log.jsonl").write_text(opening)
    assert "shrunk" in run(importer.key, "import transcript log.jsonl", 1)


def test_files_of_one_name_are_all_imported_despite_a_bad_one(run, importer, tmp_path):
    for folder, text in {"a": REDIS, "b": DEPLOYS}.items():
        (tmp_path / folder).mkdir()
        chat = [openai("user", "Hi"), openai("assistant", text)]
        (tmp_path / folder / "chat.json").write_text(json.dumps(chat))
    (tmp_path / "notes.md").write_text("# Notes")

    shown = run(importer.key, "import transcript notes.md gone a/chat.json b/chat.json", 1)

    assert "notes.md: It is neither JSON nor JSON Lines" in shown
    assert "gone: No such file" in shown
    assert decisions(importer) == [DEPLOYS, REDIS]


def test_an_export_resumes_each_conversation_despite_one_that_is_refused(
    run, importer, hire, tmp_path
):
    taken = chatgpt(f"{importer.name}-a", (1, 0, "user", "Hi"))
    turns, path = [(1, 0, "assistant", REDIS), (2, 0, "assistant", DEPLOYS)], tmp_path / "all.json"
    path.write_text(json.dumps([chatgpt(f"{importer.name}-b", turns[0])]))
    run(importer.key, "import transcript all.json")
    path.write_text(json.dumps([taken]))
    run(hire(fleet="elsewhere").key, "import transcript all.json")
    path.write_text(json.dumps([taken, chatgpt(f"{importer.name}-b", *turns)]))

    (report,) = run(importer.key, "import transcript all.json --json", 1)

    assert report["events"] == 1
    assert f"{importer.name}-a" in report["error"]
    assert decisions(importer) == [DEPLOYS, REDIS]


def test_an_import_stops_and_names_the_setting_while_it_is_off(run, agent, tmp_path):
    (path := tmp_path / "log.jsonl").write_text(lines(claude("assistant", REDIS)))

    shown = run(agent.key, f"import transcript {path} {path}", 1)

    assert shown.count('{"interviewer": {"enabled": true}}') == 1


def test_cauras_interviewer_submits_a_transcript_and_resumes(importer, server, tmp_path):
    path, counts = tmp_path / "log.jsonl", []
    config = RunConfig(agent_id=importer.name, machine12="abcdefabcdef", flush=True)
    with Caura(importer.key, tenant_id=importer.whoami().tenant_id, base_url=server.url) as caura:
        for said in ([REDIS], [REDIS, DEPLOYS], [REDIS, DEPLOYS]):
            path.write_text(lines(*(claude("assistant", text) for text in said)))
            (result,) = run_all(caura, [transcript_from_path(path)], config).files
            counts.append((result.error, result.events_submitted, result.memories_written))

    assert counts == [(None, 1, 1), (None, 1, 1), (None, 0, 0)]
    assert decisions(importer) == [DEPLOYS, REDIS]
