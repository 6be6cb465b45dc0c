"""With the embedder down, so that only keywords can find anything."""

import pytest

from memory.indexing.function_words import without_function_words
from tests.api import contents

pytestmark = pytest.mark.usefixtures("embedder_down")

FOUND_BY = {
    "缓存服务每晚重启": ["重启", "缓存", "每晚重启吗", "晚"],
    "キャッシュは毎晩再起動します": ["再起動", "キャッシュ", "ｷｬｯｼｭ"],
    "캐시 서버는 매일 밤 재시작됩니다": ["재시작", "서버"],
    "See src/billing/retry_queue.py.": ["retry_queue.py", "retry_queue", "billing", "queue"],
    "Tracked in OPS-4821": ["4821", "ops-4821"],
    "parseInvoiceTotal rounds down": ["invoice", "parseinvoicetotal", "parseInvoiceTotal()"],
    "Wrap it in <RetryBoundary>": ["RetryBoundary", "boundary"],
    "Backups run at 02:00": ["what time do backups usually run", "BACKUP", "02:00"],
    "Use rsync -z over slow links": ["rsync -z", "-z"],
    "Ask IT for a laptop": ["IT"],
    "Plan b is unchanged": ["a & (b", "b') --", "%s {b} $1"],
    "Zoë's café in Łódź, Hauptstraße": ["zoe", "CAFE", "lodz", "hauptstrasse", "cafe\u0301"],
    "She bought a kiln": ["buy"],
}


def test_what_people_search_for_is_found(alice):
    alice.write_all(list(FOUND_BY))

    for text, queries in FOUND_BY.items():
        for query in queries:
            assert contents(alice.search(query))[:1] == [text], query


def test_a_query_with_no_searchable_word_finds_nothing(alice):
    alice.write("It is what it is")

    assert alice.search("?!") == alice.search("what is it") == []


def test_rare_words_weigh_more(alice):
    alice.write_all([f"Service {n} is a service" for n in range(200)] + ["Zircon is a mineral"])

    assert contents(alice.search("service zircon"))[0] == "Zircon is a mineral"


def test_a_long_query_is_matched_by_its_rarest_words(alice):
    common = " ".join(f"word{n}x" for n in range(60))
    alice.write_all([f"{common} a{n}" for n in range(5)] + ["Zircon"])

    assert "Zircon" in contents(alice.search(f"{common} zircon", top_k=10))


def test_a_query_loses_the_stop_words_of_its_own_language_only():
    kept = [
        "Did the son die in his hat?",
        "die cast",
        "deploy de-de in la/es",
        "wer ist das",
        "りんご",
    ]
    assert list(map(without_function_words, kept)) == kept
    assert without_function_words("Wo ist der Hut?").split() == ["Hut?"]
    assert without_function_words("犬の名前は何ですか").split() == ["犬", "名前", "何"]
