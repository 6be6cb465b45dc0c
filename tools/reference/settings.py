from django.conf import settings

from core.watchdog import STUCK_SECONDS
from fleetlore.embedded.folder import DEFAULT_PATH
from inference import configured
from inference.embedding.local import LocalEmbedder
from inference.embedding.remote import RemoteEmbedder
from tools.reference.markdown import blocks, code, table

_INTRO = """
# Server settings

Each is an environment variable. Only [a deployment](../deploying.md) requires any. A tenant's own
settings are [on another page](tenant-settings.md).
"""
_NONE, _OWN, _AS_FAST = "none", "the model's own", "the fast tier's"


def _own(shape: type[RemoteEmbedder], field: str) -> str:
    return code(shape.model_fields[field].default)


_SERVER = [
    (
        "FLEETLORE_DATA_DIR",
        code(str(DEFAULT_PATH)),
        "The [data folder](../running.md#the-data-folder).",
    ),
    (
        "ADMIN_API_KEY",
        "made at the first start",
        "The operator's key. While this is set, a generated one is refused.",
    ),
    ("DATABASE_URL", "embedded", "PostgreSQL 15 or later, with pgvector 0.8 or later."),
    ("CELERY_BROKER_URL", "embedded", "The Valkey or Redis that wakes the workers."),
    (
        "FLEETLORE_PUBLIC_URL",
        "the request's own",
        "The address that people use: for links, CSRF checks and OAuth. "
        "Set it behind a proxy. With `https`, cookies are marked secure.",
    ),
    (
        "FLEETLORE_PRODUCTION",
        "on for `web`, `worker` and `beat`",
        "Refuses [unsafe settings](../deploying.md#settings) and plain HTTP.",
    ),
    (
        "FLEETLORE_ALLOWED_HOSTS",
        "any; in production, the public address's",
        "Host names to answer to, separated by commas.",
    ),
    (
        "FLEETLORE_PROXY_COUNT",
        "0; in production, 1",
        "How many proxies add to `X-Forwarded-For`. "
        "Failed sign-ins and the like are counted by the address before them.",
    ),
    (
        "FLEETLORE_ALLOWED_PRIVATE_NETWORKS",
        _NONE,
        "Networks such as `10.1.0.0/16`, separated by commas. "
        "A tenant's URL may lead to no other private address.",
    ),
]
_CAPACITY = [
    (
        "FLEETLORE_WEB_THREADS",
        code(settings.WEB_THREADS),
        "Requests that one web process serves at once. "
        "Bulk writes, ingests, imports and transcripts get half of them, and two for each key.",
    ),
    (
        "FLEETLORE_RESIDENT_MB",
        code(settings.RESIDENT_MB),
        "The most memory that one web process gives to "
        "[resident tenants](../ranking.md#resident-tenants). With 0, PostgreSQL does every search.",
    ),
    (
        "FLEETLORE_REQUEST_SECONDS",
        code(settings.REQUEST_SECONDS),
        "A request's [time budget](limits.md#time).",
    ),
    (
        "FLEETLORE_JOB_SECONDS",
        code(settings.JOB_SECONDS),
        "The same, for one attempt at a background job.",
    ),
    (
        "FLEETLORE_STUCK_SECONDS",
        code(STUCK_SECONDS),
        "How long a process may show no sign of life before it is replaced.",
    ),
]
_SIGNING_IN = [
    (
        "FLEETLORE_SMTP_URL",
        _NONE,
        "Turns on [mail](../accounts.md#mail). It needs `FLEETLORE_PUBLIC_URL`.",
    ),
    (
        "FLEETLORE_MAIL_FROM",
        "`fleetlore@` the public host",
        "The sender, as in `Fleetlore <memory@example.com>`.",
    ),
    (
        "FLEETLORE_OIDC_ISSUER FLEETLORE_OIDC_CLIENT_ID FLEETLORE_OIDC_CLIENT_SECRET",
        _NONE,
        "Turn on [single sign-on](../accounts.md#single-sign-on).",
    ),
    ("FLEETLORE_OIDC_NAME", "`single sign-on`", "The name on its button."),
    (
        "GATEWAY_SHARED_SECRET",
        _NONE,
        "Lets [a gateway](../access.md#behind-a-gateway) say who the caller is.",
    ),
    (
        "FLEETLORE_OAUTH_CLIENT_DOCUMENTS",
        code(settings.OAUTH2_PROVIDER["CIMD_ENABLED"]),
        "Whether an [OAuth client](../oauth.md#clients) "
        "may be known by a document that the server fetches.",
    ),
]
_MONITORING = [
    (
        "FLEETLORE_JSON_LOGS",
        "on in production",
        "[Logs](../deploying.md#monitor-it) as JSON, with a line for each request.",
    ),
    ("FLEETLORE_METRICS_TOKEN", _NONE, "Turns on `/metrics`, for callers that send this token."),
    ("OTEL_EXPORTER_OTLP_ENDPOINT", _NONE, "Where to send traces."),
]
_EMBEDDER = [
    (
        "EMBEDDING_PROVIDER",
        code(next(iter(configured.EMBEDDERS))),
        "Or `openai`, for any OpenAI-compatible endpoint: "
        "OpenAI, Ollama, vLLM, TEI, LiteLLM, llama.cpp, Voyage.",
    ),
    (
        "EMBEDDING_MODEL",
        code(str(LocalEmbedder())),
        "A local model: a name on the Hugging Face hub, "
        "perhaps with `@revision`, or a folder's absolute path.",
    ),
    ("EMBEDDING_ONNX_FILE", "the quantised one", "Which of the model's ONNX files to run."),
    ("EMBEDDING_POOLING", _OWN, "`mean`, `cls`, `last` or `max`."),
    ("OPENAI_EMBEDDING_BASE_URL", _own(RemoteEmbedder, "base_url"), "The endpoint."),
    ("OPENAI_EMBEDDING_MODEL", _own(RemoteEmbedder, "model"), "Its model."),
    ("OPENAI_API_KEY", _NONE, "Its key."),
    (
        "OPENAI_EMBEDDING_TRUNCATE_TO_DIM",
        _NONE,
        "Keeps this many leading dimensions, for models that are trained to allow it.",
    ),
    (
        "OPENAI_EMBEDDING_SEND_DIMENSIONS",
        _own(RemoteEmbedder, "send_dimensions"),
        "Whether the endpoint is told that number too. TEI needs `false`.",
    ),
    (
        "EMBEDDING_QUERY_PREFIX EMBEDDING_DOCUMENT_PREFIX",
        _OWN,
        "Put before each query or memory. Those of E5, Nomic and Voyage models are known.",
    ),
    (
        "EMBEDDING_QUERY_INSTRUCTION",
        _NONE,
        "A query becomes `Instruct: <this>`, a newline, and `Query: <text>`.",
    ),
    ("EMBEDDING_MAX_TOKENS", _OWN, "Longer text is embedded in parts and averaged, never cut off."),
    (
        "EMBEDDING_TIMEOUT",
        code(settings.EMBEDDING_TIMEOUT),
        "Seconds that a request waits for an endpoint. "
        "A job waits five times as long for one text, and up to 60 s for a batch.",
    ),
]
_OTHER_MODELS = [
    (
        "RERANK_PROVIDER",
        "`off`",
        "`local`, `cohere` (whose `/rerank` Jina, vLLM and llama.cpp share) or `tei`. "
        "A base URL implies `cohere`, and a model alone `local`.",
    ),
    (
        "RERANK_MODEL",
        code(configured.DEFAULT_RERANKER),
        "A hub name or a folder, or the endpoint's name for its model.",
    ),
    ("RERANK_BASE_URL RERANK_API_KEY", _NONE, "The endpoint."),
    (
        "RERANK_TIMEOUT",
        code(settings.RERANK_TIMEOUT),
        "Seconds after which a search answers without it.",
    ),
    (
        "ENTAILMENT_MODEL",
        code(configured.DEFAULT_ENTAILMENT_MODEL.partition("@")[0]),
        "`off`, or a folder or a hub name "
        "with a copy of it: `model.safetensors`, `config.json` and `tokenizer.json`.",
    ),
    (
        "FLEETLORE_NAME_MODEL_DIR",
        "`models/names` in the data folder",
        "Where [the name model](../models.md#name-model) is kept.",
    ),
]
_LLMS = [
    (
        "LLM_BASE_URL LLM_MODEL LLM_API_KEY",
        "none; OpenAI's URL",
        "The fast tier: any OpenAI-compatible chat endpoint.",
    ),
    (
        "LLM_STRONG_BASE_URL LLM_STRONG_MODEL LLM_STRONG_API_KEY",
        _AS_FAST,
        "The strong tier. A key is never sent to another server.",
    ),
    (
        "LLM_FALLBACK_BASE_URL LLM_FALLBACK_MODEL LLM_FALLBACK_API_KEY",
        _NONE,
        "Asked when either tier fails.",
    ),
    (
        "LLM_REASONING_EFFORT",
        _OWN,
        "How much a reasoning model thinks: "
        "`none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`.",
    ),
    (
        "LLM_STRONG_REASONING_EFFORT LLM_FALLBACK_REASONING_EFFORT",
        _AS_FAST,
        "The same, for the other two.",
    ),
    (
        "LLM_TIMEOUT",
        code(settings.LLM_TIMEOUT),
        "Seconds that each provider has for an answer, retries included.",
    ),
    (
        "LLM_BRIEF_TIMEOUT",
        code(settings.LLM_BRIEF_TIMEOUT),
        "The same, for the answer of `/recall`.",
    ),
    (
        "LLM_TOKENS_PER_MONTH",
        code(settings.LLM_TOKENS_PER_MONTH),
        "Each tenant's budget, unless its plan has `llm_tokens_per_month`.",
    ),
]
_SECTIONS = {
    "The server": _SERVER,
    "Capacity": _CAPACITY,
    "Mail and signing in": _SIGNING_IN,
    "Monitoring": _MONITORING,
    "Embedder": _EMBEDDER,
    "Other local models, and the reranker": _OTHER_MODELS,
    "LLMs": _LLMS,
}


def page() -> str:
    sections = []
    for title, variables in _SECTIONS.items():
        rows = [[", ".join(map(code, names.split())), *rest] for names, *rest in variables]
        sections += [f"## {title}", table(["Variable", "Default", "Effect"], rows)]
    return blocks(_INTRO, *sections)
