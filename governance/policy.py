"""The parts of a tenant's settings that say what may be stored, and by whom."""

import math
import re
from collections.abc import Collection, Iterable
from typing import Annotated, Literal, Self

import regex
from pydantic import AfterValidator, Field, StrictBool, field_validator

from core.errors import Invalid
from core.patterns import Matching
from core.schema import Input, Text
from fleetlore_common.redaction.spans import NEVER_VAULTED
from governance.redaction import Kind
from inference import names
from tenants.settings import Section

NEEDS_MODEL = (Kind.PERSON, Kind.LOCATION)

Handling = Annotated[
    Literal["mask", "vault", "refuse", "drop", "flag", "off"],
    # "drop" is Caura's word.
    AfterValidator(lambda action: "refuse" if action == "drop" else action),
]


KindName = Annotated[
    str,
    Field(max_length=40),
    Matching(
        r"^[a-z][a-z0-9_]*$",
        "It takes lower-case letters, digits and underscores, and begins with a letter",
    ),
]
"""A `Kind`, or the name of a tenant's own pattern."""
KindNames = Annotated[
    list[KindName], Field(max_length=100), AfterValidator(lambda names: sorted(set(names)))
]


class OwnPattern(Input):
    name: KindName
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
    """With false, only transcripts and end users' ids are masked."""
    action: Handling = "mask"
    """For each kind of value that `actions` does not name. `drop` means `refuse`."""
    categories: dict[Kind, StrictBool] = {}
    """Kinds of value, each with true or false. If any is true, `action` holds for those only."""
    actions: dict[Kind, Handling] = {}
    """An action for each kind. `person` and `location` are off unless they are named."""
    patterns: Annotated[list[OwnPattern], Field(max_length=50)] = []
    """Up to 50 kinds of your own, each with a `name`, a `regex` and an `action`."""
    allow: Annotated[list[Annotated[str, Text(200)]], Field(max_length=500)] = []
    """Up to 500 values to leave alone, in any case. With a leading @, a whole e-mail domain."""

    @field_validator("actions")
    @classmethod
    def _vaults_no_credential(cls, actions: dict[Kind, str]) -> dict[Kind, str]:
        for kind in sorted(NEVER_VAULTED):
            if actions.get(kind) == "vault":
                raise ValueError(f"{kind}: Credentials and card numbers are never vaulted")
        return actions

    def handling(self, kind: str) -> str:
        """`kind` may be the name of one of the tenant's own patterns."""
        if not self.enabled:
            return "off"
        if kind not in set(Kind):
            return next((each.action for each in self.patterns if each.name == kind), "off")
        known = Kind(kind)
        chosen = self.categories.get(known, False)
        by_default = known not in NEEDS_MODEL and not any(self.categories.values())
        action = self.actions.get(known, self.action if chosen or by_default else "off")
        return "mask" if action == "vault" and known in NEVER_VAULTED else action

    def vaultable_kinds(self) -> list[str]:
        return [*(str(k) for k in Kind if k not in NEVER_VAULTED), *(p.name for p in self.patterns)]

    def leaving(self, kinds: Collection[Kind]) -> Self:
        return self.model_copy(update={"actions": self.actions | dict.fromkeys(kinds, "off")})

    def at_least_the_default(self) -> Self:
        """It masks all that a new tenant's would, and refuses nothing."""
        own = self if self.enabled else type(self)()
        actions = {kind: own.handling(kind) for kind in Kind}
        actions |= {k: "mask" for k in Kind if actions[k] == "off" and k not in NEEDS_MODEL}
        return own.model_copy(update={"actions": actions, "allow": []})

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
    """What becomes of a write that looks like an attack. `hold` puts it in the review queue."""
    hold_below_trust: Annotated[int, Field(strict=True, ge=0, le=4)] = 0
    """An agent with less trust than this waits for review when it shares widely."""
    wide_from: Literal["scope_team", "scope_org"] = "scope_org"
    """The narrowest visibility that counts as sharing widely."""


class Governance(Input):
    pii: PiiPolicy = PiiPolicy()
    poisoning: PoisoningPolicy = PoisoningPolicy()


class AgentPolicy(Input):
    require_agent_approval: StrictBool = False
    """An agent that is named for the first time is registered with trust 0."""
    auto_trust_up_to: Annotated[int, Field(strict=True, ge=2, le=3)] | None = None
    """The server moves agents between trust 1 and this by itself. With null it only proposes."""


governance_settings: Section[Governance] = Section(
    "governance", Governance, on_change=lambda _: governance_settings.current().pii.require_model()
)
agent_settings = Section("agents", AgentPolicy)


def require_vaultable(kinds: Iterable[str], field: str = "reveals") -> None:
    known = governance_settings.current().pii.vaultable_kinds()
    for kind in sorted(set(kinds) - set(known)):
        raise Invalid.field(field, f"{kind} is never vaulted. These can be: {', '.join(known)}")
