import pytest

from tests.skills.steps import proposed

TEXT = "Ask dana@example.com or lee@example.com about TKT-12"
NOTICE = "Masked before saving: 2 email addresses and 1 match of «TICKET»."


@pytest.fixture(autouse=True)
def policy(acme):
    patterns = [{"name": "ticket", "regex": r"TKT-\d+"}]
    acme.configure(governance={"pii": {"patterns": patterns}}, skills_factory={"enabled": True})


def test_each_form_that_stores_text_says_what_it_masked(owner, alice):
    memory = alice.write("Mail ops@example.com")
    proposed(alice)
    sent = {
        f"memories/{memory['id']}/edit/": ("Save", {"content": TEXT}),
        "skills/card/rotate-certs": ("Yes, quarantine", {"reason": TEXT}),
        "keys/new/": ("Issue the key", {"label": TEXT}),
        "connect/": ("Issue the key", {"agent_id": "dave", "label": TEXT}),
        "legal-hold/": ("Save", {"reason": TEXT}),
    }

    for path, (button, typed) in sent.items():
        assert NOTICE in owner.open(f"t/acme/{path}").press(button, **typed), path
    rule = owner.open("t/acme/policies/new-keystone/")
    assert "1 card number." in rule.press("Save", doc_id="a", title="A", content="4242" * 4)


def test_nothing_is_said_of_what_was_masked_earlier_or_not_saved(owner, alice):
    form = owner.open(f"t/acme/memories/{alice.write(TEXT)['id']}/edit/")

    assert "Masked before" not in form.press("Save", content="Ask «EMAIL» tomorrow")
    stale = form.press("Save", content=TEXT)
    assert (stale.status, "Masked before" in stale) == (409, False)
    assert "Masked before" not in owner.open("t/acme/")


def test_a_previewed_form_counts_once(owner, alice):
    form = owner.open(f"t/acme/memories/{alice.write('Likes tea')['id']}/reassign/")

    previewed = form.press("Reassign", user_id="case TKT-12")

    assert "Masked before" not in previewed
    assert "Masked before saving: 1 match of «TICKET»." in previewed.press("Reassign")
