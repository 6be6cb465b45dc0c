"""Names found by a spaCy pipeline that the operator has supplied, as for another language."""

import functools
import threading
from pathlib import Path
from typing import Any

from inference.errors import ModelUnavailable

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


def is_in(folder: Path) -> bool:
    return (folder / "config.cfg").exists()


def find_names(folder: Path, text: str) -> list[tuple[int, int, str]]:
    found = []
    for start in range(0, len(text), _WINDOW - _OVERLAP):
        with _using, (model := _load(folder)).memory_zone():
            found += [
                (start + entity.start_char, start + entity.end_char, _LABELS[entity.label_])
                for entity in model(text[start : start + _WINDOW]).ents
                if entity.label_ in _LABELS
            ]
    return found


@functools.cache
def _load(folder: Path) -> Any:
    import spacy

    try:
        return spacy.load(folder, exclude=["tagger", "parser", "attribute_ruler", "lemmatizer"])
    except (OSError, ValueError) as error:
        fix = "If its files are damaged, delete them and fetch the model again."
        raise ModelUnavailable(f"Cannot load {folder}: {error}", fix=fix) from None
