"""The models that the server's settings ask for."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, ValidationError

from inference.embedding.base import Embedder
from inference.embedding.local import LocalEmbedder
from inference.embedding.remote import RemoteEmbedder
from inference.endpoints import OPENAI, Endpoint
from inference.entailment import Entailment
from inference.llm import Tiers
from inference.reranking import CrossEncoder, RerankEndpoint, Reranker
from inference.runtime import Files

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_ENTAILMENT_MODEL = (
    "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24"
)
EMBEDDERS: dict[str, type[Embedder]] = {"local": LocalEmbedder, "openai": RemoteEmbedder}

_PREFIXES = {
    "query_prefix": "EMBEDDING_QUERY_PREFIX",
    "document_prefix": "EMBEDDING_DOCUMENT_PREFIX",
}
_EMBEDDER_VARIABLES = {
    "local": {
        "model": "EMBEDDING_MODEL",
        "onnx_file": "EMBEDDING_ONNX_FILE",
        "pooling": "EMBEDDING_POOLING",
    },
    "openai": {
        "model": "OPENAI_EMBEDDING_MODEL",
        "base_url": "OPENAI_EMBEDDING_BASE_URL",
        "api_key": "OPENAI_API_KEY",
        "send_dimensions": "OPENAI_EMBEDDING_SEND_DIMENSIONS",
        "truncate_to": "OPENAI_EMBEDDING_TRUNCATE_TO_DIM",
    },
}
_ENDPOINT_FIELDS = ("base_url", "model", "api_key")
_LLM_FIELDS = (*_ENDPOINT_FIELDS, "reasoning_effort")

Built = TypeVar("Built", bound=BaseModel)


def embedder() -> Embedder:
    provider = _choice("EMBEDDING_PROVIDER", *EMBEDDERS)
    variables = _EMBEDDER_VARIABLES[provider] | {"max_tokens": "EMBEDDING_MAX_TOKENS"}
    # A prefix keeps its spaces, and an empty one switches a model's own off.
    prefixes = {field: settings.MODELS.get(variable) for field, variable in _PREFIXES.items()}
    if instruction := _value("EMBEDDING_QUERY_INSTRUCTION"):
        prefixes["query_prefix"] = f"Instruct: {instruction}\nQuery: "
    return _built(EMBEDDERS[provider], variables, prefixes)


def reranker() -> Reranker | None:
    implied = (
        "cohere" if _value("RERANK_BASE_URL") else "local" if _value("RERANK_MODEL") else "off"
    )
    provider = _choice("RERANK_PROVIDER", implied, "off", "local", "cohere", "tei")
    if provider == "off":
        return None
    if provider == "local":
        return CrossEncoder(Files(_value("RERANK_MODEL") or DEFAULT_RERANKER))
    return RerankEndpoint(_endpoint("RERANK", _ENDPOINT_FIELDS, model=""), is_tei=provider == "tei")


def entailment() -> Entailment | None:
    name = settings.ENTAILMENT_MODEL.strip() or DEFAULT_ENTAILMENT_MODEL
    return None if name.lower() == "off" else Entailment(name)


def llm_tiers() -> Tiers | None:
    if not any(
        map(_value, ("LLM_MODEL", "LLM_BASE_URL", "LLM_STRONG_MODEL", "LLM_FALLBACK_MODEL"))
    ):
        return None
    fast = _endpoint("LLM", _LLM_FIELDS, base_url=OPENAI)
    return Tiers(fast, _like(fast, "LLM_STRONG"), _like(fast, "LLM_FALLBACK"))


def _like(fast: Endpoint, prefix: str) -> Endpoint | None:
    if not any(_value(f"{prefix}_{name}") for name in ("MODEL", "BASE_URL", "REASONING_EFFORT")):
        return None
    # A key is never sent to any server but its own.
    same_server = _value(f"{prefix}_BASE_URL") in ("", fast.base_url)
    key = fast.api_key if same_server else ""
    return _endpoint(prefix, _LLM_FIELDS, **fast.model_dump() | {"api_key": key})


def _endpoint(prefix: str, fields: Sequence[str], **defaults: Any) -> Endpoint:
    variables = {field: f"{prefix}_{field.upper()}" for field in fields}
    return _built(Endpoint, variables, defaults)


def _built(shape: type[Built], variables: Mapping[str, str], defaults: Mapping[str, Any]) -> Built:
    given = {field: _value(variable) for field, variable in variables.items() if _value(variable)}
    try:
        return shape.model_validate({**defaults, **given})
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        raise ImproperlyConfigured(f"{variables[str(problem['loc'][0])]}: {message}.") from None


def _choice(variable: str, *choices: str) -> str:
    chosen = _value(variable).lower() or choices[0]
    if chosen not in choices:
        raise ImproperlyConfigured(f"{variable} must be one of: {', '.join(sorted({*choices}))}.")
    return chosen


def _value(variable: str) -> str:
    return str(settings.MODELS.get(variable, "")).strip()
