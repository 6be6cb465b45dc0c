import pytest

from inference import configured
from inference.errors import ModelUnavailable
from knowledge.facts.comparison import Verdict, compare


def test_a_folder_with_other_weights_is_refused(settings, tmp_path):
    for name in ("config.json", "tokenizer.json"):
        (tmp_path / name).symlink_to(configured.entailment().files.folder() / name)
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    settings.ENTAILMENT_MODEL = str(tmp_path)

    with pytest.raises(ModelUnavailable, match="not the model that Fleetlore's adapter"):
        configured.entailment().fetch()


@pytest.mark.parametrize("lack", ["off", "missing", "too long"])
def test_without_the_models_word_a_change_is_only_suspected(settings, tmp_path, lack):
    settings.ENTAILMENT_MODEL = {"off": "off", "missing": str(tmp_path), "too long": ""}[lack]
    subject = f"The timeout of {'xq7' * (40 if lack == 'too long' else 1)}"

    finding = compare(f"{subject} is 30 s.", f"{subject} is now 45 s.")

    assert (finding.verdict, finding.used_model) == (Verdict.SUSPECT, False)
