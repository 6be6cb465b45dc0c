from tests.api import contents
from tests.console.visitor import Page


def dropped(owner, page, text):
    token = page.main.select_one("[name=csrfmiddlewaretoken]")["value"]
    fields = {"csrfmiddlewaretoken": token, "visibility": "scope_team", "fleet_id": "ops"}
    return Page(owner, owner.post(page.response.url, data=fields, files={"file": ("a.md", text)}))


def test_a_file_is_previewed_stored_replaced_and_removed(alice, owner):
    adding = owner.open("t/acme/sources/").follow("Add a file")
    first = dropped(owner, adding, b"Mail ann@example.com first.\n\nNever deploy on Fridays.")
    assert ("Mail «EMAIL» first." in first, alice.list()) == (True, [])
    listed = first.press("Store", leave_out="1")
    assert contents(alice.list()) == ["Mail «EMAIL» first."]

    second = dropped(owner, listed.follow("a.md").follow("Replace"), b"Call the desk instead.")
    assert "Becoming outdated: 1" in second
    second.press("Store")
    listed = second.press("Store")
    assert contents(alice.list(status="active")) == ["Call the desk instead."]

    assert "holds no text" in dropped(owner, adding, b" ")
    assert "Passages deleted: 2" in listed.follow("a.md").follow("Remove").press("Remove")
