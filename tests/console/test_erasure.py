from tests.api import ids, ok
from tests.conftest import sweep
from tests.lifecycle.erasure.steps import tables_holding


def test_an_erasure_goes_from_preview_to_receipt_unless_it_is_held(acme, owner, alice):
    alice.write("Customer Zircon wants to leave.")

    def previewed():
        return (
            owner.open("t/acme/erasures/")
            .follow("Erase something")
            .press("Preview", phrase="zircon")
        )

    assert "Case 12" in owner.open("t/acme/legal-hold/").press("Save", reason="Case 12")
    assert "under a legal hold" in previewed().press("Erase for good")
    owner.open("t/acme/legal-hold/").press("Save", reason="")

    alice.write("Zircon has nine offices.")
    spared = [alice.write("The ZIRCON mine."), alice.write("A zircon is a gem.")]
    preview = previewed()
    assert "nine offices" in preview
    assert "ZIRCON 1" in preview
    begun = preview.press("Erase for good", keep_spelling="ZIRCON", keep_id=spared[1]["id"])
    sweep()
    sweep()
    receipt = begun.follow("Refresh").follow("Download the receipt").response
    assert receipt.json() == ok(acme.get("/erasures"))["items"][0]["receipt"]
    assert receipt.headers["Content-Disposition"].startswith("attachment")
    assert sorted(ids(alice.list())) == ids(spared)
    assert tables_holding("offices") == set()

    nothing = owner.open("t/acme/erasures/new/").press("Preview", phrase="offices")
    assert "Nothing matches" in nothing
    assert "Erase for good" not in nothing
