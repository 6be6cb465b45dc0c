import logging
from collections.abc import Mapping, Sequence
from uuid import UUID

import numpy as np
from django.db import connection
from pydantic_core import to_json

from core.sql import columns
from inference import embedding
from inference.embedding import Vector

logger = logging.getLogger(__name__)

_STORE = """
    INSERT INTO memory_embedding (model, memory_id, vector)
    SELECT %s, * FROM unnest(%s::uuid[], %s::halfvec[])
    ON CONFLICT (memory_id, model) DO UPDATE SET vector = excluded.vector
"""


def literal(vector: Vector) -> str:
    """pgvector's text form. Five decimals are all that a `halfvec` of unit length can use."""
    return to_json(vector.astype(np.float64).round(5).tolist()).decode()


def try_embed(texts: Sequence[str]) -> list[Vector] | None:
    try:
        return embedding.embed(texts)
    except embedding.EmbedderUnavailable as error:
        logger.warning("%s", error)
        return None


def store(vectors: Mapping[UUID, Vector]) -> None:
    if vectors:
        rows = [(memory_id, literal(vector)) for memory_id, vector in vectors.items()]
        with connection.cursor() as cursor:
            cursor.execute(_STORE, [embedding.MODEL, *columns(rows)])
