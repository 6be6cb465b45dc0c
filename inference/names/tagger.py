"""Names found by a BERT-like model that labels each word.

It reads one sentence at a time. Redaction scans until a pass finds nothing, and with windows of a
fixed size each placeholder would shift the rest of a long text, and change what is found there.
"""

import hashlib
import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from inference.errors import ModelUnavailable
from inference.runtime import SAVED_WEIGHTS, Files, Network, network

Name = tuple[int, int, str]

PLACEHOLDER = regex.compile(r"«[A-Z][A-Z0-9_]*»")

_LABELS = {"person": ("per", "person"), "location": ("loc", "location")}
_WORD = regex.compile(PLACEHOLDER.pattern + r"|[\p{L}\p{N}][\p{L}\p{N}\p{M}\p{Cf}]*|\S")
_CAPITALISED = regex.compile(r"\p{Lu}[\p{L}\p{M}\p{Cf}]*")
_SENTENCE_END = regex.compile(r"(?:\n|(?<=[.!?])(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St)\.) )(?!\p{Ll})")
_PARTICLE = "(?:van|von|de[lnr]?|d[aiou]|dos|la|le|te[nr]|bin|al)"
_WITHIN_A_NAME = regex.compile(rf"[-'’]|[ \xa0](?:{_PARTICLE}[ \xa0-]){{0,2}}|(?<=\b\p{{Lu}})\. ?")
_MAY_BE_MASKED = regex.compile(
    "|".join([_CAPITALISED.pattern, PLACEHOLDER.pattern, _PARTICLE, "[-'’.]"])
)
# The model reads these in place of placeholders, so that a masked sentence is still a sentence.
_STAND_INS = {"«NAME»": "John", "«PLACE»": "London"}
_OTHER_STAND_IN = "it"
_MOST_PLAIN_WORDS = 40
# Their product fits the 512 pieces that BERT reads.
_MOST_WORDS, _MOST_PIECES_OF_A_WORD = 85, 6
_REMEMBERED_PASSAGES = 20_000

# By digest, so that no text outlives its request.
_remembered: OrderedDict[bytes, list[Name]] = OrderedDict()
_remembering = threading.Lock()
_DIGEST_KEY = secrets.token_bytes(16)


class _Word(NamedTuple):
    start: int
    end: int
    kind: str | None
    """None if it is part of another sort of name, such as a company's."""


def find_names(folder: Path, text: str) -> list[Name]:
    files = Files(str(folder), SAVED_WEIGHTS)
    return [
        (offset + start, offset + end, kind)
        for words in _passages(text)
        if any(_CAPITALISED.fullmatch(word[0]) for word in words)
        for offset in [words[0].start()]
        for start, end, kind in _names_in(files, text[offset : words[-1].end()])
    ]


def _passages(text: str) -> Iterator[list[regex.Match[str]]]:
    """The words of each sentence. A long one is cut by counting those that masking leaves."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        words, plain = [], 0
        for word in _WORD.finditer(text, start, end):
            words.append(word)
            plain += not _MAY_BE_MASKED.fullmatch(word[0])
            if plain == _MOST_PLAIN_WORDS or len(words) == _MOST_WORDS:
                yield words
                words, plain = [], plain % _MOST_PLAIN_WORDS
        yield words


def _names_in(files: Files, passage: str) -> list[Name]:
    """Remembered, since a text is scanned again after masking, and before it is logged or sent."""
    said = f"{files.name}\0{passage}".encode(errors="surrogatepass")
    digest = hashlib.blake2b(said, key=_DIGEST_KEY, digest_size=16).digest()
    if (names := _remembered.get(digest)) is None:
        names = list(_joined(passage, _words_of_names(network(files), passage)))
        with _remembering:
            _remembered[digest] = names
            if len(_remembered) > _REMEMBERED_PASSAGES:
                _remembered.popitem(last=False)
    return names


def _words_of_names(model: Network, passage: str) -> Iterator[_Word]:
    labels = np.array([label.rpartition("-")[2] for label in model.labels])
    columns = {kind: np.isin(labels, names) for kind, names in _LABELS.items()}
    if not columns["person"].any():
        fix = "Name a folder with a model whose labels include PER or PERSON."
        raise ModelUnavailable("The model for names and places has no label for people.", fix=fix)
    words = list(_WORD.finditer(passage))
    for word, row in zip(words, _probabilities(model, [w[0] for w in words]), strict=True):
        if _CAPITALISED.fullmatch(word[0]) and row[labels == "o"].sum() < 0.5:
            shares = {kind: row[chosen].sum() for kind, chosen in columns.items()}
            kind = max(shares, key=shares.__getitem__) if sum(shares.values()) > 0.5 else None
            yield _Word(word.start(), word.end(), kind)


def _probabilities(model: Network, words: list[str]) -> NDArray[np.float32]:
    """A row for each word, and a column for each label."""
    opening, closing = model.encode("").ids
    ids, first_pieces = [opening], []
    # The tokenizer gives no offsets, so each word is encoded alone.
    for word in words:
        if PLACEHOLDER.fullmatch(word):
            word = _STAND_INS.get(word, _OTHER_STAND_IN)
        first_pieces.append(len(ids))
        ids += model.encode(word, framed=False).ids[:_MOST_PIECES_OF_A_WORD]
    logits = model.run([*ids, closing])[first_pieces]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _joined(passage: str, words: Iterator[_Word]) -> Iterator[Name]:
    """The model often takes half of a rare name for a company's, so a person takes in the rest."""
    runs: list[list[_Word]] = []
    for word in words:
        if runs and _WITHIN_A_NAME.fullmatch(passage, runs[-1][-1].end, word.start):
            runs[-1].append(word)
        else:
            runs.append([word])
    for run in runs:
        if any(word.kind == "person" for word in run):
            yield run[0].start, run[-1].end, "person"
        elif places := [word for word in run if word.kind]:
            yield places[0].start, places[-1].end, "location"
