"""The current tenant's vectors, and the indexes that PostgreSQL itself keeps."""

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.models import Index, Model, Q, QuerySet

from core.maintenance import execute
from core.postgres.catalogue import IN_SCHEMA
from core.sql import sql
from core.tenancy import current_tenant
from lifecycle.recovery.schemas import quoted
from memory.indexing import spaces
from memory.models import Embedding
from tenants.models import VectorSpace

_INDEXES = f"""
    SELECT relname, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = {IN_SCHEMA}
"""


def stray_vectors() -> QuerySet[Embedding]:
    """Those of a model that has gone, or of a memory that is searched through its chunks."""
    of_no_model = ~Q(space__in=VectorSpace.objects.values("id"))
    return Embedding.objects.filter(of_no_model | Q(memory__child_count__gt=0))


def out_of_order() -> list[str]:
    """The indexes that are missing, and those whose building was cut short."""
    present = _present()
    wanted = [index.name for _, index in _declared()]
    if current_tenant().vector_space.survey is not None:
        wanted.append(spaces.index_name(spaces.current_id()))
    return sorted(name for name in {*wanted, *present} if not present.get(name))


def remake() -> None:
    """Each is built beside the old one, so no request waits."""
    tenant = current_tenant()
    for name, is_valid in _present().items():
        if not is_valid:
            execute(f"DROP INDEX CONCURRENTLY {quoted(tenant.schema_name, name)}")
    execute(f"REINDEX SCHEMA CONCURRENTLY {quoted(tenant.schema_name)}")
    present = _present()
    with connection.schema_editor(atomic=False) as editor:
        for model, index in _declared():
            if index.name not in present:
                editor.execute(index.create_sql(model, editor, concurrently=True), None)
    if tenant.vector_space.survey is not None:
        spaces.from_row(tenant.vector_space).create_index(tenant, concurrently=True)


def _present() -> dict[str, bool]:
    return dict(sql(_INDEXES, schema=quoted(current_tenant().schema_name)).rows())


def _declared() -> list[tuple[type[Model], Index]]:
    models = (m for label in settings.TENANT_APPS for m in apps.get_app_config(label).get_models())
    return [(model, index) for model in models for index in model._meta.indexes]
