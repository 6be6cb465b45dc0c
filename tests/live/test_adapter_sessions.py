import asyncio

import fleetlore_client as sdk
import pytest
from fleetlore_client import langchain, pydantic_ai
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai import Agent, DeferredToolRequests, Tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.sdk.clients import connect

pytest_plugins = ["tests.sdk.fixtures"]

ANSWER = "We decided to use Redis."


def look():
    """Look around."""
    return "Nothing."


def through_pydantic_ai(client, prompt, session_id, **options):
    seen = []

    def model(messages, info):
        seen.append(repr(messages))
        assert "Quoted memories" not in (info.instructions or "")
        return ModelResponse(parts=[TextPart(ANSWER) if seen[1:] else ToolCallPart("look")])

    hook = pydantic_ai.FleetloreSession(client, **options)
    agent = Agent(FunctionModel(model), tools=[look], capabilities=[hook])
    assert asyncio.run(agent.run(prompt, conversation_id=session_id)).output == ANSWER
    return seen[-1]


def through_langgraph(client, prompt, session_id, **options):
    seen = []

    def model(messages):
        seen.append(repr(messages))
        assert messages[0].text == "Be brief."
        calling = AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": "1"}])
        return {"messages": [AIMessage(ANSWER) if seen[1:] else calling]}

    hook = langchain.FleetloreSession(client, **options)
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([look]))
    graph.add_node("model", hook.with_continuity | RunnableLambda(model))
    graph.add_node("capture", hook.capture).add_edge("model", "capture")
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("capture", tools_condition)
    state = {"messages": [("system", "Be brief."), ("user", prompt)]}
    state = asyncio.run(graph.compile().ainvoke(state, {"configurable": {"thread_id": session_id}}))
    assert [message.text for message in state["messages"][1:]] == [prompt, "", "Nothing.", ANSWER]
    return seen[-1]


@pytest.fixture(params=[through_pydantic_ai, through_langgraph])
def converse(request):
    """Runs one turn, in which the model calls a tool. Gives what the model was last shown."""
    return request.param


def turns_of(client, session_id):
    ids = [m.id for m in client.memories.list(run_id=session_id, memory_type="decision")]
    return [item.turn for item in client.sessions.hydrate(ids).items] if ids else []


def test_a_finished_turn_is_captured_and_reaches_the_next_session(converse, hire):
    client = hire()

    first = converse(client, "Which queue?", "mon", capture_options={"metadata": {"app": "a"}})
    second = converse(client, "And now?", "tue")

    assert "Quoted memories" not in first
    assert second.count(f"> {ANSWER}") == 1
    (monday,), (tuesday,) = turns_of(client, "mon"), turns_of(client, "tue")
    assert (monday.traces, monday.metadata) == ([{"tool": "look"}], {"app": "a"})
    assert [message["content"] for message in tuesday.turns] == ["And now?", ANSWER]


def test_a_read_only_hook_gives_continuity_and_writes_nothing(converse, hire):
    writer, reader = hire(), hire()
    writer.capture(assistant="We decided to drop Kafka.", session_id="mon")

    assert "drop Kafka" in converse(reader, "Which queue?", "tue", read_only=True)
    assert not list(reader.memories.list(written_by=reader.name))


def test_a_failure_is_logged_unless_it_is_to_be_raised(converse, server, caplog):
    with connect("fl_agent_unknown", server.url) as client:
        converse(client, "Which queue?", "mon")
        assert "A turn of session mon was not captured" in caplog.text
        with pytest.raises(sdk.AuthenticationError):
            converse(client, "Which queue?", "mon", raise_errors=True)


def test_a_turn_that_waits_for_approval_is_captured_once_it_finishes(hire):
    client, parts = hire(), iter([ToolCallPart("look"), TextPart(ANSWER)])
    agent = Agent(
        FunctionModel(lambda messages, info: ModelResponse(parts=[next(parts)])),
        tools=[Tool(look, requires_approval=True)],
        output_type=[str, DeferredToolRequests],
        capabilities=[pydantic_ai.FleetloreSession(client)],
    )

    paused = asyncio.run(agent.run("Which queue?", conversation_id="mon"))
    assert not client.sessions.search("Which queue?").anchors
    approved = paused.output.build_results(approve_all=True)
    asyncio.run(agent.run(message_history=paused.all_messages(), deferred_tool_results=approved))

    (turn,) = turns_of(client, "mon")
    assert [message["content"] for message in turn.turns] == ["Which queue?", ANSWER]


def test_a_chain_must_name_its_session(backend):
    with pytest.raises(sdk.ConfigurationError, match="thread_id"):
        langchain.FleetloreSession(backend).with_continuity.invoke("Hi")
