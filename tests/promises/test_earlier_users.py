"""A backup and an export that 0.1.0 made of a tenant whose agents gave `metadata.user_id`."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from core.actor import Actor, Credential
from lifecycle.recovery import keyword_index
from lifecycle.recovery.restore import restore
from lifecycle.recovery.restore_checks import Consent
from tests.api import Api, at, contents, ok, refused
from tests.conftest import inside
from tests.lifecycle.porting.steps import imported, refusals
from tests.promises.surfaces import RELEASED
from tests.skills.steps import installable
from tests.users.steps import chat

STORED = Path(__file__).with_name("users_in_0.1.0")


@pytest.fixture(params=["backup", "export"])
def shop(request, acme, operator, settings, tmp_path):
    if request.param == "export":
        lines = gzip.decompress((STORED / "export.jsonl.gz").read_bytes()).splitlines()
        for start in range(0, len(lines), 9):
            assert refusals(imported(acme, list(map(json.loads, lines[start : start + 9])))) == []
        return acme
    settings.SECRET_KEY = (RELEASED / "0.1.0/folder/keys/secret_key").read_text().strip()
    settings.ERASURES_DIR = tmp_path
    shutil.copy(STORED / "identity", tmp_path)
    chosen = {"path": STORED / "backup.zip", "tenant_id": "shop"}
    restore(actor=Actor(Credential.SYSTEM), **chosen, consent=Consent(), report=print)
    return Api(ok(operator.post("/admin/tenant-keys", json={"tenant_id": "shop"}), 201)["raw_key"])


def test_stored_rows_go_to_their_users_and_what_was_joined_is_parted(shop):
    support = shop.provision("support")

    def own(user_id, api=support):
        only = json.dumps({"user_id": user_id})
        listed = api.list(metadata_filter=only, include_chunks=False, limit=100)
        return {m["content"]: m["status"] for m in listed}

    assert {(m["content"], m["status"], *m["learned_tags"]) for m in support.list()} == {
        ("The refund went through after the credit note.", "active"),
        ("Returns are accepted for 60 days.", "active"),
        ("Parcels ship from the Leeds depot on weekdays.", "active"),
    }
    assert own(1042) == {"Prefers window seats.": "active"}
    assert own("ben") == {
        "Likes tea.": "outdated",
        "Likes coffee.": "active",
        "My parcel is very late.": "active",
    }
    anns = ["Tell the kitchen.", "I have a wheelchair ramp.", "Returns are accepted for 30 days."]
    assert [own("ann")[content] for content in anns] == ["active"] * 3
    assert "long note" in support.search("long note", user_id="ann")[0]["content"]
    assert installable(support) == {}

    (joined,) = shop.list(status="archived")
    unknown = joined["user_id"]
    assert own(unknown, shop) == {
        "Two customers have dietary needs.": "archived",
        "Has diabetes.": "active",
        "Has asthma.": "active",
    }
    refused(support.get("/memories", params={"user_id": unknown}), 403)
    ok(shop.patch("/agents/support/trust", json={"reads_all_users": True}))
    assert "Has diabetes." not in contents(support.list(limit=100))
    ok(shop.patch(at(shop.search("diabetes")[0]), json={"reassign_to": "cat@example.com"}))
    assert own("cat@example.com") == {"Has diabetes.": "active"}

    refused(
        support.post("/memories", json={"content": "Is allergic to nuts.", "user_id": "ann"}), 409
    )
    assert chat(support, "My parcel is very late.", turn_id="1", user_id="ben")["replaces_hash"]
    with inside(ok(shop.get("/whoami"))["tenant_id"]):
        assert not any(keyword_index.compare().values())
