"""Which embedder a tenant's vectors come from. Only vectors of one space are ever compared."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import connection, transaction
from django.dispatch import receiver

from core.encryption import decrypt, encrypt
from core.tenancy import current_tenant
from inference import configured
from inference.embedding.base import Embedder, Use, Vector
from inference.embedding.survey import Survey, new_sentence, signature_of, survey
from inference.errors import BadAnswer, ModelUnavailable
from tenants.models import Tenant, VectorSpace
from tenants.services import tenant_created

REEMBED = "Run `fleetlore reembed` with these settings. The server can keep running meanwhile."

_CHECK_SECONDS = 5
_CONFIRM_SECONDS = 60
_INDEX = """
    CREATE INDEX {concurrently} IF NOT EXISTS {name} ON {schema}.memory_embedding
    USING hnsw ((vector::halfvec({dimensions})) halfvec_ip_ops) WHERE space = {space}
"""


@dataclass
class Space:
    id: int
    embedder: Embedder
    survey: Survey
    _confirmed_until: float = -math.inf
    _checked_at: float = -math.inf

    def check(self) -> None:
        """Anyone may ask for the server's health, so that must not run up a provider's bill."""
        if time.monotonic() > self._checked_at + _CHECK_SECONDS * self.embedder.is_remote:
            self.embed(["ok"], "query")
            self._checked_at = time.monotonic()

    def embed(self, texts: Sequence[str], use: Use) -> list[Vector]:
        self.confirm(use)
        with self._watched():
            return self._fitting(self.embedder.embed(texts, use))

    def require_up(self, use: Use) -> None:
        """After a failure. If this does not raise, the texts were to blame."""
        with self._watched():
            self._fitting([self.embedder.probe(new_sentence(), use)])

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except ModelUnavailable:
            # What comes back after an outage may be another model at the same address.
            self._confirmed_until = -math.inf
            raise

    def _fitting(self, vectors: list[Vector]) -> list[Vector]:
        if wrong := {len(vector) for vector in vectors} - {self.survey.dimensions}:
            message = (
                f"{self.embedder} sent {wrong.pop()} dimensions, not {self.survey.dimensions}."
            )
            raise BadAnswer(message, fix=REEMBED)
        return vectors

    def confirm(self, use: Use) -> None:
        """Weights can change under a name, as when a tag is pulled anew, but not once loaded."""
        if time.monotonic() < self._confirmed_until:
            return
        if not self.survey.is_of(signature_of(self.embedder, use)):
            message = f"{self.embedder} is no longer the model that made the stored vectors."
            raise ModelUnavailable(message, fix=REEMBED)
        lasts = _CONFIRM_SECONDS if self.embedder.is_remote else math.inf
        self._confirmed_until = time.monotonic() + lasts

    @property
    def index_name(self) -> str:
        return index_name(self.id)

    def create_index(self, tenant: Tenant, *, concurrently: bool = False) -> None:
        statement = _INDEX.format(
            concurrently="CONCURRENTLY" if concurrently else "",
            name=self.index_name,
            schema=connection.ops.quote_name(tenant.schema_name),
            dimensions=self.survey.dimensions,
            space=self.id,
        )
        with connection.cursor() as cursor:
            cursor.execute(statement)


# A surveyed space changes only in its address or key, and that takes a restart anyway.
loaded: dict[int, Space] = {}


def index_name(space_id: int) -> str:
    return f"embedding_space_{space_id}"


def current_id() -> int:
    """It came with the request's key, so a switch holds from the next request."""
    return int(current_tenant().vector_space_id)


def load(space_id: int, use: Use) -> Space:
    if space_id in loaded:
        return loaded[space_id]
    row = VectorSpace.objects.filter(id=space_id).first()
    if row is None:
        raise ModelUnavailable("The embedder has just been changed.")
    if row.survey is None:
        row = _first_survey(row, use)
    space = from_row(row)
    transaction.on_commit(lambda: loaded.setdefault(space_id, space))
    return space


def from_row(row: VectorSpace) -> Space:
    return Space(row.id, embedder_of(row), Survey.model_validate(row.survey))


def embedder_of(row: VectorSpace) -> Embedder:
    fields = {n: decrypt(value) if n == "api_key" else value for n, value in row.embedder.items()}
    return configured.EMBEDDERS[fields["provider"]].model_validate(fields)


def stored_form(embedder: Embedder) -> dict[str, Any]:
    return {n: encrypt(v) if n == "api_key" else v for n, v in embedder.model_dump().items()}


def default_row() -> VectorSpace:
    if row := VectorSpace.objects.filter(is_default=True).first():
        return row
    first = {"embedder": stored_form(configured.embedder())}
    return VectorSpace.objects.get_or_create(is_default=True, defaults=first)[0]


def _first_survey(row: VectorSpace, use: Use) -> VectorSpace:
    """For an embedder that was away at the first start, and so has no dimension yet."""
    embedder = embedder_of(row)
    if use != "background":
        # A request must wait neither for a download nor for a provider that is still away.
        signature_of(embedder, use)
    embedder = embedder.ready()
    found = survey(embedder)
    with transaction.atomic():
        row = VectorSpace.objects.select_for_update(no_key=True).get(id=row.id)
        if row.survey is None:
            row.embedder, row.survey = stored_form(embedder), found.model_dump()
            row.save()
            for tenant in Tenant.objects.filter(vector_space=row):
                from_row(row).create_index(tenant)
    return row


def complete_surveys() -> None:
    """Adds what an earlier release did not ask of the embedders that are in use."""
    rows = VectorSpace.objects.filter(id__in=Tenant.objects.values("vector_space"))
    for row in rows.filter(survey__isnull=False).exclude(survey__has_key="centre"):
        found = survey(embedder_of(row))
        if from_row(row).survey.is_of(found.signature):
            completed = found.model_dump() | (row.survey or {})
            VectorSpace.objects.filter(id=row.id).update(survey=completed)


@receiver(tenant_created)
def _assign(*, tenant: Tenant, **_: Any) -> None:
    # Under the row's lock, so that neither its first survey nor a switch can miss this tenant.
    row = None
    while row is None:
        default = VectorSpace.objects.filter(id=default_row().id, is_default=True)
        row = default.select_for_update(no_key=True).first()
    tenant.vector_space = row
    tenant.save(update_fields=["vector_space"])
    if row.survey is not None:
        from_row(row).create_index(tenant)
