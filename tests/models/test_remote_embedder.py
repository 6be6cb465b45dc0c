import json

import pytest
from django.core.management import CommandError
from django.db import connection

from inference import endpoints
from inference.embedding.remote import RemoteEmbedder
from tenants.models import VectorSpace
from tests.api import contents, ok, refused
from tests.conftest import inside, sweep
from tests.provider import DRIP, HANG, Answer, error

QUEUE = "The queue drains at 03:00"


def last_input(provider):
    return provider.bodies("embeddings")[-1]["input"]


def width():
    with inside(), connection.cursor() as cursor:
        cursor.execute("SELECT DISTINCT vector_dims(vector) FROM memory_embedding")
        return [dimensions for (dimensions,) in cursor.fetchall()]


@pytest.mark.parametrize("dimensions", [64, 3072, 4000])
def test_the_dimension_is_found_by_asking(alice, provider, remote, reembed, dimensions):
    provider.dimensions = dimensions
    reembed(**remote)

    alice.write_all(["Lunch is at noon", QUEUE])

    assert contents(alice.search("when is the backlog emptied"))[0] == QUEUE
    assert width() == [dimensions]
    assert {headers["Authorization"] for _, headers, _ in provider.requests} == {
        "Bearer k-embedding"
    }
    assert all("dimensions" not in body for body in provider.bodies("embeddings"))
    assert "k-embedding" not in str(VectorSpace.objects.values())


def test_too_many_dimensions_are_refused_with_the_remedy(provider, remote, reembed):
    provider.dimensions = 4096

    with pytest.raises(CommandError, match=r"4,096 dimensions.*TRUNCATE_TO_DIM"):
        reembed(**remote)


@pytest.mark.parametrize(("send", "sent"), [("true", 48), ("false", None)])
def test_vectors_are_truncated_there_or_here(alice, provider, remote, reembed, send, sent):
    reembed(**remote, OPENAI_EMBEDDING_TRUNCATE_TO_DIM="48", OPENAI_EMBEDDING_SEND_DIMENSIONS=send)

    alice.write(QUEUE)

    assert {body.get("dimensions") for body in provider.bodies("embeddings")} == {sent}
    assert width() == [48]
    assert alice.search(QUEUE)[0]["similarity"] == pytest.approx(1, abs=0.01)


def test_voyage_is_asked_in_its_own_way(alice, provider, remote, reembed):
    def voyage(body):
        if body.get("encoding_format") == "float":
            detail = "Value 'float' supplied for argument 'encoding_format' is not valid"
        elif "dimensions" in body:
            detail = "Argument 'dimensions' is not supported by our API"
        else:
            return provider.embeddings(body | {"dimensions": body["output_dimension"]})
        return Answer({"detail": detail}, 400)

    provider.on("embeddings", voyage)
    remote["OPENAI_EMBEDDING_MODEL"] = "voyage-3.5"
    reembed(**remote, OPENAI_EMBEDDING_TRUNCATE_TO_DIM="48")

    alice.write(QUEUE)

    assert (contents(alice.search("queue")), width()) == ([QUEUE], [48])
    assert sum("encoding_format" in body for body in provider.bodies("embeddings")) == 1
    assert [body["input"] for body in provider.bodies("embeddings")[-2:]] == [
        [f"Represent the document for retrieval: {QUEUE}"],
        ["Represent the query for retrieving supporting documents: queue"],
    ]


def test_only_queries_get_the_instruction(alice, provider, remote, reembed):
    reembed(**remote, EMBEDDING_QUERY_INSTRUCTION="Find the note")

    alice.write(QUEUE)
    assert last_input(provider) == [QUEUE]
    alice.search("backlog")
    assert last_input(provider) == ["Instruct: Find the note\nQuery: backlog"]


def test_even_what_a_tenant_keeps_unmasked_leaves_masked(acme, alice, provider, remote, reembed):
    acme.configure(governance={"pii": {"action": "flag"}})
    assert "dana" in alice.write("Ask dana@example.com")["content"]
    reembed(**remote)

    alice.write("Tell dana@example.com")
    alice.search("dana@example.com")

    assert "dana" not in json.dumps(provider.bodies("embeddings"))


def test_a_window_that_cuts_silently_is_found_and_kept_to(provider):
    provider.read_words = 254
    embedder = RemoteEmbedder(base_url=provider.url).ready()
    text = " ".join(f"word{number}" for number in range(400))

    embedder.embed([text], "write")

    assert embedder.max_tokens == 225
    assert "".join(last_input(provider)) == text
    assert max(len(part.split()) for part in last_input(provider)) < 254


@pytest.mark.parametrize(
    "refusal", [error(413), error(400), error(422), error(500, "input is too large to process")]
)
def test_what_is_refused_as_too_much_is_sent_in_smaller_parts(provider, refusal):
    def answer(body):
        is_small = len(body["input"]) <= 2 and max(map(len, body["input"])) <= 100
        accepted.extend(body["input"] * is_small)
        return provider.embeddings(body) if is_small else refusal

    accepted, texts = [], ["Short.", QUEUE * 12, "Another.", "More.", "Last."]
    provider.on("embeddings", answer)

    vectors = RemoteEmbedder(base_url=provider.url, max_tokens=480).embed(texts, "background")

    assert (len(vectors), "".join(accepted)) == (5, "".join(texts))


@pytest.mark.parametrize(
    "disorder", [lambda data: data[::-1], lambda data: [item | {"index": 0} for item in data]]
)
def test_a_reordered_or_misnumbered_batch_is_put_right(alice, provider, remote, reembed, disorder):
    reembed(**remote)
    provider.on(
        "embeddings", lambda b: Answer({"data": disorder(provider.embeddings(b).body["data"])})
    )
    texts = [QUEUE, "Lunch is at noon", "Penguins live in Antarctica"]

    alice.write_all(texts)

    for text in texts:
        assert alice.search(text)[0]["similarity"] == pytest.approx(1, abs=0.01)


def vectors_of(numbers):
    return lambda body: Answer(
        {"data": [{"index": index, "embedding": numbers} for index in range(len(body["input"]))]}
    )


FAILURES = {
    "timeout": HANG,
    "dripping reply": DRIP,
    "429": error(429, Retry_After="30"),
    "500": error(500),
    "503": Answer(b"<html>Bad gateway</html>", 503),
    "401": error(401),
    "400": error(400),
    "empty reply": Answer(b""),
    "no vectors": Answer({"data": []}),
    "cut-off reply": Answer(b'{"data": [{"index": 0, "embedding": [0.1, 0.'),
    "wrong dimension": vectors_of([0.1] * 7),
    "zero vector": vectors_of([0.0] * 96),
    "not a number": vectors_of([float("nan")] * 96),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_no_failure_loses_a_write_or_a_search(
    acme, alice, provider, remote, reembed, settings, failure
):
    reembed(**remote)
    sweep()
    alice.write("Lunch is at noon")
    settings.EMBEDDING_TIMEOUT = 0.3
    provider.on("embeddings", FAILURES[failure])

    memory = alice.write(QUEUE)
    reply = ok(alice.post("/search", json={"query": "queue"}))

    assert memory["embedding_pending"]
    assert (reply["degraded"], contents(reply["items"])) == (True, [QUEUE])
    if FAILURES[failure] not in (HANG, DRIP):
        sweep()
        assert [(j["kind"], j["waiting"]) for j in ok(acme.get("/jobs")) if j["error"]] == [
            ("embed_memories", 1)
        ]

    provider.on("embeddings", provider.embeddings)
    settings.EMBEDDING_TIMEOUT = 30
    endpoints._resting.clear()
    sweep()
    assert not alice.read(memory)["embedding_pending"]
    assert contents(alice.search("when is the backlog emptied"))[0] == QUEUE


@pytest.mark.parametrize(
    "answer",
    [HANG, error(429, Retry_After="30"), error(503, Retry_After="Fri, 31 Dec 2100 23:59:59 GMT")],
)
def test_a_provider_that_needs_a_rest_gets_one(alice, provider, remote, reembed, settings, answer):
    reembed(**remote)
    settings.EMBEDDING_TIMEOUT = 0.3
    provider.on("embeddings", answer)
    provider.requests.clear()

    for _ in range(3):
        alice.search("queue")

    assert len(provider.requests) == 1


def test_semantic_search_can_be_required(acme, alice, embedder_down):
    def search(**fields):
        return alice.post("/search", json={"query": "queue"} | fields)

    refused(search(semantic_mode="required"), 503, "SEMANTIC_BACKEND_UNAVAILABLE")
    acme.configure(search={"semantic_mode": "required"})
    refused(search(), 503)
    assert ok(search(semantic_mode="degraded_allowed"))["degraded"]
    embedder_down()
    assert not ok(search())["degraded"]
