import pytest

from inference import configured
from tests.api import contents, ok
from tests.provider import HANG, Answer, error

QUESTION = "How many people live in Berlin?"
ANSWER = "Berlin has 3,520,031 people on its register."
OTHERS = ["Many people in Berlin live for music.", "People live in Berlin in many kinds of flats."]


def search(api, **fields):
    return ok(api.post("/search", json={"query": QUESTION, "diagnostic": True} | fields))


def scores(texts):
    ranked = [(0.999 if text == ANSWER else 1e-5, index) for index, text in enumerate(texts)]
    return sorted(ranked, reverse=True)


def cohere(body):
    results = [{"index": i, "relevance_score": score} for score, i in scores(body["documents"])]
    return Answer({"id": "1", "results": results})


def tei(body):
    too_many = len(body["texts"]) > 32
    return (
        error(413)
        if too_many
        else Answer([{"index": i, "score": s} for s, i in scores(body["texts"])])
    )


@pytest.fixture
def remote_reranker(alice, provider, settings):
    alice.write_all([*OTHERS, ANSWER])
    settings.MODELS = {"RERANK_BASE_URL": provider.url, "RERANK_MODEL": "judge"}
    return provider


def test_a_local_cross_encoder_is_one_more_signal(alice, settings):
    settings.MODELS, settings.RERANK_TIMEOUT = {"RERANK_PROVIDER": "local"}, 60
    configured.reranker().fetch()
    counted = "Berlin had a population of 3,520,031 registered inhabitants."
    alice.write_all([*OTHERS, counted, "Filler sentence, again. " * 82 + counted])

    hits = search(alice)["items"]

    gains = {hit["content"]: hit["score_parts"]["reranker"] for hit in hits}
    assert max(gains, key=gains.get) == counted
    assert all(hit["score"] == pytest.approx(sum(hit["score_parts"].values())) for hit in hits)


@pytest.mark.parametrize("answer", [cohere, tei])
def test_an_endpoint_can_lift_a_hit_onto_the_page(alice, remote_reranker, settings, answer):
    settings.MODELS["RERANK_PROVIDER"] = answer.__name__
    remote_reranker.on("rerank", answer)

    assert contents(search(alice, top_k=1, rerank=False)["items"]) != [ANSWER]
    assert remote_reranker.requests == []
    assert contents(search(alice, top_k=1)["items"]) == [ANSWER]


def test_it_is_shown_only_what_the_reader_may_see(alice, carol, remote_reranker):
    carol.write("Zircon people live in Berlin")
    remote_reranker.on("rerank", cohere)

    search(alice)

    assert sorted(remote_reranker.bodies("rerank")[0]["documents"]) == sorted([*OTHERS, ANSWER])


@pytest.mark.parametrize(
    "failure", [HANG, error(429, Retry_After="9"), error(500), Answer(b""), Answer({"results": []})]
)
def test_search_answers_without_it(alice, remote_reranker, settings, failure):
    settings.RERANK_TIMEOUT = 0.2
    remote_reranker.on("rerank", failure)

    reply = search(alice, top_k=2)

    assert [warning["code"] for warning in reply["warnings"]] == ["RERANK_SKIPPED"]
    assert contents(reply["items"]) == contents(search(alice, top_k=2, rerank=False)["items"])


def test_a_local_one_keeps_to_its_deadline_too(alice, settings):
    settings.MODELS, settings.RERANK_TIMEOUT = {"RERANK_PROVIDER": "local"}, 0
    alice.write_all(OTHERS)

    assert search(alice)["warnings"][0]["code"] == "RERANK_SKIPPED"
