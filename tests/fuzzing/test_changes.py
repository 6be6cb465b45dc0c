"""Any history of writes, edits, changes and undos, in any order, through the REST API."""

from dataclasses import dataclass, field

from django.utils import timezone
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from core.batching import flush_all
from core.jobs import run_due_jobs
from core.models import Job
from tests.api import at, ok
from tests.conftest import empty_tenants
from tests.fuzzing.depth import DEPTH, SEED, UNSHRUNK
from tests.memory.changes.steps import changes, effects
from tests.skills.steps import installable, propose

WIDTHS = ["scope_agent", "scope_team", "scope_org"]
AGENTS = {"alice": ("ops", 1), "bob": ("ops", 3), "carol": ("sales", 1)}
SEEN = ("content", "title", "status", "visibility", "weight", "pinned", "metadata", "ts_valid_end")
EVERYTHING = "everything"

agents, widths = st.sampled_from(sorted(AGENTS)), st.sampled_from(WIDTHS)
anyone = st.sampled_from(["tenant", "tenant", "author", "author", "bob"])
picks = st.integers(0, 99)


@dataclass
class Act:
    reaches: set
    change: str | None = None
    stands: bool = True
    asked: dict = field(default_factory=dict)
    """The visibility that it asked for, by memory."""
    takes_out: set = field(default_factory=set)


class Histories(RuleBasedStateMachine):
    def __init__(self, tenant):
        super().__init__()
        flush_all()
        Job.objects.all().delete()
        empty_tenants(["acme"])
        self.tenant = tenant
        self.apis = {name: tenant.provision(name, *rights) for name, rights in AGENTS.items()}
        self.acts, self.authors, self.times, self.count = [], {}, [timezone.now()], 0
        self.families, self.sources, self.worlds = {}, {}, {}
        self.view = self.look()

    def look(self):
        """What each agent can read, by thing."""
        view = {}
        for name, api in self.apis.items():
            for memory in api.list(limit=500):
                view.setdefault(memory["id"], {})[name] = {part: memory[part] for part in SEEN}
        for slug, data in installable(self.apis["alice"]).items():
            view[slug] = {"alice": {"content": data["content"]}}
        return view

    def pick(self, number):
        return list(self.authors)[number % len(self.authors)]

    def api(self, who, id):
        return (
            self.tenant
            if who == "tenant"
            else self.apis[self.authors[id] if who == "author" else who]
        )

    def words(self, is_a_fact=False):
        self.count += 1
        return (
            f"The gateway timeout is {self.count} seconds." if is_a_fact else f"Quartz{self.count}"
        )

    def join(self, *things):
        family = set(things).union(*(self.families.get(thing, ()) for thing in things))
        self.families |= dict.fromkeys(family, family)

    def did(self, done):
        self.acts.append(done)
        self.times.append(timezone.now())
        self.view = self.look()

    def change(self, api, method, path, body=None):
        """Previews it, confirms it, and holds it to the preview. Returns its id and effects."""
        foreseen = api.request(method, path, json=body, params={"preview": True})
        assert foreseen.status_code in (202, 403, 404, 409), foreseen.text
        assert self.look() == self.view, "A preview changed something"
        if foreseen.status_code != 202:
            return None, []
        reply = api.request(method, path, json=body, params={"confirm": foreseen.json()["digest"]})
        assert reply.is_success, reply.text
        if (id := reply.headers.get("X-Change-Id")) is None:
            assert self.look() == self.view
            return None, []
        assert of_memories(effects(api, {"id": id})) == of_memories(foreseen.json()["effects"])
        made, now = effects(self.tenant, {"id": id}), self.look()
        named = {each["thing_id"] for each in made} | {
            e["title"].split()[0] for e in made if e["thing"] == "skill"
        }
        assert {t for t in now.keys() | self.view.keys() if now.get(t) != self.view.get(t)} <= named
        for thing, part, _, after in of_memories(made):
            for seen in now.get(thing, {}).values() if part in ("status", "visibility") else ():
                assert seen[part] == after
        return id, made

    def change_one(self, who, number, method, rest="", body=None):
        id = self.pick(number)
        change, made = self.change(self.api(who, id), method, at({"id": id}, rest), body)
        if change:
            self.did(Act({id, *(each["thing_id"] for each in made)}, change))
        return id, change and self.acts[-1]

    @initialize(agent=agents, width=widths)
    def begin(self, agent, width):
        self.write(agent, "scope_org", None, 0, True)
        self.write("alice", width, "derived_from", 0, False)

    @rule(
        agent=agents,
        width=widths,
        tie=st.sampled_from([None, "derived_from", "supersedes_id"]),
        other=picks,
        is_a_fact=st.booleans(),
    )
    def write(self, agent, width, tie, other, is_a_fact):
        tied = [self.pick(other)] if tie else []
        body = {"content": self.words(is_a_fact), "visibility": width}
        body |= {tie: tied if tie == "derived_from" else tied[0]} if tie else {}
        if (reply := self.apis[agent].post("/memories", json=body)).status_code == 201:
            id = reply.json()["id"]
            self.authors[id] = agent
            self.sources |= {id: tied[0]} if tie == "derived_from" else {}
            self.join(id, *tied)
            self.did(Act({id, *tied}, asked={id: reply.json()["visibility"]}))
        assert reply.status_code in (201, 403, 404, 409), reply.text

    @rule(
        who=anyone, number=picks, part=st.sampled_from(["content", "metadata", "weight", "title"])
    )
    def edit(self, who, number, part):
        text = self.words()
        value = {"metadata": {f"k{number % 2}": text}, "weight": number / 100}.get(part, text)
        self.change_one(who, number, "PATCH", body={part: value})

    @rule(who=anyone, number=picks, width=widths)
    def share(self, who, number, width):
        id, done = self.change_one(who, number, "PATCH", body={"visibility": width})
        if done:
            done.asked[id] = width

    @rule(
        who=anyone,
        number=picks,
        status=st.sampled_from(
            ["active", "active", "archived", "confirmed", "cancelled", "deleted"]
        ),
    )
    def set_status(self, who, number, status):
        id, done = self.change_one(who, number, "PATCH", "/status", {"status": status})
        if done and status == "deleted":
            done.takes_out.add(id)
        elif done:
            for earlier in self.acts:
                earlier.takes_out.discard(id)

    @rule(who=anyone, number=picks)
    def delete(self, who, number):
        id, done = self.change_one(who, number, "DELETE")
        if done and who == "tenant":
            done.takes_out.add(id)

    @rule(agent=agents, since=picks)
    def roll_back(self, agent, since):
        body = {"since": self.times[since % len(self.times)].isoformat()}
        change, _ = self.change(self.tenant, "POST", f"/agents/{agent}/rollback", body)
        later = self.acts[since % len(self.times) :]
        written = {id for each in later if not each.change for id in each.asked}
        kept = {id for each in self.acts if each.change for id in each.reaches}
        own = {id for id in written - kept if self.authors[id] == agent}
        for earlier in later:
            earlier.takes_out -= {id for id in earlier.takes_out if earlier.reaches != {EVERYTHING}}
        self.did(Act({EVERYTHING}, change, takes_out=own))

    @rule(number=picks)
    def approve_a_skill(self, number):
        id, slug = self.pick(number), f"skill-{number % 2}"
        if propose(self.apis["alice"], slug, content=self.words(), cites=[id]).is_success:
            self.join(slug, id)
            self.did(Act({slug}))
            change, _ = self.change(self.tenant, "POST", f"/skills-inbox/{slug}/approve", {})
            self.did(Act({slug}, change))

    @rule()
    def let_the_server_rule(self):
        known = {each["id"] for each in changes(self.tenant, limit=200)}
        run_due_jobs()
        for change in reversed(
            [c for c in changes(self.tenant, limit=200) if c["id"] not in known]
        ):
            for ruling in ok(self.tenant.get("/rulings", params={"limit": 200}))["items"]:
                self.join(ruling["memory_id"], ruling["other_id"])
            reached = {each["thing_id"] for each in effects(self.tenant, change)}
            self.join(*(reached & self.authors.keys()))
            self.acts.append(Act(reached, change["id"] if change["kind"] == "ruling" else None))
            self.times.append(timezone.now())
        self.view = self.look()

    def undoable(self):
        return [each for each in self.acts if each.change and each.stands]

    @precondition(undoable)
    @rule(number=st.one_of(st.just(-1), picks))
    def undo(self, number):
        done = (standing := self.undoable())[number % len(standing)]
        if self.change(self.tenant, "POST", f"/changes/{done.change}/undo", {})[0]:
            done.stands, self.view = False, self.look()

    @precondition(undoable)
    @rule()
    def undo_the_last_two_in_their_order(self):
        for number in (-2, -1)[-len(self.undoable()) :]:
            self.undo(number)

    @invariant()
    def what_is_read_depends_only_on_what_stands(self):
        """So an undo leaves it as if the change had never been made."""
        for thing, family in self.families.items():
            standing = [
                n for n, a in enumerate(self.acts) if a.stands and a.reaches & {*family, EVERYTHING}
            ]
            seen = self.view.get(thing)
            assert self.worlds.setdefault((thing, *standing), seen) == seen, (thing, self.acts)

    @invariant()
    def each_standing_reason_keeps_its_memory_out(self):
        assert not {id for a in self.acts if a.stands for id in a.takes_out} & self.view.keys()

    @invariant()
    def nothing_is_wider_than_was_asked_for(self):
        for id in self.authors.keys() & self.view.keys():
            asked = [a.asked[id] for a in self.acts if a.stands and id in a.asked]
            width = WIDTHS.index(next(iter(self.view[id].values()))["visibility"])
            assert width <= max(map(WIDTHS.index, asked))
            if len(asked) == 1 and (source := self.view.get(self.sources.get(id))):
                assert width <= WIDTHS.index(next(iter(source.values()))["visibility"])


def of_memories(listed):
    own = [each for each in listed if each["thing"] == "memory"]
    times = {"ts_valid_end"}
    return [
        (e["thing_id"], e["field"], e["before"], e["after"]) for e in own if e["field"] not in times
    ]


def test_a_change_does_what_its_preview_said_and_undoes_exactly(acme):
    limits = settings(UNSHRUNK, max_examples=4 * DEPTH, stateful_step_count=30)

    run_state_machine_as_test(seed(SEED)(lambda: Histories(acme)), settings=limits)
