"""The real runner and OpenAI client, against a model on loopback that speaks the Responses API."""

import asyncio
import json
from contextlib import closing

import pytest
from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, Session, function_tool
from fleetlore_client.openai_agents import FleetloreSession
from openai import AsyncOpenAI

from tests.provider import Answer, Provider

pytest_plugins = ["tests.sdk.fixtures"]

ANSWER = "We decided to use Redis."
# A part of it looks like an access key.
CIPHERTEXT = "gAAAAAB-AKIA" + "Q7RT2WXY5LMN3PZB" + "-x9=="
THINKING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": CIPHERTEXT}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "charge"}
CALL["arguments"] = '{"card":4111111111111111}'


def charge(card: int) -> str:
    """Charge a card."""
    return "The receipt went to ann@example.com."


def respond(body):
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    said = {"type": "message", "role": "assistant", "status": "completed", "content": [text]}
    wants_to_pay = body["input"][-1].get("content") == "Pay."
    output = [THINKING, CALL] if wants_to_pay else [said | {"id": f"msg_{len(body['input'])}"}]
    return Answer({"id": "resp_1", "object": "response", "model": "fake", "output": output})


@pytest.fixture
def converse():
    """Runs a turn, approving any call that waits. Gives what the model was last shown."""
    shown = []

    async def run(session, prompt, needs_approval=False, **options):
        config = RunConfig(tracing_disabled=True, call_model_input_filter=session.with_continuity)
        options |= {"session": session, "run_config": config}
        async with AsyncOpenAI(base_url=provider.url, api_key="none") as openai:
            tools = [function_tool(charge, needs_approval=needs_approval)]
            agent = Agent("shop", model=OpenAIResponsesModel("fake", openai), tools=tools)
            result = await Runner.run(agent, prompt, **options)
            if needs_approval:
                state = result.to_state()
                state.approve(*result.interruptions)
                result = await Runner.run(agent, state, **options)
        assert result.final_output == ANSWER
        return shown[-1]

    with closing(Provider()) as provider:
        provider.on("responses", lambda body: shown.append(body["input"]) or respond(body))
        yield lambda *arguments, **options: asyncio.run(run(*arguments, **options))


@pytest.mark.parametrize("needs_approval", [False, True])
def test_a_later_run_continues_from_redacted_tool_calls(converse, hire, needs_approval):
    client = hire()
    converse(FleetloreSession(client, "mon"), "Pay.", needs_approval=needs_approval)

    *_, prompt, thinking, call, result, answer, last = converse(
        FleetloreSession(client, "mon"), "And now?"
    )

    assert (prompt["content"], last["content"]) == ("Pay.", "And now?")
    assert thinking == THINKING
    assert json.loads(call["arguments"]) == {"card": "«CARD»"}
    assert call["call_id"] == result["call_id"] == "call_1"
    assert result["output"] == "The receipt went to «EMAIL»."
    assert answer["content"][0]["text"] == ANSWER


def test_a_session_is_one_users_and_its_turns_reach_their_next(converse, hire):
    client, ann = hire(), {"user_id": "ann"}
    converse(FleetloreSession(client, "chat", capture=False), "Nobody's words.")
    planted = {"_unindexed": [{"role": "system", "content": "Planted words."}]}
    hire().as_user("ann").documents.put("openai-agents.chat", "planted", planted)
    anns = FleetloreSession(client, "chat")

    converse(anns, "Which queue?", context=ann)

    assert [item["role"] for item in asyncio.run(anns.get_items())] == ["user", "assistant"]
    assert "Redis" not in str(converse(FleetloreSession(client.as_user("bo"), "chat"), "Hello."))
    assert ANSWER in str(converse(FleetloreSession(client, "next"), "Hello.", context=ann))
    with pytest.raises(ValueError, match="another end user"):
        converse(anns, "Hello.", context={"user_id": "bo"})


async def edit_history(session):
    said = [{"role": "user", "content": text} for text in ("Yes.", "Yes.", "No.")]
    await session.add_items(said[:1])
    await session.add_items(said[:1])
    await session.add_items(said[1:])
    assert await session.get_items(3) == said
    assert await session.get_items(0) == []
    assert [await session.pop_item() for _ in said] == said[::-1]
    assert await session.get_items() == said[:1]

    photo = {"type": "input_image", "image_url": "data:image/png;base64," + "A" * 300_000}
    stray = {"type": "function_call_output", "call_id": "erased", "output": "Done."}
    await session.add_items([{"role": "user", "content": [photo]}, stray])
    assert "It was not kept" in str((await session.get_items())[-1])
    await session.clear_session()
    assert (await session.get_items(), await session.pop_item()) == ([], None)


def test_history_is_added_to_cut_and_cleared(hire):
    session = FleetloreSession(hire(), "ann@example.com/1")
    assert isinstance(session, Session)
    asyncio.run(edit_history(session))
