"""What a caller may say about a skill, through any door."""

import base64
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, WithJsonSchema, model_validator

from core.schema import Input, Label, Text, storable
from fleetlore_common.skills.files import MAX_FILES

_SLUG = re.compile(r"(?:forge/|agent/)?[a-z0-9][a-z0-9._-]{0,99}")
# Dropped, not refused, so that a skill can be read, changed and sent back.
_SERVER_SET = {"content_hash", "origin", "created_at", "updated_at", "scan", "version", "weight"}
_SERVER_SET |= {"folder", "fingerprint", "forge_evidence", "skill_md"}


def _slug(value: str) -> str:
    if not _SLUG.fullmatch(value):
        raise ValueError(
            "A skill's id takes up to 100 of a-z 0-9 . _ -, perhaps after agent/ or forge/"
        )
    return value


Slug = Annotated[
    str, AfterValidator(_slug), WithJsonSchema({"type": "string", "pattern": f"^{_SLUG.pattern}$"})
]
Verbatim = Annotated[str, AfterValidator(storable)]
"""Text whose limit is the tenant's, and has an error code of its own."""
Summary = Annotated[str, Text(2000)]


class SupportFile(Input):
    path: str
    role: Label | None = None
    content: Verbatim
    encoding: Literal["base64"] | None = None
    executable: StrictBool = False

    @model_validator(mode="after")
    def _decodes(self) -> Self:
        if self.encoding == "base64":
            try:
                base64.b64decode(self.content, validate=True)
            except ValueError:
                raise ValueError("Its content is not base64") from None
        return self


class Target(Input):
    model_config = ConfigDict(extra="ignore")

    target_content_hash: Label


class SkillData(Input):
    """A document's `data` in the collection `skills`. Fields of the caller's own are kept."""

    model_config = ConfigDict(extra="allow")

    name: Label | None = None
    slug: Slug | None = None
    description: Verbatim | None = None
    summary: Summary | None = None
    domain: Label | None = None
    kind: Literal["create", "update"] | None = None
    source: Literal["agent", "imported", "manual", "forge"] | None = None
    status: Label | None = None
    target: Target | None = None
    content: Verbatim | None = None
    support_files: Annotated[list[SupportFile], Field(max_length=MAX_FILES)] = []
    tags: Annotated[list[Label], Field(max_length=50)] = []
    cites: Annotated[list[Label], Field(max_length=200)] = []
    """Ids of the memories that it rests on."""

    def metadata(self) -> dict[str, Any]:
        apart = {"name", "description", "kind", "source", "status", "target", "content"}
        return self.model_dump(exclude=apart | {"support_files"} | _SERVER_SET, exclude_unset=True)
