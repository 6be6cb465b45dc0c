"""Notes, answers to gaps, and edits of every kind of memory."""

from core.batching import flush_all
from tests.api import contents, ok
from tests.conftest import everything_stored, sweep
from tests.console.visitor import signed_in
from tests.knowledge.insights.test_gaps import PARKING, VPN, ask
from tests.lifecycle.porting.steps import exported, imported, refusals

NOTE, GAPS = "t/acme/memories/new/", "t/acme/gaps/"


def edit_page(visitor, memory):
    return visitor.open(f"t/acme/memories/{memory['id']}/edit/")


def test_a_note_reaches_its_readers_under_its_writers_name(owner, reviewer, acme, alice, carol):
    saved = owner.open(NOTE).press("Save", content="Page ops@example.com.", fleet_id="ops")
    assert f"by {owner.person.email}, for the tenant" in saved
    assert "by a person, for the tenant" in reviewer.open(saved.path.removeprefix("/console/"))
    assert (contents(alice.list()), carol.list()) == (["Page «EMAIL»."], [])
    assert "ops@example.com" not in everything_stored()
    assert acme.audit(action="create")[0]["person"] == owner.person.email
    assert alice.patch(f"/memories/{alice.list()[0]['id']}", json={"weight": 0}).status_code == 403
    saved.follow("Undo").press("Undo")
    assert alice.list() == []

    for expected in ("Saved", "there already"):
        assert expected in owner.open(NOTE).press("Save", content="We close on Sundays.")
    slip = owner.open(NOTE).press("Save", content="She is vegan.", user_id="dana")
    assert "No end user has this id" in slip
    slip.press("Save", is_new_user=True)
    assert contents(carol.list(user_id="dana")) == ["She is vegan.", "We close on Sundays."]
    assert (
        contents(carol.list()) == contents(carol.list(user_id="erik")) == ["We close on Sundays."]
    )


def test_an_answered_gap_goes_away_until_the_answer_is_undone(owner, alice, carol):
    for query in (VPN, VPN, PARKING):
        ask(alice, query)
    flush_all()
    form = owner.open(GAPS).follow("Answer this")
    astray = form.press("Save", content="Run vpnctl.", fleet_id="sales")
    assert "is still open" in astray
    answered = owner.open(GAPS).follow("Answer this").press("Save", content="Run vpnctl.")
    assert answered.texts("td.main") == [PARKING]
    assert contents(ok(alice.post("/search", json={"query": VPN}))["items"]) == ["Run vpnctl."]
    answered.follow("Undo").press("Undo")
    assert owner.open(GAPS).texts("td.main") == [VPN, PARKING]


def test_an_end_users_question_does_not_travel_in_a_note_for_others(owner, alice):
    alice.write("She likes tea.", user_id="dana")
    for user in ("dana", "stranger"):
        ask(alice, VPN, user_id=user)
    flush_all()
    gaps = owner.open(GAPS)
    strangers, danas = (
        owner.get(gaps.response.url.join(a["href"])) for a in gaps.main.select("td a")
    )
    assert f'value="{VPN}"' not in strangers.text
    assert "Give their id" in owner.open(strangers.url).press("Save", content="She uses vpnctl.")
    form = owner.open(danas.url)
    assert "needs another title" in form.press("Save", content="Run vpnctl.", user_id="")
    assert len(form.press("Save", content="Run vpnctl.").texts("td.main")) == 1
    assert (alice.list(), len(alice.list(user_id="dana"))) == ([], 2)


def test_every_part_of_a_memory_is_edited_and_its_versions_say_by_whom(owner, alice):
    times = {"ts_valid_start": "2024-01-01T10:00:00.123456Z"}
    memory = alice.write("The limit is 30.", title="A limit of 30", metadata={"a": 1}, **times)
    assert "Nothing was changed" in edit_page(owner, memory).press("Save")
    assert "drawn from the text" in edit_page(owner, memory).press("Save", content="The cap is 45.")
    assert alice.read(memory)["title"] == "The cap is 45"

    parts = {"title": "Cap", "memory_type": "decision", "status": "outdated", "weight": 0.9}
    typed = parts | {"metadata": '{"b": 2}', "ts_valid_end": "2025-01-01T00:00:00"}
    assert "not JSON" in edit_page(owner, memory).press("Save", **typed | {"metadata": "{b}"})
    page = edit_page(owner, memory).press("Save", **typed)
    now = alice.read(memory)
    assert now.items() >= parts.items()
    assert (now["metadata"], now["ts_valid_end"][:10]) == ({"b": 2}, "2025-01-01")
    assert f"Version 3 update by {owner.person.email}" in page
    assert "weight: 0.5 → 0.9" in page

    form = edit_page(signed_in("admin"), memory)
    edit_page(owner, memory).press("Save", content="Words that the admin has not seen.")
    assert form.press("Save", visibility="scope_org").status == 409


def test_a_document_is_edited_as_its_data(owner, alice):
    document = {"collection": "shops", "doc_id": "lyon", "data": {"opens": "at nine"}}
    ok(alice.post("/documents", json=document))
    form = edit_page(owner, alice.list()[0])
    assert "between { and }" in form.press("Save", data="[1]")
    assert "opens: at ten" in form.press("Save", data='{"opens": "at ten"}')
    stored = ok(alice.get("/documents/lyon", params={"collection": "shops"}))
    assert stored["data"] == {"opens": "at ten"}


def test_a_corrected_claim_takes_the_old_ones_place_until_that_is_undone(
    owner, acme, globex, alice
):
    def standing():
        sweep()
        return {c["value"]: c["status"] for c in ok(alice.get("/claims"))["items"]}

    source = alice.write("The gateway timeout is 30 s.")
    said = {"subject": "gateway", "predicate": "timeout", "value": "30 s"}
    cited = {"source_id": source["id"], "quote": source["content"]}
    claim = ok(alice.post("/claims", json=said | cited), 201)
    page = edit_page(owner, claim).press("Save", value="45 s", weight=0.8)
    assert page.texts("h1") == ["gateway, timeout: 45 s"]
    assert "Weight 0.80" in page
    assert standing()["45 s"] == "confirmed"
    assert alice.read(claim)["status"] == "outdated"
    assert refusals(imported(globex, exported(acme))) == []
    page.follow("Undo").press("Undo")
    assert standing() == {"30 s": "active"}


def test_a_user_known_by_a_masked_address_gets_notes_and_corrections(owner, alice):
    dana = {"user_id": "dana@example.com"}
    source = alice.write("My seat is 12A.", metadata=dana)
    said = {"subject": "user", "predicate": "seat", "value": "12A", "quote": "My seat is 12A."}
    claim = ok(alice.post("/claims", json=said | dana | {"source_id": source["id"]}), 201)
    assert "Saved" in edit_page(owner, claim).press("Save", value="14C")
    form = edit_page(owner, source)
    metadata = form.main.select_one("[name=metadata]").text.replace("{", '{"trip": 1,')
    page = form.press("Save", metadata=metadata)
    assert "Saved" in page
    page.follow("«EMAIL»").follow("Write a note").press("Save", content="She flies on Monday.")
    assert contents(alice.list(**dana))[:2] == ["She flies on Monday.", "user, seat: 14C"]
    assert alice.list() == []
