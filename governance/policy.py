"""The parts of a tenant's settings that say what may be stored, and by whom."""

import math
import re
from typing import Annotated, Literal

import regex
from pydantic import AfterValidator, Field, StrictBool, field_validator

from core.errors import Invalid
from core.schema import Input, Text
from governance.redaction import Kind
from inference import names
from tenants.settings import Section

NEEDS_MODEL = (Kind.PERSON, Kind.LOCATION)

Handling = Annotated[
    Literal["mask", "refuse", "drop", "flag", "off"],
    # "drop" is Caura's word.
    AfterValidator(lambda action: "refuse" if action == "drop" else action),
]


class OwnPattern(Input):
    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)]
    """In capitals, this is the placeholder."""
    regex: Annotated[str, Text(500)]
    action: Handling = "mask"

    @field_validator("regex")
    @classmethod
    def _compiles(cls, source: str) -> str:
        # Counted repeats are unrolled as they compile, and nested ones multiply.
        if math.prod(max(int(n), 1) for n in re.findall(r"\{(\d+)", source)) > 100_000:
            raise ValueError("Its repeat counts are too large")
        try:
            matches_nothing = regex.compile(source).fullmatch("")
        except (regex.error, RecursionError) as error:
            raise ValueError(f"Not a regular expression: {error}") from None
        if matches_nothing:
            raise ValueError("It must not match an empty text")
        return source


class PiiPolicy(Input):
    enabled: StrictBool = True
    action: Handling = "mask"
    """For every kind that `actions` does not name."""
    categories: dict[Kind, StrictBool] = {}
    """If any is true, `action` holds for those only."""
    actions: dict[Kind, Handling] = {}
    """`person` and `location` are off unless they are named here or in `categories`."""
    patterns: Annotated[list[OwnPattern], Field(max_length=50)] = []
    allow: Annotated[list[Annotated[str, Text(200)]], Field(max_length=500)] = []
    """Values to leave alone, whatever their case. With a leading @, a whole e-mail domain."""

    def handling(self, kind: Kind) -> str:
        if not self.enabled:
            return "off"
        chosen = self.categories.get(kind, False)
        by_default = kind not in NEEDS_MODEL and not any(self.categories.values())
        return self.actions.get(kind, self.action if chosen or by_default else "off")

    @property
    def needs_model(self) -> bool:
        return any(self.handling(kind) != "off" for kind in NEEDS_MODEL)

    def require_model(self) -> None:
        if self.needs_model and not names.is_installed():
            raise Invalid.field(
                "governance.pii",
                "Names and places need their model. Fetch it in the console, with "
                "POST /redaction/name-model, or with `fleetlore manage fetch_name_model`",
            )


class PoisoningPolicy(Input):
    action: Literal["flag", "hold", "refuse", "off"] = "flag"
    """For a write that the scan finds suspect. `hold` puts it in the review queue."""
    hold_below_trust: Annotated[int, Field(strict=True, ge=0, le=4)] = 0
    """Wide writes of agents with less trust than this wait for review."""
    wide_from: Literal["scope_team", "scope_org"] = "scope_org"
    """The narrowest visibility that counts as wide."""


class Governance(Input):
    pii: PiiPolicy = PiiPolicy()
    poisoning: PoisoningPolicy = PoisoningPolicy()


class AgentPolicy(Input):
    require_agent_approval: StrictBool = False
    """An agent that is named for the first time is registered with trust 0."""


governance_settings: Section[Governance] = Section(
    "governance", Governance, on_change=lambda _: governance_settings.current().pii.require_model()
)
agent_settings = Section("agents", AgentPolicy)
