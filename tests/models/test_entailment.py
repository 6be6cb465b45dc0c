import pytest

from inference import configured
from inference.errors import ModelUnavailable
from knowledge.facts.comparison import Verdict, compare
from tests.knowledge.facts.steps import rulings, settled, statuses
from tests.knowledge.facts.test_comparing import PAIRS, pairs

REWORDED = """
    Order 50671 is awaiting payment. | Order 50671 has been paid in full.
    Webhook payloads are signed with SHA-1. | We sign what webhooks send using SHA-256.
    The lift in block C is out of order. | Engineers repaired block C's lift this morning."""


@pytest.fixture
def model(settings):
    settings.ENTAILMENT_MODEL = ""
    model = configured.entailment()
    model.fetch()
    return model


def verdicts(lines):
    return {compare(*pair).verdict for pair in pairs(lines)}


def test_it_finds_reworded_changes_that_the_rules_miss(model, settings):
    assert verdicts(REWORDED) == {Verdict.REPLACES}
    settings.ENTAILMENT_MODEL = "off"
    assert Verdict.REPLACES not in verdicts(REWORDED)


@pytest.mark.parametrize("verdict", PAIRS)
def test_it_agrees_with_the_rules_on_the_plain_cases(model, verdict):
    assert [pair for pair in pairs(PAIRS[verdict]) if compare(*pair).verdict != verdict] == []


def test_a_reworded_change_retires_the_old_fact_and_not_its_look_alike(model, alice):
    old, new = pairs(REWORDED)[2]
    facts = [settled(alice, text) for text in (old, old.replace("block C", "block D"), new)]

    assert statuses(alice, *facts) == ["outdated", "active", "active"]
    assert [ruling["judge"] for ruling in rulings(alice)] == ["model"]


def test_the_rules_decide_what_is_too_long_for_it(model):
    old, new = (f"The timeout of {'xq7' * 40} is {seconds} s." for seconds in (30, 45))

    finding = compare(old, new)

    assert (finding.verdict, finding.used_model) == (Verdict.REPLACES, False)


def test_a_folder_with_other_weights_is_refused(model, settings, tmp_path):
    for name in ("config.json", "tokenizer.json"):
        (tmp_path / name).symlink_to(model.files.folder() / name)
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    settings.ENTAILMENT_MODEL = str(tmp_path)

    with pytest.raises(ModelUnavailable, match="not the model that Fleetlore's adapter"):
        configured.entailment().fetch()


def test_rules_answer_alone_when_the_model_is_missing(settings, tmp_path):
    settings.ENTAILMENT_MODEL = str(tmp_path)

    finding = compare("I live in Porto.", "I live in Ghent.")

    assert (finding.verdict, finding.used_model) == (Verdict.REPLACES, False)
