import numpy as np
import pytest
from django.core.management import CommandError

from inference.embedding.local import LocalEmbedder
from inference.embedding.survey import survey
from tests.api import contents
from tests.models.conftest import MULTILINGUAL

FACTS = [
    "The invoices are sent on the first working day of each month.",
    "The office dog is afraid of thunderstorms.",
    "Our warehouse closes at noon on Saturdays.",
]


def test_a_german_question_finds_an_english_fact(alice, reembed):
    alice.write_all(FACTS)

    reembed(EMBEDDING_MODEL=MULTILINGUAL)

    questions = [
        "Wann verschicken wir Rechnungen?",
        "Wovor hat das Tier Angst?",
        "Wann schließt das Lager?",
    ]
    assert [contents(alice.search(question))[0] for question in questions] == FACTS


def test_a_model_brings_its_own_pooling_prefixes_and_window():
    multilingual, e5 = (
        LocalEmbedder(model=m).ready() for m in (MULTILINGUAL, "intfloat/e5-small-v2")
    )

    assert (multilingual.pooling, multilingual.max_tokens, multilingual.query_prefix) == (
        "mean",
        128,
        "",
    )
    assert (e5.query_prefix, e5.document_prefix, e5.max_tokens) == ("query: ", "passage: ", 512)
    bare = e5.model_copy(update={"query_prefix": ""})
    assert np.array_equal(e5.embed(["dogs"], "query"), bare.embed(["query: dogs"], "query"))


def test_cosines_of_a_model_that_bunches_them_are_spread_out():
    found = survey(LocalEmbedder(model="intfloat/e5-small-v2").ready())

    assert found.related - found.unrelated < 0.15
    assert found.on_usual_scale(found.related) - found.on_usual_scale(found.unrelated) > 0.35


def test_each_pooling_gives_its_own_vector():
    poolings = ("mean", "cls", "last", "max")
    vectors = np.array([LocalEmbedder(pooling=p).embed(FACTS[:1], "write")[0] for p in poolings])

    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.triu(vectors @ vectors.T, 1).max() < 0.99


def test_a_converted_model_agrees_with_its_published_onnx_file():
    converted = LocalEmbedder(
        model="sentence-transformers/all-MiniLM-L6-v2", onnx_file="model.safetensors"
    )

    ours, theirs = (np.array(e.ready().embed(FACTS, "write")) for e in (converted, LocalEmbedder()))

    assert (ours * theirs).sum(axis=1).min() > 0.98


def test_what_lies_past_the_window_still_counts():
    embedder = LocalEmbedder(max_tokens=32)
    opening = " ".join(FACTS[::2] * 2)

    short, long = embedder.embed([opening, f"{opening} {FACTS[1] * 3}"], "write")

    (question,) = embedder.embed(["Which pet fears lightning?"], "query")
    assert long @ question > short @ question + 0.1


def test_a_folder_serves_as_a_model(alice, reembed):
    folder = LocalEmbedder()._files.folder()
    memory = alice.write(FACTS[1])

    reembed(EMBEDDING_MODEL=str(folder), EMBEDDING_POOLING="cls")

    assert alice.search("which pet fears lightning")[0]["id"] == memory["id"]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"EMBEDDING_MODEL": "/no/such/folder"}, "It needs tokenizer.json"),
        ({"EMBEDDING_POOLING": "average"}, "EMBEDDING_POOLING: Input should be"),
        ({"EMBEDDING_PROVIDER": "ollama"}, "EMBEDDING_PROVIDER must be one of: local, openai"),
    ],
)
def test_a_bad_setting_is_named(reembed, variables, cause):
    with pytest.raises(CommandError, match=cause):
        reembed(**variables)
