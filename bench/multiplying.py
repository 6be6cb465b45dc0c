"""More and larger tenants than there is time to embed, made inside PostgreSQL from a real one."""

import math

from django.db import transaction
from django.db.models import Model
from django_tenants.utils import tenant_context
from tqdm import tqdm

from core.maintenance import execute
from governance.models import Agent
from memory.indexing import spaces
from memory.indexing.keywords import K1, B
from memory.models import Embedding, Memory, Mention, Posting, TermCount
from tenants.models import Tenant

# A blend is one real turn followed by another, said by a new speaker in a new run.
_PAIRS = """
    CREATE TEMP TABLE pairs ON COMMIT DROP AS
    WITH numbered AS (SELECT id, row_number() OVER (ORDER BY id) n FROM {source}.memory_memory),
    short AS (
        SELECT id, row_number() OVER (ORDER BY term_total, id) - 1 n FROM {source}.memory_memory
    )
    SELECT uuidv7() id, a.id a, b.id b FROM numbered a
    JOIN short b ON b.n = (a.n * 7 + {round} * 37) % ({count} / 2) ORDER BY a.n LIMIT {wanted}
"""
_BITS = "('x' || encode({}.fingerprint, 'hex'))::varbit"
_BLEND = {
    "id": "pairs.id",
    "content": "a.content || ' ' || b.content",
    "speaker": "a.speaker || {round}",
    "run_id": "a.run_id || '-' || {round}",
    "terms": "(a.terms || b.terms) - a.speaker - b.speaker",
    "term_total": "a.term_total + b.term_total",
    "fingerprint": f"substring(varbit_send({_BITS.format('a')} | {_BITS.format('b')}) FROM 5)",
    "duplicate_key": "md5(pairs.id::text)",
    "attempt_key": "NULL",
    "content_digest": "md5(pairs.id::text)",
    "metadata": "jsonb_build_object('speaker', a.speaker || {round})",
}
_BLENDS = """
    INSERT INTO memory_memory ({columns}) SELECT {values} FROM pairs
    JOIN {source}.memory_memory a ON a.id = pairs.a JOIN {source}.memory_memory b ON b.id = pairs.b;
    INSERT INTO memory_embedding (memory_id, space, vector)
    SELECT id, a.space, l2_normalize(a.vector + b.vector) FROM pairs
    JOIN {source}.memory_embedding a ON a.memory_id = pairs.a
    JOIN {source}.memory_embedding b ON b.memory_id = pairs.b;
    INSERT INTO memory_mention (memory_id, entity_id, name_id, name, entity_type, defines_alias)
    SELECT pairs.id, entity_id, name_id, name, entity_type, false FROM pairs
    JOIN {source}.memory_mention ON memory_id = pairs.a
"""
_DAMPING = f"{K1} * (1 - {B} + {B} * term_total / 25)"
_KEYWORDS = f"""
    TRUNCATE memory_posting, memory_termcount;
    ALTER TABLE memory_posting DROP CONSTRAINT memory_posting_pkey;
    INSERT INTO memory_posting (term, impact, memory_id)
    SELECT key, round(100 * int4(value) / (int4(value) + {_DAMPING})) + 1, id
    FROM memory_memory, jsonb_each(terms);
    ALTER TABLE memory_posting ADD PRIMARY KEY (term, impact, memory_id);
    INSERT INTO memory_termcount (visibility, fleet_id, term, memories, occurrences)
    SELECT 'scope_team', 'bench', * FROM (
        SELECT term, count(*), count(*) FROM memory_posting GROUP BY 1
        UNION ALL SELECT '{TermCount.SPEAKER}' || speaker, count(*), count(*) FROM memory_memory
                  WHERE speaker IS NOT NULL GROUP BY 1
        UNION ALL SELECT '{TermCount.ALL_WORDS}', count(*), sum(term_total) FROM memory_memory
    ) counted
"""


def copy(source: Tenant, target: Tenant) -> None:
    """All that a search reads."""
    with tenant_context(target), transaction.atomic():
        for model in (Agent, Memory, Embedding, Posting, TermCount, Mention):
            table, columns = model._meta.db_table, ", ".join(columns_of(model))
            rows = f"SELECT {columns} FROM {source.schema_name}.{table}"
            execute(f"INSERT INTO {table} ({columns}) {rows} ON CONFLICT DO NOTHING")
            # As autovacuum would, in time.
            execute(f"ANALYZE {table}")


def grow(source: Tenant, target: Tenant, size: int, *, with_vector_index: bool = True) -> None:
    """The source's turns, among blends of them. A blend's vector lies between its two turns'."""
    space = spaces.from_row(spaces.default_row())
    with tenant_context(target):
        execute(f"DROP INDEX {space.index_name}")
        copy(source, target)
        count = Memory.objects.count()
        for round in tqdm(range(1, math.ceil(size / count)), "Blending", disable=None):
            names = {"source": source.schema_name, "round": round}
            values = ", ".join(_BLEND.get(name, f"a.{name}") for name in columns_of(Memory))
            lists = {"columns": ", ".join(columns_of(Memory)), "values": values.format(**names)}
            with transaction.atomic():
                execute(_PAIRS.format(count=count, wanted=size - round * count, **names))
                execute(f"ANALYZE pairs; {_BLENDS.format(**names, **lists)}")
        execute("SET maintenance_work_mem = '3GB'")
        execute(_KEYWORDS)
        if with_vector_index:
            space.create_index(target)
        execute("VACUUM ANALYZE")


def columns_of(model: type[Model]) -> list[str]:
    """But for serial ids."""
    fields = model._meta.concrete_fields
    return [str(field.column) for field in fields if field is not model._meta.auto_field]
