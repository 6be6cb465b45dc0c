"""Names found by a BERT-like model that labels each word.

It reads one sentence at a time. Redaction scans until a pass finds nothing, and with wider windows
each placeholder would shift the rest of a long text, and so change what is found there.
"""

import hashlib
import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex

from inference.errors import ModelUnavailable
from inference.runtime import SAVED_WEIGHTS, Files, Network, network

Name = tuple[int, int, str]

PLACEHOLDER = regex.compile(r"«[A-Z][A-Z0-9_]*»")

_KINDS = {"per": "person", "person": "person", "loc": "location", "location": "location"}
_WORD = regex.compile(rf"{PLACEHOLDER.pattern}|[\p{{L}}\p{{N}}][\p{{L}}\p{{N}}\p{{M}}\p{{Cf}}]*|\S")
_CAPITALISED = regex.compile(r"\p{Lu}[\p{L}\p{M}\p{Cf}]*")
_HAS_CAPITAL = regex.compile(r"(?<![\p{L}\p{N}«_])\p{Lu}|_\p{Lu}\p{Ll}|«\p{Lu}\p{Ll}")
_SENTENCE_END = regex.compile(
    r"(?:\n|(?<=[.!?])(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St)\.) )(?!\p{Ll})"
)
_WITHIN_A_NAME = regex.compile(
    r"[-'’]|[ \xa0](?:(?:van|von|de[lnr]?|d[aiou]|dos|la|le|te[nr]|bin|al)[ \xa0-]){0,2}"
    r"|(?<=\b\p{Lu})\. ?"
)
# The model reads these in place of placeholders, so that a masked sentence is still a sentence.
_STAND_INS = {"«NAME»": "John", "«PLACE»": "London"}
_OTHER_STAND_IN = "it"
_MOST_PIECES_OF_A_WORD = 12
# With their context, these always fit the 512 pieces that BERT reads.
_WORDS_AT_ONCE, _WORDS_OF_CONTEXT = 30, 6
_REMEMBERED_SENTENCES = 20_000

# By digest, so that no text outlives its request.
_remembered: OrderedDict[bytes, list[Name]] = OrderedDict()
_remembering = threading.Lock()
_DIGEST_KEY = secrets.token_bytes(16)


@dataclass
class _Word:
    start: int
    end: int
    is_capitalised: bool
    kind: str | None = None
    is_entity: bool = False
    """Whether it is part of any name, such as a company's."""


def find_names(folder: Path, text: str) -> list[Name]:
    files = Files(str(folder), SAVED_WEIGHTS)
    return [
        (offset + start, offset + end, kind)
        for offset, sentence in _sentences(text)
        if _HAS_CAPITAL.search(sentence)
        for start, end, kind in _recalled(files, sentence)
    ]


def _sentences(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    for end in _SENTENCE_END.finditer(text):
        yield start, text[start : end.start()]
        start = end.end()
    yield start, text[start:]


def _recalled(files: Files, sentence: str) -> list[Name]:
    """A text is scanned again after masking, and before it is logged or sent."""
    said = f"{files.name}\0{sentence}".encode(errors="surrogatepass")
    digest = hashlib.blake2b(said, key=_DIGEST_KEY, digest_size=16).digest()
    if (names := _remembered.get(digest)) is None:
        names = _joined(sentence, list(_labelled(network(files), sentence)))
        with _remembering:
            _remembered[digest] = names
            if len(_remembered) > _REMEMBERED_SENTENCES:
                _remembered.popitem(last=False)
    return names


def _labelled(model: Network, sentence: str) -> Iterator[_Word]:
    found = list(_WORD.finditer(sentence))
    # A short sentence is read whole. A longer one is read in parts, each with its surroundings.
    step = max(len(found), 1) if len(found) <= _WORDS_AT_ONCE + 2 * _WORDS_OF_CONTEXT else _WORDS_AT_ONCE
    for first in range(0, len(found), step):
        part = found[first : first + step]
        words = [_Word(*each.span(), bool(_CAPITALISED.fullmatch(each[0]))) for each in part]
        if any(word.is_capitalised for word in words):
            before = min(first, _WORDS_OF_CONTEXT)
            read = found[first - before : first + step + _WORDS_OF_CONTEXT]
            shares = _shares(model, [each[0] for each in read])[before:]
            for word, share in zip(words, shares, strict=False):
                if word.is_capitalised:
                    word.is_entity = share.pop("other") + sum(share.values()) > 0.5
                    is_name = sum(share.values()) > 0.5
                    word.kind = max(share, key=share.__getitem__) if is_name else None
        yield from words


def _shares(model: Network, words: list[str]) -> list[dict[str, float]]:
    """For each word, how likely it is to be part of each kind of name."""
    kinds = [_KINDS.get(label.rpartition("-")[2], "other") for label in model.labels]
    if "person" not in kinds:
        fix = "Name a folder with a model whose labels include PER or PERSON."
        raise ModelUnavailable("The model for names and places has no label for people.", fix=fix)
    opening, closing = model.encode("").ids
    ids, places = [opening], []
    # The tokenizer gives no offsets, so each word is encoded alone. Its first piece has its label.
    for word in words:
        if PLACEHOLDER.fullmatch(word):
            word = _STAND_INS.get(word, _OTHER_STAND_IN)
        places.append(len(ids))
        ids += model.encode(word, framed=False).ids[:_MOST_PIECES_OF_A_WORD]
    logits = model.run([*ids, closing])[places]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares = []
    for row in odds / odds.sum(axis=1, keepdims=True):
        share = dict.fromkeys(["person", "location", "other"], 0.0)
        for label, kind, probability in zip(model.labels, kinds, row.tolist(), strict=True):
            share[kind] += probability if label != "o" else 0
        shares.append(share)
    return shares


def _joined(sentence: str, words: list[_Word]) -> list[Name]:
    """The model often takes half of a rare name for a company's, so a person takes in the rest."""
    runs: list[list[_Word]] = []
    for word in (word for word in words if word.is_entity):
        if runs and _WITHIN_A_NAME.fullmatch(sentence, runs[-1][-1].end, word.start):
            runs[-1].append(word)
        else:
            runs.append([word])
    names = []
    for run in runs:
        if any(word.kind == "person" for word in run):
            names.append((run[0].start, run[-1].end, "person"))
        elif places := [word for word in run if word.kind]:
            names.append((places[0].start, places[-1].end, "location"))
    return names
