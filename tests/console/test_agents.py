from tests.api import Api, contents, ok
from tests.conftest import everything_stored
from tests.skills.steps import approved


def test_a_new_agents_key_is_shown_once_and_works(owner, acme):
    form = owner.open("t/acme/agents/").follow("Connect an agent")
    shown = form.press("Issue", agent_id="deploy-bot", initial_fleet="ops")
    assert Api(shown.secret).write("Hello.")["fleet_id"] == "ops"
    assert shown.secret not in shown.follow("Done").response.text + everything_stored()
    assert acme.audit(resource_type="key")[0]["person"] == owner.person.email
    assert "This agent exists" in form.press("Issue", agent_id="deploy-bot")


def test_a_bad_name_is_explained_beside_its_field(owner):
    page = owner.open("t/acme/connect/").press("Issue", agent_id="a" * 300, label="Kept")
    assert page.status == 422
    assert page.texts("#id_agent_id_error")
    assert page.main.select_one("[name=label]")["value"] == "Kept"


def test_an_agent_with_any_name_has_a_page(owner, acme):
    acme.provision("team a?#%")
    assert owner.open("t/acme/agents/").follow("a?#").texts("h1") == ["team a?#%"]


def test_a_key_is_rotated_then_revoked(owner, alice):
    new = Api(owner.open("t/acme/agents/alice/").follow("Rotate").press("Rotate").secret)
    assert (alice.get("/memories").status_code, new.get("/memories").status_code) == (401, 200)
    owner.open("t/acme/agents/alice/").follow("Revoke").press("Revoke")
    assert new.get("/memories").status_code == 401


def test_a_second_key_leaves_the_agents_rights_as_they_are(owner, acme):
    acme.provision("boss", fleet="ops", trust=3)
    key = owner.open("t/acme/agents/boss/key/").press("Issue", read_only=True).secret
    assert ok(acme.get("/agents/boss"))["trust_level"] == 3
    assert Api(key).post("/memories", json={"content": "No."}).status_code == 403


def test_trust_holds_from_the_next_request(owner, alice, carol):
    carol.write("Sales know this.")
    owner.open("t/acme/agents/alice/rights/").press("Save", trust_level=2)
    assert contents(alice.list(fleet_id="sales")) == ["Sales know this."]


def test_a_rollback_is_previewed_run_and_undone(owner, acme, alice, bob):
    bob.read(alice.write("A wrong price."))
    preview = owner.open("t/acme/agents/alice/rollback/")
    assert "A wrong price" in preview
    assert len(bob.list()) == 1

    done = preview.press("Roll back")
    assert "1 withdrawn" in done
    assert bob.list() == []
    assert alice.get("/memories").status_code == 403
    assert acme.audit(action="rollback")[0]["person"] == owner.person.email

    done.follow("Undo").press("Undo")
    assert contents(bob.list()) == ["A wrong price."]


def test_a_change_of_fleet_does_not_free_an_agent_that_was_stopped_meanwhile(owner, acme, alice):
    form = owner.open("t/acme/agents/alice/rights/")
    form.press("Save", trust_level=0)
    form.press("Save", fleet_id="sales")
    agent = ok(acme.get("/agents/alice"))
    assert (agent["trust_level"], agent["fleet_id"]) == (0, "sales")


def test_a_rollbacks_time_is_shown_in_utc_or_refused(owner, alice):
    alice.write("A wrong price.")
    path = "t/acme/agents/alice/rollback/"
    assert "since 2020-01-01 02:00 UTC" in owner.open(path, since="2020-01-01T12:00+10:00")
    assert "valid date" in owner.open(path, since="0001-01-01T00:00+10:00")


def test_an_old_key_behind_many_newer_ones_can_still_be_revoked(owner, acme, alice):
    for _ in range(50):
        acme.provision("alice")
    owner.open("t/acme/agents/alice/").follow("Next").follow("Revoke").press("Revoke")
    assert alice.get("/memories").status_code == 401


def test_the_pages_show_who_is_alive_and_whose_skills_are_behind(owner, reviewer, acme, alice, bob):
    beat = {"client": "openclaw", "version": "0.1.0", "host": "<b>runner", "skills": {}}
    ok(alice.post("/heartbeat", json=beat))
    listed = owner.open("t/acme/agents/")
    assert all(said in listed for said in ("alive", "openclaw 0.1.0", "Up to date", "No heartbeat"))

    approved(acme, alice, "rotate-certs")
    assert "1 behind" in owner.open("t/acme/agents/")
    assert "Missing: rotate-certs" in owner.open("t/acme/agents/alice/")
    to_reviewer = reviewer.open("t/acme/agents/alice/")
    assert "<b>runner" in to_reviewer
    assert "rotate-certs" not in to_reviewer
