"""Names of people and places, found by the model in the server's folder for it."""

from pathlib import Path

from django.conf import settings

from inference.errors import ModelUnavailable
from inference.names import spacy_pipeline, tagger
from inference.runtime import SAVED_WEIGHTS


def model_folder() -> Path:
    return Path(settings.NAME_MODEL_DIR).absolute()


def is_installed() -> bool:
    return spacy_pipeline.is_in(model_folder()) or (model_folder() / SAVED_WEIGHTS).exists()


def find_names(text: str) -> list[tuple[int, int, str]]:
    """The start, end and kind of each. Placeholders are never taken for names."""
    if not is_installed():
        raise ModelUnavailable(
            "The model for names and places is not on this machine.",
            fix="Run `fleetlore manage fetch_name_model`.",
        )
    if spacy_pipeline.is_in(folder := model_folder()):
        blanked = tagger.PLACEHOLDER.sub(lambda found: "\n" * len(found[0]), text)
        return spacy_pipeline.find_names(folder, blanked)
    return tagger.find_names(folder, text)
