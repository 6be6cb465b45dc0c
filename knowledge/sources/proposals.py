"""From a document to the memories that it could become. None of its text is stored."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

from django.conf import settings
from pydantic import Field

from core.actor import TENANT_AUTHOR, Actor
from core.errors import TooLarge
from core.schema import Fraction, Input, Label, Text
from core.tokens import estimate_tokens
from governance import access, consulting, scanning
from governance.policy import governance_settings
from governance.screening import Screen, strings_in
from inference.errors import BadAnswer, ModelUnavailable, warn_of
from knowledge.sources import manifests
from knowledge.sources.downloads import fetch
from knowledge.sources.formats import Document, Format, Source, read
from knowledge.sources.masked_facts import CONTENT, Tagger, digests_in, to_ticket, untagged
from knowledge.sources.outline import Section, outline
from memory.indexing.terms import query_terms, text_terms
from memory.jobs import quoted_facts
from memory.masked.gathering import traced, writer_of
from memory.masked.known import Known
from memory.masked.values import Masked
from memory.writing.labelling import guess_type
from memory.writing.schemas import Content, WritableType

MAX_FACTS = 5000


class Proposal(Input):
    """A fact as a preview offers it and a commit takes it."""

    content: Content
    suggested_type: WritableType | None = None
    source_uri: Annotated[str, Text(2000)] | None = None
    salience: Fraction | None = None
    """It becomes the memory's weight. It is higher for facts that match the `focus`."""
    section: Annotated[str, Text(300)] | None = None
    page: Annotated[int, Field(strict=True, ge=1, le=1_000_000)] | None = None
    quote: Annotated[str, Text(3000)] | None = None
    """For a fact that an LLM worded, the document's own words."""
    masked: Annotated[str, Text(1_000_000)] | None = None
    """What its placeholders stand for, encrypted. Commit it unchanged."""
    doc_hash: Label | None = None
    """Of the file that it is from, whose last version a commit replaces."""
    passage: Label | None = None
    """Names the file's statement, so that a fact is known again however it is reworded."""

    def stored_fields(self) -> dict[str, Any]:
        """Its text and citation, as a memory's fields."""
        citation = self.model_dump(include={"section", "page", "quote"}, exclude_none=True)
        return {"content": self.content, "source_uri": self.source_uri, "metadata": citation}


@dataclass
class Preview:
    document: Document
    doc_hash: str
    sections: int
    facts: list[Proposal] = field(default_factory=list)
    llm_failure: str | None = None

    def suspect_facts(self) -> list[int]:
        """The indices of those that the tenant's policy on suspect text may keep from readers."""
        if governance_settings.current().poisoning.action not in ("hold", "refuse"):
            return []
        texts = ("\n".join(strings_in(fact.stored_fields())) for fact in self.facts)
        return [index for index, text in enumerate(texts) if scanning.scan(text)]


def preview(
    *,
    actor: Actor,
    source: Source | str,
    format: Format | None,
    source_uri: str | None,
    focus: str | None,
    use_llm: bool,
) -> Preview:
    """`source` is a document, or its URL."""
    access.require_unrestricted(actor)
    actor.require_may_add()
    source = fetch(source) if isinstance(source, str) else source
    document = read(source, format)
    # Whole pages at once, since a private key or a cue and its value may span several blocks.
    screen = Screen("write")
    writer = writer_of(actor.agent_id or TENANT_AUTHOR, actor.user_key)
    tagger = Tagger(screen, writer)
    pages = list(map(tagger.mask, document.pages))
    is_plain = document.format == "text"
    sections = outline(pages, numbered=document.is_paged, plain=is_plain)
    if sum(len(section.statements) for section in sections) > MAX_FACTS:
        raise TooLarge(f"The document has more than {MAX_FACTS:,} statements. Split it.")

    def as_stored(tagged: str) -> Masked:
        own = tagger.read(tagged)
        return traced(CONTENT, screen.text(own.text, CONTENT), screen, writer, Known([own]))

    said = [section.context + text for section in sections for text in section.statements]
    statements = {tagged: as_stored(tagged) for tagged in said}
    result = Preview(document, _digest(pages, said, statements), len(sections))
    focus, source_uri = focus and screen.text(focus), source_uri and screen.address(source_uri)
    reader = _LlmReader(focus) if use_llm and consulting.tiers() else None
    wanted, seen = set(query_terms(focus or "")), set()
    for section in sections:
        for fact, known, basis in _facts(section, reader, tagger):
            cited = {"section": untagged(section.title) or None, "page": section.page}
            fact = _as_stored(screen, fact.model_copy(update=cited | {"source_uri": source_uri}))
            masked = traced(CONTENT, fact.content, screen, writer, known)
            if (key := (fact.content, digests_in([masked]))) not in seen:
                seen.add(key)
                matching = len(wanted & text_terms(fact.content).keys()) / len(wanted or " ")
                salience = 0.3 + 0.6 * matching if wanted else 0.5
                rated = {"salience": round(salience, 2), "masked": to_ticket(masked)}
                rated["passage"] = manifests.passage_key(statements[section.context + basis].text)
                rated["doc_hash"] = result.doc_hash
                result.facts.append(fact.model_copy(update=rated))
    if source_uri:
        manifests.remember(actor, source_uri, result.doc_hash, statements.values(), source.data)
    result.llm_failure = reader.failure if reader else None
    return result


def _as_stored(screen: Screen, fact: Proposal) -> Proposal:
    """Only now do a heading and a column's name stand before a value, and give it away."""
    masked = screen.fields(fact.stored_fields())
    citation = masked.pop("metadata")
    return fact.model_copy(update=masked | citation)


def _digest(pages: list[str], said: list[str], stored: dict[str, Masked]) -> str:
    """A hash of a value that is masked only in its fact would let that value be guessed."""
    masked = [stored[tagged].text for tagged in said]
    texts = map(untagged, pages) if masked == list(map(untagged, said)) else masked
    return hashlib.sha256("\f".join(texts).encode()).hexdigest()


def _facts(
    section: Section, reader: "_LlmReader | None", tagger: Tagger
) -> Iterator[tuple[Proposal, Known, str]]:
    """Each with what its placeholders stand for, and the statement that it is from."""
    for group in _groups(section.statements):
        told = tagger.read("\n\n".join([section.title, *group]).strip())
        facts, known = reader.facts_in(told.text) if reader else [], Known([told], is_cut=True)
        for fact in facts:
            worded = Proposal.model_construct(
                content=fact.content, suggested_type=fact.memory_type, quote=fact.quote
            )
            yield worded, known, _quoted_in(group, fact.quote)
        # An LLM that passes over a statement has more often failed than the statement is empty.
        for tagged in group:
            if not quoted_facts.is_told_by(facts, text := untagged(tagged)):
                own = tagger.read(section.context + tagged)
                fields = {"content": own.text, "suggested_type": guess_type(text).value}
                yield Proposal.model_validate(fields), Known([own]), tagged


def _quoted_in(statements: list[str], quote: str) -> str:
    words = set(quote.split())
    return max(statements, key=lambda each: len(words.intersection(untagged(each).split())))


def _groups(statements: list[str]) -> Iterator[list[str]]:
    group: list[str] = []
    tokens = 0
    for statement in statements:
        if group and tokens + estimate_tokens(statement) > quoted_facts.PIECE_TOKENS:
            yield group
            group, tokens = [], 0
        group.append(statement)
        tokens += estimate_tokens(statement)
    if group:
        yield group


class _LlmReader:
    """Asks for as long as the provider answers and the request's time lasts."""

    def __init__(self, focus: str | None) -> None:
        self._task = quoted_facts.task("ingest", focus and Screen("send").text(focus))
        self._deadline = time.monotonic() + settings.LLM_TIMEOUT
        self.failure: str | None = None

    def facts_in(self, text: str) -> list[quoted_facts.Fact]:
        if scanning.scan(text):
            return []
        if (left := self._deadline - time.monotonic()) <= 0:
            self.failure = self.failure or "The LLM ran out of time."
            return []
        try:
            with consulting.in_request():
                answer = consulting.consult(self._task, text, timeout=left)
        except ModelUnavailable as error:
            warn_of(error)
            self.failure = str(error)
            if not isinstance(error, BadAnswer):
                self._deadline = 0
            return []
        return quoted_facts.sound_facts(answer, text)
