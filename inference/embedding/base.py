from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from inference.errors import BadAnswer

Vector = NDArray[np.float32]
Use = Literal["query", "write", "background"]
"""A query is worded for its role, and only background work waits long for a provider."""


class Embedder(BaseModel, ABC):
    """Text to unit vectors. Its fields are all that another process needs to do the same."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    is_remote: ClassVar[bool] = False

    model: str
    query_prefix: str | None = None
    document_prefix: str | None = None
    max_tokens: Annotated[int, Field(ge=16)] | None = None

    @abstractmethod
    def embed(self, texts: Sequence[str], use: Use) -> list[Vector]:
        """A text that is longer than the model's window is read in parts, and never cut off."""

    def reads(self, text: str) -> bool:
        """Whether its vector would say anything of the text. An endpoint cannot be asked that."""
        return True

    def knows_one_language(self) -> bool:
        return False

    def finds_foreign(self, text: str) -> bool:
        """Whether it is known to have been trained on one language, and the text is in another."""
        return False

    def probe(self, text: str, use: Use) -> Vector:
        """For a plain sentence of our own, so that a failure is the embedder's and no text's."""
        return self.embed([text], use)[0]

    @abstractmethod
    def ready(self) -> "Embedder":
        """Fetches or asks for what was left open, and gives an embedder with that filled in."""

    def fetch(self) -> None:
        """Downloads what it needs to run on this machine."""

    def prefix(self, use: Use) -> str:
        """Some families were trained with prefixes that only their model cards mention."""
        query, document = next(
            (pair for marks, pair in _FAMILIES if all(mark in self.name for mark in marks)),
            ("", ""),
        )
        usual, given = (
            (query, self.query_prefix) if use == "query" else (document, self.document_prefix)
        )
        return usual if given is None else given

    @property
    def name(self) -> str:
        """The same for a model wherever it is kept."""
        return self.model.partition("@")[0].rstrip("/").rpartition("/")[2].lower()


_FAMILIES = [
    (("e5-", "instruct"), ("", "")),
    (("e5-",), ("query: ", "passage: ")),
    (("nomic-embed-text",), ("search_query: ", "search_document: ")),
    # What Voyage itself puts there for an `input_type`, which other servers would refuse.
    (
        ("voyage-",),
        (
            "Represent the query for retrieving supporting documents: ",
            "Represent the document for retrieval: ",
        ),
    ),
]


def unit(vector: Vector) -> Vector:
    length = np.linalg.norm(vector)
    if not 0 < length < np.inf:
        raise BadAnswer("The embedder gave a vector with no direction.")
    return (vector / length).astype(np.float32)
