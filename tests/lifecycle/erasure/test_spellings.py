"""A phrase is found however it was written, and again in whatever a restore brings back."""

import base64
import html
import unicodedata
from urllib.parse import quote, quote_plus

import pytest
from django.conf import settings
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from memory.erased.phrases import Phrase
from tests.api import contents, ids, ok, refused
from tests.conftest import inside
from tests.knowledge.causes.steps import tell
from tests.knowledge.facts.steps import settle
from tests.lifecycle.erasure.steps import erase, preview, tables_holding
from tests.lifecycle.recovery.steps import faults, fleetlore
from tests.skills.steps import proposed

# The spelling is what stands between the bars.
SPELT = {
    "Ann Lee": [
        *("客户|Ann Lee|的订单已发货", "|Ann Lee|さんは退会しました", "|Ann Lee|님이 탈퇴했습니다"),
        *("ลูกค้า|Ann Lee|ยกเลิก", "ל|Ann Lee| נשלח", "заказ|Ann Lee|отменён"),
        *("user |ann_lee|", "|ann.lee| at work", "|ann-lee|-medical.pdf", "/u/|annlee|/"),
        *("scan|AnnLee|Final.pdf", "|ann_lee|2024.pdf", "q=|Ann+Lee|&x", "q=%22|Ann%20Lee|%22"),
        *("|Ann%2520Lee|", "|Ann&nbsp;Lee|", "|Ann&#32;Lee|", "<td>|Ann</td><td>Lee|</td>"),
        *("|Lee, Ann|", "|LEE_ANN|.tif", "|Ａｎｎ　Ｌｅｅ|", "|A\u200bnn L\u00adee|"),
        *("see\u200b|Ann\u200bLee|", "> Dear |Ann\r\n> > Lee|,", r"one\n|Ann\u0020Lee|"),
        *("|An=\nn=20Lee|", "**|Ann** **Lee|**", "50%|Ann Lee|'s", "\x1b[32m|Ann Lee|\x1b[0m"),
    ],
    "Siobhan O'Brien": ["|siobhan.obrien| left", "|Siobhan OBrien|", "|OBrien, Siobhan|"],
    "Anne-Marie Roy": ["|annemarie.roy|"],
    "12345678": ["订单|12345678|已取消", "No. |1234 5678|.", "|１２３４５６７８|", "|١٢٣٤٥٦٧٨|"],
    "José": ["|Jose|", "|JOSE\u0301|", "|Jos%C3%A9|", "|Jos%E9|", "|Jos&eacute;|", "|JosÃ©|"],
    "Jose": ["|José| paid"],
    "Jörg Müller": ["|joerg.mueller|", "|Jorg Muller|"],
    "Mueller": ["Herr |Müller|"],
    "Lee, Ann": ["|Ann Lee|"],
    "J. Smith": ["|J Smith|", "|Smith, J|."],
    "山田 太郎": ["お客様|山田太郎|様"],
    "김민수": ["|김민수|님", unicodedata.normalize("NFD", "|김민수|.pdf")],
    "ガス": ["|ｶﾞｽ|"],
}
NOT_SPELT = {
    "Ann Lee": [
        *("Joann Lee", "JoAnn Lee", "Ann Leeds", "ann_leeds", "joann.lee", "Lee Ann Womack"),
        *("I met Ann. Lee came later.", "Ann met Lee", "Renéann Lee", "Lee\n> Ann"),
    ],
    "12345678": ["123456789", "ab12345678cd", "1234.5678"],
    "1042": ["10 42", "at 10:42"],
    "cust-1": ["cust-10", "1, cust"],
    "北京": ["往北，京都在西"],
    "ガス": ["カス"],
}


def as_restored(phrase):
    return Phrase.model_validate_json(phrase.model_dump_json())


def test_each_spelling_is_found_as_it_is_written_and_no_other_word(tenants):
    with inside():
        for text, samples in SPELT.items():
            for phrase in (Phrase.of(text), as_restored(Phrase.of(text))):
                for sample in samples:
                    found = phrase.spellings_in(sample.replace("|", ""))
                    assert sample.split("|")[1] in found, sample
                for sample in NOT_SPELT.get(text, ()):
                    assert not phrase.spellings_in(sample), sample
        for text in NOT_SPELT.keys() - SPELT.keys():
            assert not any(map(Phrase.of(text).spellings_in, NOT_SPELT[text])), text


@examples(
    max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(st.text("abcdeéñøßжλ", min_size=2, max_size=7), min_size=1, max_size=3),
    st.sampled_from(" _-./+"),
    st.sampled_from([str, str.upper, str.title, quote, quote_plus, html.escape, ascii]),
    st.text(max_size=12),
    st.text(max_size=12),
)
def test_a_name_is_found_whatever_surrounds_it(tenants, words, gap, spell, before, after):
    with inside():
        text = f"{before} {spell(gap.join(words))} {after}"
        found = as_restored(Phrase.of(" ".join(words))).spellings_in(text)

    assert found
    assert all(spelling in text for spelling in found)


def test_every_spelling_leaves_every_table(acme, alice):
    for phrase in ("Ann Lee", "12345678", "José"):
        alice.write_all([sample.replace("|", "") for sample in SPELT[phrase]])
    kept = alice.write_all(["Joann Leeds is someone else."])
    alice.write("By its run.", run_id="ann-lee")
    alice.write("By a number.", metadata={"account": 12345678})
    ok(alice.post("/documents", json={"collection": "c", "doc_id": "ann_lee", "data": {"a": 1}}))
    for slug, encoding in (("ansi", "cp1252"), ("wide", "utf-16")):
        data = base64.b64encode("Call José.".encode(encoding)).decode()
        file = {"path": "notes.txt", "content": data, "encoding": "base64"}
        proposed(alice, slug, support_files=[file])
    settle()

    seen = preview(acme, phrase="José")
    assert seen["spellings"]["José"] == 2
    assert {(row["kind"], *row["spellings"]) for row in seen["others"]} == {
        ("skill_versions", "José")
    }
    for phrase in ("Ann Lee", "12345678", "José"):
        erase(acme, phrase=phrase)

    assert ids(alice.list()) == kept
    assert [entity["canonical_name"] for entity in ok(acme.get("/entities"))] == ["Joann Leeds"]
    assert not tables_holding("notes.txt")


def test_a_spelling_or_a_row_can_be_left_out(acme, alice):
    rule = {"doc_id": "r", "title": "T", "scope": "tenant", "weight": "low"}
    ok(acme.post("/keystones", json=rule | {"content": "Be kind to José."}))
    *_, spared = alice.write_all(["José left.", "José is Jose.", "San Jose is warm.", "José Two"])
    bead = tell(alice, "We decided to ask José.")["bead_id"]
    (keystone,) = preview(acme, phrase="José")["others"]
    body = {"selector": {"phrase": "José"}, "digest": preview(acme, phrase="José")["digest"]}
    for slip in ({"spellings": ["jose"]}, {"ids": ["00000000-0000-7000-8000-000000000000"]}):
        refused(acme.post("/erasures", json=body | {"leave_out": slip}), 422)

    leave_out = {"spellings": ["Jose"], "ids": [spared, bead, keystone["id"]]}
    assert erase(acme, phrase="José", leave_out=leave_out)["counts"]["memories"] == 2

    assert len(alice.list()) == 3
    assert {"memory_source", "governance_keystone"} <= tables_holding("José")


@pytest.mark.parametrize(
    "selector",
    [{"phrase": "Ann Lee"}, {"run_id": "ann-lee"}, {"source_uri": "crm:ann", "agent_id": "alice"}],
    ids=str,
)
def test_a_restore_brings_back_no_match_that_the_erasure_never_saw(acme, alice, tmp_path, selector):
    empty, full = tmp_path / "empty.zip", tmp_path / "full.zip"
    spared = alice.write("ANN LEE stays, as was asked.", run_id="ann-lee", source_uri="crm:ann")
    fleetlore("backup", empty, "--tenant=acme")
    unseen = alice.write("客户ann_lee has asthma.", run_id="ann-lee", source_uri="crm:ann")
    alice.write("So send no roses.", derived_from=[unseen["id"]])
    other = alice.write("Ann Leeds has renewed.")
    fleetlore("backup", full, "--tenant=acme")
    fleetlore("restore", empty, "--replace")
    erase(acme, phrase="someone else")
    erase(acme, leave_out={"ids": [spared["id"]]}, **selector)

    fleetlore("restore", full, "--replace")

    assert contents(alice.list()) == contents([other, spared])
    assert (tables_holding("asthma"), faults()) == (set(), "")
    registry = "".join(file.read_text() for file in settings.ERASURES_DIR.iterdir())
    assert not any(word in registry.lower() for word in ("ann", "lee", "alice"))


def test_what_a_preview_left_out_is_not_erased_by_its_digest(acme, alice):
    spared = alice.write("Rita **Vale** signed the lease")
    alice.write("Rita Vale left")
    body = {"selector": {"phrase": "Rita Vale"}}
    leaving = body | {"leave_out": {"spellings": ["Rita **Vale"]}}
    digest = {"digest": ok(acme.post("/erasures/preview", json=leaving))["digest"]}

    refused(acme.post("/erasures", json=body | digest), 409, "SELECTION_CHANGED")
    ok(acme.post("/erasures", json=leaving | digest), 202)

    assert ids(alice.list()) == [spared["id"]]
