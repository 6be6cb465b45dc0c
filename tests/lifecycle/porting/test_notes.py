import pytest
import yaml

from fleetlore_cli.commands import sending
from lifecycle.porting.files.markdown import read_markdown
from tests.api import at, contents, ok
from tests.conftest import everything_stored
from tests.knowledge.causes.steps import link
from tests.lifecycle.erasure.steps import erase
from tests.lifecycle.porting.steps import exported, of_kind, run


def links(api):
    records = exported(api)
    titles = {memory["id"]: memory["title"] for memory in of_kind(records, "memory")}
    ties = of_kind(records, "link")
    return {(titles[tie["source_id"]], tie["relation"], titles[tie["target_id"]]) for tie in ties}


def refusals(report):
    return {each["row"]: each["cause"] for each in report["refused"]}


def test_rows_pass_the_pipeline_once_whatever_happens_to_them_since(acme, bob, here):
    rows = ["Content;Agent;Created;Status", "Mail ann@acme.example.;alice;2024-03-10 09:30;Todo"]
    rows += ["Bad date;;10/03/2024;", ";alice;;", "Ann;;;", "Twice;;;", "Twice;;;", "Dropped;;;"]
    (here / "a.csv").write_text("\n".join(rows))
    empty = everything_stored()

    foreseen = run(acme, "import csv a.csv --fleet ops --dry-run --json", 1)
    assert everything_stored() == empty
    done = run(acme, "import csv a.csv --fleet ops --json", 1)

    assert foreseen | {"dry_run": False} == done
    assert (done["imported"], done["present"]) == (4, 1)
    assert "ISO 8601" in refusals(done)["row 3"]
    assert "content" in refusals(done)["row 4"]
    mail = bob.search("mail")[0]
    assert "ann@" not in mail["content"]
    assert (mail["agent_id"], mail["fleet_id"]) == ("alice", "ops")
    assert (mail["created_at"], mail["metadata"]) == ("2024-03-10T09:30:00Z", {"status": "todo"})

    stored = {memory["content"]: memory for memory in acme.list()}
    ok(acme.delete(at(stored["Dropped"])), 204)
    acme.edit(stored["Ann"], content="Ann Lee")
    erase(acme, memory_ids=[mail["id"], stored["Ann"]["id"]])
    before = everything_stored()
    again = run(acme, "import csv a.csv --fleet ops --json", 1)

    assert [each["row"] for each in again["refused"] if each["code"] == "ERASED"] == [
        "row 2",
        "row 5",
    ]
    assert everything_stored() == before


def test_an_import_that_stops_goes_on_where_it_was(acme, operator, here, monkeypatch):
    monkeypatch.setattr(sending, "_BATCH_ROWS", 2)
    (here / "a.csv").write_text("content\nOne\nTwo\nThree\nFour\n")
    ok(operator.put("/admin/plans/small", json={"max_memories": 3}))
    ok(operator.put("/admin/tenants/acme/plan", json={"plan": "small"}))

    assert "Run it again" in run(acme, "import csv a.csv", 1)
    ok(operator.put("/admin/plans/small", json={"max_memories": 4}))

    assert "Imported 2. Already there: 2." in run(acme, "import csv a.csv")


def test_a_folder_of_notes_comes_with_its_links(acme, here):
    notes = {
        "Home.md": "\ufeff---\r\ntitle: no\r\ntags: [a, b]\r\ntype: meeting\r\n---\r\n"
        "See [[café#Menu|this]], [[The Runbook]], `[[ops/Same]]`, [[Same]] and [[Nowhere]].",
        "Cafe\u0301.md": "Open late. [Steps](ops/Run%20book.md#top) [Out](https://example.com/a.md)",
        "ops/Run book.md": "---\naliases: [The Runbook]\n---\nGo [back](../Home.md), or [[Same]].",
        "ops/Same.md": "One of two.",
        "sales/Same.md": "The other.",
        "bad.md": "---\na: &x [1]\nb: *x\n---\nText",
        ".trash/Old.md": "Thrown away.",
    }
    for name, text in notes.items():
        (path := here / "vault" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    report = run(acme, "import markdown vault --json", 1)

    assert (report["imported"], report["links"]) == (5, 5)
    assert "alias" in refusals(report)["bad.md"]
    assert [notice.split("'")[1] for notice in report["notices"]] == ["Same", "Nowhere"]
    assert {(source, target) for source, _, target in links(acme)} == {
        ("no", "Cafe\u0301"),
        ("no", "Run book"),
        ("Cafe\u0301", "Run book"),
        ("Run book", "no"),
        ("Run book", "Same"),
    }
    (home,) = (memory for memory in acme.list() if memory["title"] == "no")
    assert home["metadata"] == {"tags": ["a", "b"], "memory_type": "meeting"}
    assert run(acme, "import markdown vault --json", 1)["links"] == 0


@pytest.mark.parametrize(
    ("text", "title", "content"),
    [
        ("---\ntitle: Plan: phase two\ntags:\n\t- a\n---\nText", "Plan: phase two", "Text"),
        ("---\ntitle: {{title}}\ncreated: {{date}}\ntags: [a]\n---\nText", "a", "Text"),
        ("\r---\rtitle: Plan\rtags: a\r...\rText\rMore", "Plan", "Text\nMore"),
        ("---\n# Plan\n\nNote: it is late.\n\n---\nText", "a", None),
        ("---\nFirst part\n---\nText", "a", None),
    ],
)
def test_front_matter_is_read_as_people_type_it_and_a_rule_is_none(tmp_path, text, title, content):
    (tmp_path / "a.md").write_bytes(text.encode())

    assert read_markdown(tmp_path).rows[0].note == {
        "title": title,
        "source_uri": "file:a.md",
        "content": content or text,
        "metadata": {"tags": ["a"]} if content else {},
    }


def test_broken_front_matter_is_not_taken_for_text(tmp_path):
    (tmp_path / "a.md").write_text("---\nvisibility: scope_agent\nstray words\n---\nText")

    assert "line 3" in read_markdown(tmp_path).rows[0].error


def test_a_type_or_a_status_that_is_a_list_is_kept_in_metadata(acme, here):
    (here / "a.md").write_text("---\ntype:\n  - '[[Books]]'\nstatus: [Read]\n---\nWorth it.")

    run(acme, "import markdown .")

    assert acme.list()[0]["metadata"] == {"memory_type": ["[[Books]]"], "status": ["Read"]}


def test_exported_notes_are_safe_to_open_and_can_be_imported(acme, alice, globex, here):
    texts = {
        "../../CON": "---\nvisibility: scope_org\n---\nNo front matter.",
        "A: b\n---\n": "<script>x</script> ![a](https://example.com/a) [[../../CON]]\n```\n",
        "名前" * 100: "Mail ann@acme.example.",
    }
    made = [alice.write(text, title=title, metadata={"n": 1}) for title, text in texts.items()]
    ok(link(alice, made[0]["id"], "caused_by", made[1]["id"]), 201)
    ok(alice.delete(at(alice.write("Deleted."))), 204)

    run(acme, "export --markdown out")

    files = sorted((here / "out").iterdir())
    assert [file.name.rpartition("-")[0] for file in files] == ["a-b", "con", "名前" * 13]
    assert "\n````text\n<script>" in files[0].read_text()
    front = next(yaml.safe_load_all(files[1].read_text()))
    assert front["link_caused_by"] == [f"[[{files[0].stem}]]"]
    assert "new or empty" in run(acme, "export --markdown out", 2)

    run(globex, "import markdown out")
    kept = ["content", "title", "agent_id", "fleet_id", "visibility", "created_at", "metadata"]
    assert [[m[n] for n in kept] for m in globex.list()] == [
        [m[n] for n in kept] for m in made[::-1]
    ]
    assert links(globex) == links(acme)
    erase(acme, memory_ids=[made[2]["id"]])
    assert "Imported 0. Already there: 2. Refused: 1." in run(acme, "import markdown out", 1)
    assert len(contents(acme.list())) == 2
