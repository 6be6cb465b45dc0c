"""Names of people and places, found by a spaCy model that the operator has fetched."""

import functools
import threading
from pathlib import Path
from typing import Any

from django.conf import settings

_LABELS = {
    "PERSON": "person",
    "PER": "person",
    "GPE": "location",
    "LOC": "location",
    "FAC": "location",
}
# The model's memory grows with the length of a text, by about 1 GB for 100,000 characters.
_WINDOW, _OVERLAP = 5000, 100

_using = threading.Lock()


def is_installed() -> bool:
    return (Path(settings.NAME_MODEL_DIR) / "config.cfg").exists()


def find_names(text: str) -> list[tuple[int, int, str]]:
    found = []
    for start in range(0, len(text), _WINDOW - _OVERLAP):
        with _using, (model := _load(settings.NAME_MODEL_DIR)).memory_zone():
            found += [
                (start + entity.start_char, start + entity.end_char, _LABELS[entity.label_])
                for entity in model(text[start : start + _WINDOW]).ents
                if entity.label_ in _LABELS
            ]
    return found


@functools.cache
def _load(folder: str) -> Any:
    import spacy

    return spacy.load(Path(folder), exclude=["tagger", "parser", "attribute_ruler", "lemmatizer"])
