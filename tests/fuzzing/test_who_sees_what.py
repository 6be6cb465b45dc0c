"""Random histories, after each step of which every caller must see just what the model says."""

from django.utils import timezone
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from core.batching import flush_all
from core.models import Job
from tests.api import ok
from tests.conftest import empty_tenants
from tests.fuzzing import model
from tests.fuzzing.depth import DEPTH, SEED, UNSHRUNK
from tests.fuzzing.model import ORG, PRIVATE, TEAM, TENANT, Agent, Note
from tests.lifecycle.erasure.steps import suppress

CAST = [("alice", "ops", 1), ("bob", "ops", 3), ("carol", "sales", 1), ("dave", None, 2)]

agents = st.sampled_from([name for name, *_ in CAST])
fleets = st.sampled_from(["ops", "sales"])
visibilities = st.sampled_from([TEAM, PRIVATE, ORG])
picks = st.integers(0, 59)
# A caller at random would nearly always be refused.
editors = st.sampled_from(["author", "bob", "tenant"]) | agents


class Histories(RuleBasedStateMachine):
    def __init__(self, tenant):
        super().__init__()
        flush_all()
        Job.objects.all().delete()
        empty_tenants(["acme"])
        self.agents = {name: Agent(name, fleet, trust) for name, fleet, trust in CAST}
        self.apis = {name: tenant.provision(name, fleet, trust) for name, fleet, trust in CAST}
        self.tenant, self.notes, self.times = tenant, [], []

    def api(self, caller):
        return self.tenant if caller is TENANT else self.apis[caller.name]

    def tick(self):
        self.times.append(timezone.now().isoformat())
        return len(self.times) - 1

    def pick(self, number):
        notes = [note for note in self.notes if not note.is_gone] or self.notes
        return notes[number % len(notes)]

    @initialize()
    def start(self):
        for name, visibility in zip(self.agents, [TEAM, PRIVATE, TEAM, TEAM], strict=True):
            self.store(self.agents[name], None, visibility)
        self.check(self.notes)

    def store(self, author, fleet, visibility):
        now = self.tick()
        body = {"content": f"Quartz sample {now}", "fleet_id": fleet, "visibility": visibility}
        reply = self.api(author).post("/memories", json=body)
        if stored := ok(reply, 201 if model.may_write(author, fleet) else 403).get("id"):
            state = {"text": (body["content"], False), "visibility": visibility, "deleted": False}
            self.notes.append(Note(stored, author, fleet or author.fleet, now, state))

    @rule(name=agents, fleet=st.none() | fleets, visibility=visibilities)
    def write(self, name, fleet, visibility):
        self.store(self.agents[name], fleet, visibility)
        self.check(self.notes[-1:])

    @rule(who=editors, number=picks, change=st.sampled_from(["text", "deleted"]) | visibilities)
    def edit(self, who, number, change):
        note, now = self.pick(number), self.tick()
        caller = note.author if who == "author" else self.agents.get(who, TENANT)
        api, path, widened = self.api(caller), f"/memories/{note.id}", None
        if change == "deleted":
            name, value, reply = change, True, api.delete(path)
        elif change == "text":
            name, value = change, (f"Quartz sample {now}", caller is not note.author)
            reply = api.patch(path, json={"content": value[0]})
        else:
            name, value, widened = "visibility", change, change
            reply = api.patch(path, json={name: value})

        if not model.may_get(caller, note):
            ok(reply, 403 if model.is_barred(caller) else 404)
        elif not model.may_change(caller, note, widened):
            ok(reply, 403)
        else:
            assert reply.is_success, reply.text
            note.change(caller, now, name, value)
        self.check([note])

    @rule(name=agents, trust=st.sampled_from([1, 2, 3, 0]), fleet=st.none() | fleets)
    def change_trust(self, name, trust, fleet):
        body = {"trust_level": trust} | ({"fleet_id": fleet} if fleet else {})
        ok(self.tenant.patch(f"/agents/{name}/trust", json=body))
        agent = self.agents[name]
        agent.trust, agent.fleet = trust, fleet or agent.fleet
        self.check(self.notes, [agent])

    @rule(name=st.just("bob") | agents, number=picks)
    def roll_back(self, name, number):
        since, now = number % len(self.times), self.tick()
        ok(self.tenant.post(f"/agents/{name}/rollback", json={"since": self.times[since]}))
        before = {note.id: repr(note) for note in self.notes}
        for note in self.notes:
            if not note.is_gone:
                note.roll_back(self.agents[name], since, now)
        self.check([note for note in self.notes if repr(note) != before[note.id]])

    @rule(number=picks, by_phrase=st.booleans())
    def erase(self, number, by_phrase):
        note = self.notes[number % len(self.notes)]
        if not note.is_gone:
            # Its first words, which an edit may have left in an earlier version alone.
            phrase = {"phrase": f"sample {note.written_at}"}
            suppress(self.tenant, **(phrase if by_phrase else {"memory_ids": [note.id]}))
            note.is_gone = True
            self.check([note])

    def check(self, fetched, callers=None):
        for caller in callers or [TENANT, *self.agents.values()]:
            api, is_barred = self.api(caller), model.is_barred(caller)
            expected = {n.id: n.content for n in self.notes if model.may_find(caller, n)}
            listed = api.get("/memories", params={"limit": 200})
            found = api.post("/search", json={"query": "quartz", "top_k": 200})
            for reply in (listed, found):
                items = ok(reply, 403 if is_barred else 200).get("items", [])
                assert {item["id"]: item["content"] for item in items} == expected, caller
            for note in fetched:
                reply = api.get(f"/memories/{note.id}")
                if model.may_get(caller, note):
                    assert ok(reply)["content"] == note.content, caller
                else:
                    ok(reply, 403 if is_barred else 404)


def test_every_caller_sees_what_the_model_says_and_no_more(acme):
    limits = settings(UNSHRUNK, max_examples=4 * DEPTH, stateful_step_count=20)

    run_state_machine_as_test(seed(SEED)(lambda: Histories(acme)), settings=limits)
