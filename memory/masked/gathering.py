"""From a screen's work on a row to the values behind that row's placeholders."""

from collections.abc import Iterable
from uuid import UUID

from core.digests import private_digest
from governance.redaction.spans import PLACEHOLDER
from governance.redaction.traces import Path, Taken, Trace
from governance.screening import Screen
from memory.masked.digests import digest_of
from memory.masked.known import Known
from memory.masked.values import Holder, Masked, Value, masked_in, masked_texts


def known_from(rows: Iterable[Holder]) -> Known:
    return Known(each for row in rows for each in masked_in(row))


def writer_of(agent_id: str, user_key: UUID | None) -> str:
    """An end user who has a key of their own is not the agent that serves them."""
    return private_digest("writer", agent_id, user_key)[:12]


def gather(row: Holder, screen: Screen, agent_id: str, known: Known | None = None) -> list[Masked]:
    """`row` has its screened fields. `known` is for placeholders that its writer had typed."""
    writer = writer_of(agent_id, getattr(row, "user_key", None))
    return [traced(path, text, screen, writer, known) for path, text in masked_texts(row).items()]


def traced(path: Path, text: str, screen: Screen, writer: str, known: Known | None) -> Masked:
    trace = screen.traces.get(path) or Trace.untouched(text)
    is_typed = any(isinstance(piece, int) for piece in trace.pieces)
    earlier = dict(enumerate(known.values_in(path, trace.given))) if known and is_typed else {}

    def value_of(taken: Taken) -> Value:
        to_vault = taken.value if screen.vaults(taken) else None
        return Value(taken.kind, digest_of(taken.kind, taken.value), writer, to_vault)

    values = [earlier.get(p) if isinstance(p, int) else value_of(p) for p in trace.pieces]
    # A long label is cut short after it is masked.
    return Masked(path, text, values[: len(PLACEHOLDER.findall(text))])
