from tests.api import ok

ANN = "ann@example.com"


def test_a_person_reveals_only_with_a_right_that_an_owner_gave(acme, alice, owner, auditor):
    acme.configure(governance={"pii": {"actions": {"email": "vault"}}})
    memory, other = alice.write(f"Mail {ANN}."), alice.write("Mail ben@example.com.")
    page = f"t/acme/memories/{memory['id']}/"
    assert "takes a right" in owner.open(page)
    assert "no right to reveal: email" in owner.open(f"{page}reveal/").press("Reveal")

    row = owner.open("t/acme/people/").main.select_one("tr:-soup-contains(auditor) a")
    assert "May reveal: email" in owner.open(owner.base_url.join(row["href"])).press(
        "Save", reveals=["email"]
    )
    shown = auditor.open(page).follow("Reveal").press("Reveal", reason="Case 12")

    assert f"Mail {ANN}." in shown
    assert "no-store" in shown.response.headers["Cache-Control"]
    assert [each["detail"]["reason"] for each in acme.audit(action="reveal")] == ["Case 12"]
    listed = owner.open("t/acme/memories/", q=ANN).follow("held this one").response.text
    assert (memory["id"] in listed, other["id"] in listed) == (True, False)
    owner.open("t/acme/agents/alice/").follow("Rights").press("Save", reveals=["email"])
    assert ok(acme.get("/agents/alice"))["reveals"] == ["email"]
