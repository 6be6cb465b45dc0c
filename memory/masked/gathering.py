"""From a screen's work on a row to the values behind that row's placeholders."""

from collections.abc import Iterable
from uuid import UUID

from core.digests import private_digest
from fleetlore_common.redaction.spans import PLACEHOLDER
from governance.redaction.traces import Path, Taken, Trace
from governance.screening import Screen
from memory.masked.digests import digests_to_keep
from memory.masked.known import Known
from memory.masked.values import Holder, Masked, Value, masked_in, masked_texts


def known_from(rows: Iterable[Holder], *, is_cut: bool = False) -> Known:
    return Known((each for row in rows for each in masked_in(row)), is_cut=is_cut)


def writer_of(agent_id: str, user_key: UUID | None) -> str:
    """An end user who has a key of their own is not the agent that serves them."""
    return private_digest("writer", agent_id, user_key)[:12]


def gather(
    row: Holder,
    screen: Screen,
    agent_id: str,
    known: Known | None = None,
    *,
    in_place: bool = False,
) -> list[Masked]:
    """`row` has its screened fields. `known` is for placeholders that its writer had typed."""
    writer = writer_of(agent_id, getattr(row, "user_key", None))
    return _with_values(masked_texts(row), screen, writer, known, in_place)


def traced(path: Path, text: str, screen: Screen, writer: str, known: Known | None) -> Masked:
    """For one string that the screen has just masked."""
    masked = Masked(path, text, [None] * len(PLACEHOLDER.findall(text)))
    return _with_values([masked], screen, writer, known)[0]


def _with_values(
    texts: list[Masked], screen: Screen, writer: str, known: Known | None, in_place: bool = False
) -> list[Masked]:
    traces = [screen.traces.get(each.path) or Trace.untouched(each.text) for each in texts]
    if known and any(isinstance(piece, int) for trace in traces for piece in trace.pieces):
        known.fill(texts)
    for each, trace in zip(texts, traces, strict=True):
        # A redaction run masks more of a string whose placeholders have their values.
        earlier = known.unchanged(each.path, trace.given) if known and in_place else None
        # A long label is cut short after it is masked.
        for place, piece in enumerate(trace.pieces[: len(each.values)]):
            if isinstance(piece, Taken):
                digest, *also = digests_to_keep(piece.kind, piece.value)
                to_vault = piece.value if screen.vaults(piece) else None
                each.values[place] = Value(piece.kind, digest, writer, tuple(also), to_vault)
            elif earlier:
                each.values[place] = earlier[piece]
    return texts


def inherited(masked: list[Masked], screen: Screen) -> list[list[str]]:
    """What its typed placeholders stand for, which is all that may tell two such writes apart."""
    return [
        [value.digest, value.by]
        for each in masked
        if each.path in screen.traces
        for value, piece in zip(each.values, screen.traces[each.path].pieces, strict=False)
        if value and isinstance(piece, int)
    ]
