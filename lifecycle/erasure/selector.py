"""What an administrator may name, and what the registry keeps of that."""

from collections.abc import Iterable
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, Field, field_validator, model_validator

from core.digests import private_digest
from core.schema import Input, Label, Moment, Name, Text, UserId
from memory.erased.phrases import Phrase

Ids = Annotated[list[UUID], Field(max_length=10_000)]


class Selector(Input):
    """Where it names several things, what goes is what matches all of them."""

    memory_ids: Annotated[list[UUID], Field(min_length=1, max_length=10_000)] | None = None
    source_id: UUID | None = None
    """A turn or a transcript's event, by its `event_id`."""
    source_uri: Annotated[str, Text(2000)] | None = None
    run_id: Label | None = None
    agent_id: Name | None = None
    """All that this agent wrote."""
    user_id: UserId | None = None
    """All that belongs to this end user."""
    entity_id: UUID | None = None
    phrase: Annotated[str, Text(200)] | None = None
    """Whole words, in any spelling, in any field or earlier version."""
    created_after: Moment | None = None
    created_before: Moment | None = None

    @field_validator("phrase")
    @classmethod
    def _has_a_word(cls, phrase: str | None) -> str | None:
        if phrase is not None and sum(map(str.isalnum, phrase)) < 2:
            raise ValueError("It needs at least two letters or digits")
        return phrase and phrase.strip()

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.named():
            raise ValueError(f"Give at least one of: {', '.join(Selector.model_fields)}")
        if self.created_after and self.created_before and self.created_before <= self.created_after:
            raise ValueError("created_before must be later than created_after")
        return self

    def named(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class LeaveOut(Input):
    """What the preview listed, and is to stay."""

    spellings: Annotated[list[Annotated[str, Text(10_000)]], Field(max_length=1000)] = []
    """A row stays if it has the phrase in no other spelling."""
    ids: Ids = []
    """Of memories, or of the preview's `others`."""


class SealedSelector(BaseModel):
    """A selector with no text in it. Text in a database can be tried against it."""

    plain: dict[str, Any] = {}
    """Its ids and times."""
    digests: dict[str, str] = {}
    """Of its run, agent and address."""
    phrase: Phrase | None = None
    left_out: set[UUID] = set()

    @classmethod
    def of(cls, named: dict[str, Any], phrase: Phrase | None, left_out: Iterable[UUID]) -> Self:
        texts = {name: value for name, value in named.items() if isinstance(value, str)}
        return cls(
            plain={name: value for name, value in named.items() if name not in texts},
            digests={name: sealed(value) for name, value in texts.items()},
            phrase=phrase,
            left_out=set(left_out),
        )


def sealed(text: str) -> str:
    return private_digest("erased selector", text)
