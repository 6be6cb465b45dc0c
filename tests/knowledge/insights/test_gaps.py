from dataclasses import replace
from unittest.mock import Mock

import pytest

from core.actor import Actor, Credential
from core.batching import flush_all
from core.errors import Forbidden
from knowledge.insights import gaps as module
from knowledge.insights.gaps import gaps_of
from tests.api import at, ok
from tests.conftest import inside
from tests.knowledge.causes.steps import STORY

ADMIN = Actor(Credential.TENANT, tenant_id="acme")
VPN, REWORDED = "How do I renew the VPN certificate?", "renewing a vpn certificate"
PARKING = "Where can visitors park?"


def ask(api, query, **fields):
    assert ok(api.post("/search", json={"query": query} | fields))["items"] == []


def gaps(actor=ADMIN, **narrowed):
    flush_all()
    with inside():
        return gaps_of(actor, **narrowed)


def test_questions_are_grouped_by_their_words_and_never_across_fleets_or_users(alice, bob, carol):
    for api, query in [(alice, VPN), (alice, VPN), (bob, REWORDED), (bob, PARKING), (carol, VPN)]:
        ask(api, query)
    for user in ("dana", "erik"):
        ask(alice, VPN, user_id=user)

    first, *rest = gaps()
    assert (first.question, first.other_wordings, first.times) == (VPN, [REWORDED], 3)
    assert (first.fleet_id, first.agent_ids, first.user_key) == ("ops", ["alice", "bob"], None)
    assert [gap.times for gap in rest] == [1] * 4
    assert [gap.agent_ids for gap in gaps(fleet_id="sales")] == [["carol"]]
    assert {gap.question for gap in gaps(agent_id="bob")} == {REWORDED, PARKING}
    assert [gap.user_key for gap in gaps(replace(ADMIN, administers_users=False))] == [None] * 3
    with pytest.raises(Forbidden):
        gaps(replace(ADMIN, administers=False))


def test_a_gap_is_open_while_its_askers_can_find_no_answer(alice, bob, carol, monkeypatch):
    for api, query in [(alice, VPN), (alice, VPN), (bob, REWORDED), (carol, VPN)]:
        ask(api, query)
    alice.write_all([*STORY, "The gateway timeout is 30 s."])
    assert [gap.times for gap in gaps()] == [3, 1]
    text = "To renew the VPN certificate, run vpnctl renew."

    alice.write(text, visibility="scope_agent")
    assert sorted(gap.agent_ids for gap in gaps()) == [["bob"], ["carol"]]
    shared = bob.write(text)
    assert [gap.agent_ids for gap in gaps()] == [["carol"]]
    searched = Mock(wraps=module.answer_to)
    monkeypatch.setattr(module, "answer_to", searched)
    assert (len(gaps()), searched.call_count) == (1, 1)
    ok(bob.patch(at(shared, "/status"), json={"status": "archived"}))
    assert len(gaps()) == 2
