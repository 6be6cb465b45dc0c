"""The same walk, over what is all one end user's, and the same for every MCP tool."""

import re
from io import BytesIO
from itertools import product
from typing import get_args

import pytest

from fleetlore.mcp.calling import call_tool
from fleetlore.mcp.surfaces import SURFACES
from memory.models import Memory
from tests.access.test_every_route import walk
from tests.conftest import inside
from tests.users.steps import for_user

__all__ = ["walk"]

# The walk's agent, rule and skill are the tenant's, and a reply may repeat the request.
ANNS_WORDS = re.compile(r"zircon-(?:77|note|turn|db)|timeout is")
_ARGUMENTS = ["", "query", "content", "memory_id", "memory_ids", "memory_id content", "focus"]
_ARGUMENTS += ["memory_id status", "collection", "collection doc_id", "anchor_ids"]
_ARGUMENTS += ["outcome outcome_type related_ids"]


@pytest.fixture
def author(alice):
    return for_user(alice, "ann")


def anns():
    with inside():
        rows = Memory.objects.filter(user_key=Memory.objects.earliest("id").user_key)
        return list(rows.order_by("id").values("id", "version", "status", "weight", "withdrawn_by"))


def callers(acme, alice):
    chief = acme.provision("chief", trust=3)
    return {
        "her agent, for nobody": alice,
        "her agent, for another": for_user(alice, "ben"),
        "an admin agent": chief,
        "another's key": acme.provision("alice", user_id="ben"),
        "the tenant, for another": for_user(acme, "ben"),
    }


def test_no_route_shows_or_changes_anything_of_another_user(walk, acme, alice):
    before = anns()
    for name, client in callers(acme, alice).items():
        # Whoever has named no user may name her, as the path of a profile does.
        for route, reply in walk(client):
            assert reply.status_code < 500, (name, route)
            if "<user_id" in route.replace("path:", "") and not name.endswith(("another", "key")):
                continue
            assert not ANNS_WORDS.search(reply.text), (name, route)
            if re.search("<(memory|claim|conflict|ruling|entity|link)_id", route):
                assert not reply.is_success, (name, route)
    assert anns() == before


def test_the_walk_would_see_her_words(walk, author):
    assert len({route for route, reply in walk(author) if ANNS_WORDS.search(reply.text)}) > 10


def test_no_route_lets_a_bound_request_name_another_user(walk, alice):
    for route, reply in walk(for_user(alice, "ben"), [{}], user_id="ann"):
        assert reply.status_code in (403, 422), route


def test_no_tool_shows_or_changes_anything_of_another_user(walk, author):
    before = anns()
    id = str(before[0]["id"])
    given = {"query": "zircon launch code", "memory_id": id, "memory_ids": [id], "content": "New"}
    given |= {"collection": "notes", "doc_id": "zircon", "status": "archived", "focus": "discover"}
    given |= {"outcome": "Done", "outcome_type": "failure", "related_ids": [id], "anchor_ids": [id]}
    choices = [{name: given[name] for name in names.split()} for names in _ARGUMENTS]

    def replies(user_id, /, **more):
        environ = {"REQUEST_METHOD": "POST", "wsgi.input": BytesIO(), "HTTP_HOST": "testserver"}
        environ |= {"HTTP_X_API_KEY": author.key, "HTTP_X_USER_ID": user_id}
        for surface in SURFACES.values():
            for tool in surface.tools:
                fields = tool.arguments.model_fields
                ops = get_args(fields["op"].annotation) if "op" in fields else [None]
                for op, choice in product(ops, (c for c in choices if c.keys() <= fields.keys())):
                    arguments = choice | more | ({"op": op} if op else {})
                    yield call_tool(surface, tool.name, arguments, dict(environ))

    for more in ({}, {"user_id": "ann"}, {"metadata": {"user_id": "ann"}}):
        for result in replies("ben", **more):
            assert not ANNS_WORDS.search(result.model_dump_json())
            assert result.is_error or not more
    assert anns() == before
    assert sum(bool(ANNS_WORDS.search(result.content[0].text)) for result in replies("ann")) > 5
