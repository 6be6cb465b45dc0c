import pytest

from core import jobs
from inference.embedding.local import LocalEmbedder
from memory.jobs import illegible_vectors
from memory.models import Embedding, Link
from tests.api import at, contents, ok
from tests.conftest import inside, sweep

REFUND, THANKS = "客户对退款流程很不满意", "谢谢"


@pytest.mark.parametrize(
    ("is_read", "texts"),
    [
        (True, ["Größe ändern", "Well done 🎉🎉🎉", "404", "Anna wrote 谢谢 on the ticket"]),
        (False, [REFUND, "Dana: 我姐姐住在柏林", "Кошка спит", "แมวนอน", "😭 !!", "ab12" * 40]),
    ],
)
def test_what_the_default_model_reads(is_read, texts):
    assert [text for text in texts if LocalEmbedder().reads(text) != is_read] == []


def test_it_counts_by_its_words_alone(alice):
    written = [alice.write(text) for text in (REFUND, THANKS, "Refunds take a week", "再见")]
    sweep()

    reply = ok(alice.post("/search", json={"query": "退款", "semantic_mode": "required"}))

    assert [(hit["content"], hit["similarity"]) for hit in reply["items"]] == [(REFUND, None)]
    assert not reply["degraded"]
    assert contents(alice.search("how long until I get my money back")) == ["Refunds take a week"]
    assert not any(ok(alice.get(at(each)))["embedding_pending"] for each in written)
    with inside("acme"):
        assert not Link.objects.exists()


def test_vectors_that_were_stored_for_it_are_cleared(alice, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr(LocalEmbedder, "reads", lambda self, text: True)
        alice.write_all([REFUND, "Refunds take a week", THANKS])
    monkeypatch.setattr(illegible_vectors, "_STEP", 2)

    with inside("acme"):
        assert not Embedding.objects.filter(vector=None).exists()
        jobs.enqueue(illegible_vectors.JOB)
    sweep()

    with inside("acme"):
        cleared = Embedding.objects.filter(vector=None).values_list("memory__content", flat=True)
        assert set(cleared) == {REFUND, THANKS}
