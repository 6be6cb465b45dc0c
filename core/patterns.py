"""Strings that must match a regular expression, with an error that a person can read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, LiteralString

from annotated_types import GroupedMetadata
from pydantic import StringConstraints, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError

_MISMATCH: LiteralString = "string_pattern_mismatch"


@dataclass(frozen=True)
class Matching(GroupedMetadata):
    """Annotates a `str`. The schema shows the pattern, and an error says it `in_words`."""

    pattern: str
    in_words: LiteralString

    def __iter__(self) -> Iterator[object]:
        yield StringConstraints(pattern=self.pattern)
        yield WrapValidator(self._validated)

    def _validated(self, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError as error:
            if error.errors()[0]["type"] == _MISMATCH:
                raise PydanticCustomError(_MISMATCH, self.in_words) from None
            raise
