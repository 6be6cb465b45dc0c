"""What holds for every form: it acts once, overwrites nobody, and explains a refusal."""

from concurrent.futures import ThreadPoolExecutor

import httpx
from django.core.cache import cache
from django.db import connection

from tenants.models import ApiKey
from tests.api import ok
from tests.console.visitor import PASSWORD, Visitor, signed_in

RULE = {"doc_id": "no-fridays", "title": "Fridays", "content": "Never deploy on a Friday."}


def stored_results():
    with connection.cursor() as cursor:
        cursor.execute("SELECT cache_key, value FROM public.people_cached")
        return dict(cursor.fetchall())


def test_a_key_is_issued_once_and_every_click_shows_it(acme):
    owner = signed_in("owner")
    form, before = owner.open("t/acme/keys/new/"), ApiKey.objects.count()

    with ThreadPoolExecutor(4) as clicks:
        (secret,) = set(clicks.map(lambda _: form.press("Issue").secret, range(4)))

    assert ApiKey.objects.count() == before + 1
    results = [key.split(":", 2)[2] for key in stored_results() if key.endswith("result")]
    assert [secret.encode() in cache.get(key) for key in results] == [False]
    cache.delete_many(results)
    late = form.press("Issue")
    assert (late.status, "sent already" in late, secret in late) == (409, True, False)
    assert owner.open("t/acme/keys/new/").press("Issue").secret != secret
    assert ApiKey.objects.count() == before + 2


def test_a_second_click_on_create_my_account_signs_in_too(acme):
    invite = signed_in("owner").open("t/acme/people/invite/")
    newcomer = Visitor()
    form = newcomer.open(invite.press("link", email="new@acme.example").secret)
    cookies = httpx.Cookies(newcomer.cookies)

    form.press("Create my account", password=PASSWORD)
    # A browser drops the first reply, with its cookies.
    newcomer.cookies = cookies

    assert form.press("Create my account", password=PASSWORD).path == "/console/t/acme/"


def test_a_refused_form_can_be_sent_again(acme, alice):
    form = signed_in("owner").open("t/acme/policies/new-keystone/")
    typed = RULE | {"fleet_id": "support"}
    assert "No fleet is named “support”" in form.press("Save", **typed)
    ok(acme.patch("/agents/alice/trust", json={"fleet_id": "Support"}))

    assert "Saved." in form.press("Save", **typed)
    assert "Saved." not in signed_in("admin").open("t/acme/policies/keystones/")
    assert [rule["data"]["title"] for rule in ok(alice.get("/keystones"))] == ["Fridays"]


def test_a_stale_form_keeps_the_other_persons_work(acme, alice):
    owner, admin = signed_in("owner"), signed_in("admin")
    owner.open("t/acme/policies/new-keystone/").press("Save", **RULE)
    path = "t/acme/policies/keystones/no-fridays/"
    first, second, third = owner.open(path), admin.open(path), admin.open(path)

    first.press("Save", content="Never deploy after Thursday noon.")
    assert "Saved." in second.press("Save", title="Weekends")
    refusal = third.press("Save", content="Deploy any day.")

    def stored():
        (rule,) = ok(alice.get("/keystones"))
        return rule["data"]["title"], rule["data"]["content"]

    assert refusal.texts(".field .errors p")[1] == "Never deploy after Thursday noon."
    assert stored() == ("Weekends", "Never deploy after Thursday noon.")
    assert "Saved." in refusal.press("Save")
    assert stored() == ("Weekends", "Deploy any day.")


def test_of_two_who_save_patterns_at_once_one_is_told(acme):
    forms = {role: signed_in(role).open("t/acme/policies/") for role in ("owner", "admin")}

    with ThreadPoolExecutor(2) as people:
        saved = list(
            people.map(lambda r: forms[r].press("Save", patterns=f"{r} mask X\\d+"), forms)
        )

    assert sorted("Saved." in page for page in saved) == [False, True]


def test_a_fleet_or_an_agent_is_picked(acme, alice):
    alice.write("Backups run at 02:00")
    owner = signed_in("owner")

    assert owner.open("t/acme/health/").texts("[name=fleet_id] option") == ["Any", "ops"]
    assert "Backups run" in owner.open("t/acme/memories/", fleet_id="OPS")
    assert "Did you mean alice?" in owner.open("t/acme/memories/", written_by="ali")
    assert "Did you mean ops?" in owner.open("t/acme/health/", fleet_id="opps")
    owner.open("t/acme/connect/").press("Issue", agent_id="new", initial_fleet="Ops")
    assert ok(acme.get("/agents/new"))["fleet_id"] == "ops"
    owner.open("t/acme/agents/alice/delete/").press("Delete")
    assert not owner.open("t/acme/audit/", agent_id="alice").texts(".errors")


def test_errors_are_in_plain_words_beside_their_field(acme):
    owner = signed_in("owner")

    patterns = owner.open("t/acme/policies/").press("Save", patterns="a mask x+\nBad-Name mask y+")
    slug = owner.open("t/acme/policies/new-keystone/").press("Save", **RULE | {"doc_id": "A b"})
    gone = owner.open("t/acme/queue/00000000-0000-0000-0000-000000000000/")

    assert patterns.texts(".field .errors")[0].startswith(
        "Line 2, name: It takes lower-case letters, digits and underscores"
    )
    assert slug.texts(".field .errors")[0].startswith("It takes up to 100 lower-case letters")
    assert gone.follow("Go to Review queue").path == "/console/t/acme/queue/"
