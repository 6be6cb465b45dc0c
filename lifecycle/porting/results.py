"""What became of each row of an import."""

from typing import Literal, Self
from uuid import UUID

from core.errors import FleetloreError
from core.schema import Output


class RowResult(Output):
    index: int
    status: Literal["imported", "present", "refused"]
    """In a dry run, `imported` means that it would be."""
    id: UUID | None = None
    """For a note, its memory."""
    error: str | None = None
    error_code: str | None = None
    needs: list[UUID] = []
    """In a dry run, the records that it refers to and that must be imported before it."""

    @classmethod
    def refusal(cls, index: int, error: FleetloreError) -> Self:
        return cls(index=index, status="refused", error=error.message, error_code=error.code)


class ImportReply(Output):
    imported: int
    present: int
    refused: int
    results: list[RowResult]

    @classmethod
    def of(cls, results: list[RowResult]) -> Self:
        statuses = [result.status for result in results]
        counts = {name: statuses.count(name) for name in ("imported", "present", "refused")}
        return cls(**counts, results=sorted(results, key=lambda result: result.index))
