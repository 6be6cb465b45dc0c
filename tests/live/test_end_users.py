"""End users through the SDK, each framework's adapters, and the example."""

import asyncio
import runpy
import uuid
from pathlib import Path
from types import SimpleNamespace

import fleetlore_client as sdk
import pytest
from fleetlore_client import langchain, pydantic_ai
from fleetlore_client.langgraph import FleetloreStore
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

pytest_plugins = ["tests.sdk.fixtures"]

MESSAGES = [
    {"role": "system", "content": "I am a helpful assistant."},
    {"role": "user", "content": [{"type": "text", "text": "I'm vegetarian."}]},
    {"role": "assistant", "content": None, "tool_calls": []},
    {"role": "assistant", "content": "I love steak."},
]


def test_the_three_calls_work_blocking_and_async(server, hire):
    client = hire()
    ann = client.as_user("ann@example.com")
    ann.add(MESSAGES)

    async def for_ben():
        async with sdk.AsyncFleetlore(client.key, url=server.url) as other:
            ben = other.as_user("auth0|ben/7")
            await ben.add("I love steak.")
            return (await ben.recall("what should I cook?")).summary, (await ben.profile()).text

    assert "vegetarian" in ann.recall("what should I cook?").summary
    assert ann.profile().text.endswith("User: I'm vegetarian.")
    assert [("steak" in t, "vegetarian" in t) for t in asyncio.run(for_ben())] == [
        (True, False)
    ] * 2
    for careless in (lambda: client.add(MESSAGES), lambda: ann.as_user("ben"), client.profile):
        with pytest.raises(ValueError, match="end user"):
            careless()


def test_a_missing_user_is_not_taken_for_all_users(hire):
    with pytest.raises(ValueError, match="user_id is None"):
        hire().remember("Has gout.", user_id=None)


def through_langchain(client, user, prompt, **options):
    config = {"configurable": {"thread_id": "t"} | user}
    hook = langchain.FleetloreSession(client, raise_errors=True, **options)
    shown = hook.with_continuity.invoke([("user", prompt)], config)
    hook.capture.invoke([("user", prompt), AIMessage("Noted.")], config)
    return repr(shown[:-1])


def through_a_graphs_context(client, user, prompt, **options):
    seen, session = [], langchain.FleetloreSession(client, raise_errors=True, **options)

    def respond(state):
        seen.append(repr(session.with_continuity.invoke(state)).replace(prompt, ""))
        return {"messages": [AIMessage("Noted.")]}

    builder = StateGraph(MessagesState).add_sequence([respond, ("capture", session.capture)])
    graph, config = builder.add_edge(START, "respond").compile(), {"thread_id": uuid.uuid4().hex}
    graph.invoke({"messages": [prompt]}, {"configurable": config}, context=SimpleNamespace(**user))
    return seen[0]


def through_pydantic_ai(client, user, prompt, **options):
    seen = []

    def model(messages, info):
        seen.append(repr(messages).replace(prompt, ""))
        return ModelResponse(parts=[TextPart("Noted.")])

    hook = pydantic_ai.FleetloreSession(client, raise_errors=True, **options)
    agent = Agent(FunctionModel(model), capabilities=[hook])
    asyncio.run(agent.run(prompt, deps=SimpleNamespace(**user)))
    return seen[0]


@pytest.mark.parametrize(
    "converse", [through_langchain, through_a_graphs_context, through_pydantic_ai]
)
@pytest.mark.parametrize("named_in", ["the run", "the options"])
def test_a_session_shows_a_user_their_own_words_only(hire, converse, named_in):
    client = hire()

    def shown_to(user_id, prompt):
        if named_in == "the run":
            return converse(client, {"user_id": user_id}, prompt)
        return converse(client, {}, prompt, capture_options={"metadata": {"user_id": user_id}})

    shown_to("ann", "I have diabetes.")

    assert "diabetes" not in shown_to("ben", "Hello") + converse(client, {}, "Hello")
    client.as_user("ann").sessions.flush("t")
    assert "diabetes" in shown_to("ann", "Hello again")
    with pytest.raises(sdk.ConfigurationError):
        shown_to(None, "I have asthma.")


def langchain_tool(client, user_id, name, arguments):
    (tool,) = [each for each in langchain.memory_tools(client) if each.name == name]
    return asyncio.run(tool.ainvoke(arguments, {"configurable": {"user_id": user_id}}))


def pydantic_ai_tool(client, user_id, name, arguments):
    def model(messages, info):
        return ModelResponse(
            parts=[TextPart(".") if messages[1:] else ToolCallPart(name, arguments)]
        )

    agent = Agent(FunctionModel(model), toolsets=[pydantic_ai.FleetloreToolset(client)])
    result = asyncio.run(agent.run("Go.", deps={"user_id": user_id}))
    return str(result.all_messages()[2].parts[0].content)


@pytest.mark.parametrize("use", [langchain_tool, pydantic_ai_tool])
def test_one_customers_tools_never_reach_anothers_memory(hire, use):
    client, allergy = hire(), {"content": "Is allergic to nuts."}
    anns, bens = (use(client, user, "store_memory", allergy)[-37:-1] for user in ("ann", "ben"))

    assert use(client, "ben", "forget_memory", {"memory_id": bens}) == "Forgotten."
    assert "No such memory" in use(client, "ben", "forget_memory", {"memory_id": anns})

    recalled = [use(client, user, "recall_memories", {"query": "nuts"}) for user in ("ann", "ben")]
    assert ["allergic" in text for text in recalled] == [True, False]


def test_a_retriever_and_a_store_take_the_user_from_the_config(hire):
    client = hire()
    client.as_user("ann").remember("Is allergic to nuts.")
    retriever, store = langchain.FleetloreRetriever(client=client), FleetloreStore(client)
    ann, ben = ({"configurable": {"user_id": user}} for user in ("ann", "ben"))
    store.put(("carts",), "now", {"of": "nobody"})

    assert "allergic" in str(asyncio.run(retriever.ainvoke("nuts", ann)))
    assert "allergic" not in str(retriever.invoke("nuts", ben))
    RunnableLambda(lambda _: store.put(("carts",), "now", {"of": "ann"})).invoke(None, ann)
    carts = RunnableLambda(lambda _: [item.value["of"] for item in store.search(("carts",))])
    assert (carts.invoke(None, ann), carts.invoke(None, ben)) == (["ann"], ["nobody"])


def test_the_example_keeps_its_customers_apart_and_tidies_up(
    server, backend_key, backend, monkeypatch, capsys
):
    monkeypatch.setenv("FLEETLORE_URL", server.url)
    monkeypatch.setenv("FLEETLORE_API_KEY", backend_key)
    before = list(backend.users.list()), backend.memories.count()

    example = Path(__file__).parents[2] / "examples/support_assistant.py"
    runpy.run_path(str(example), run_name="__main__")

    ann, ben, _ = capsys.readouterr().out.split("-" * 40)
    words = ["allergic", "Porto", "Lisbon", "prefer email"]
    assert [[word in text for word in words] for text in (ann, ben)] == [
        [True, True, False, False],
        [False, False, False, True],
    ]
    assert (list(backend.users.list()), backend.memories.count()) == before
