import json
import time

import pytest

from tests.api import ok
from tests.conftest import sweep
from tests.console.visitor import signed_in
from tests.models.test_enrichment import LABELS, NOTE
from tests.models.test_llm_providers import own
from tests.provider import Answer, completion, error

PROMPT_TOKENS = 100
BEGUN = json.dumps(LABELS)[:30]


def cut_off(cap, message, **usage):
    usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": cap} | usage
    choice = {"finish_reason": "length", "message": message}
    return Answer({"choices": [choice], "usage": usage | {"total_tokens": PROMPT_TOKENS + cap}})


OUT_OF_TOKENS = {
    "Ollama": lambda cap: cut_off(cap, {"content": "", "reasoning": "Hm."}),
    "llama.cpp": lambda cap: cut_off(cap, {"content": BEGUN, "reasoning_content": "Hm."}),
    "Gemini": lambda cap: cut_off(cap, {"content": BEGUN}, completion_tokens=9),
    "Mistral": lambda cap: cut_off(
        cap, {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]}
    ),
    "inline": lambda cap: cut_off(cap, {"content": "<think>Perhaps {this}"}),
    "OpenAI": lambda cap: error(
        400, "Could not finish the message because max_tokens or model output limit was reached."
    ),
}


def think(llm, tokens, *, style="Ollama", window=10**6, seconds=0):
    def answer(body):
        time.sleep(seconds)
        cap = body.get("max_tokens") or body["max_completion_tokens"]
        if cap > window:
            return error(400, f"'max_tokens' or 'max_completion_tokens' is too large: {cap}.")
        if cap < tokens:
            return OUT_OF_TOKENS[style](cap)
        return completion(LABELS, tokens=PROMPT_TOKENS + tokens)

    llm.on("chat/completions", answer)


def sent(llm, option):
    return [body.get(option) for body in llm.bodies("chat/completions")]


def is_labelled(api, text=NOTE):
    memory = api.write(text)
    sweep()
    return api.read(memory)["summary"] == LABELS["summary"]


def tokens_used(acme):
    return ok(acme.get("/llm"))["tokens_used"]


@pytest.mark.parametrize("style", OUT_OF_TOKENS)
def test_a_model_that_thinks_gets_room_and_keeps_it(acme, alice, llm, style):
    think(llm, 1500, style=style)

    assert is_labelled(alice)
    assert is_labelled(alice, "Lunch is at noon")

    assert sent(llm, "max_tokens") == [400, 4496, 4496]
    assert tokens_used(acme) >= 500 + 2 * 1600


def test_an_answer_without_end_gets_no_room(alice, llm):
    llm.chat(label=cut_off(400, {"content": BEGUN}))

    assert not is_labelled(alice)
    assert set(sent(llm, "max_tokens")) == {400}


@pytest.mark.parametrize(("window", "most"), [(10**6, "16,784"), (4000, "2,448"), (1000, "400")])
def test_thinking_without_end_is_named_as_the_cause(acme, alice, llm, window, most):
    think(llm, 10**6, window=window)

    assert not is_labelled(alice)
    assert f"used up {most} tokens by thinking" in acme.get("/jobs").text


def test_the_room_shrinks_to_what_the_model_takes(alice, llm):
    think(llm, 1500, window=4000)
    assert is_labelled(alice)
    llm.requests.clear()

    assert is_labelled(alice, "Lunch is at noon")
    assert sent(llm, "max_tokens") == [2448]


def test_the_room_stays_within_the_budget(acme, alice, llm):
    think(llm, 3000)
    acme.configure(llm={"tokens_per_month": 2500})

    assert not is_labelled(alice)

    assert 2000 < tokens_used(acme) <= 2500
    (job,) = (job for job in ok(acme.get("/jobs")) if job["error"])
    assert ("budget" in job["error"], job["failed"]) == (True, 0)


def test_asking_again_takes_from_the_same_time_limit(alice, llm, settings):
    settings.LLM_BRIEF_TIMEOUT = 1
    think(llm, 1500, seconds=0.55)
    alice.write(NOTE)

    reply = ok(alice.post("/recall", json={"query": "copy job", "brief": True}))

    assert reply["warnings"][0]["message"] == "small thinks, and did not answer within 1 s."


def test_refused_options_are_dropped_and_remembered(alice, llm, settings, caplog):
    settings.MODELS["LLM_REASONING_EFFORT"] = "low"
    objections = {
        "max_tokens": "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
        "response_format": "Invalid parameter: 'response_format' of type 'json_schema' "
        "is not supported.",
        "reasoning_effort": '"small" does not support thinking',
    }

    def answer(body):
        refusals = (error(400, why) for name, why in objections.items() if name in body)
        return next(refusals, completion(LABELS))

    llm.on("chat/completions", answer)
    assert is_labelled(alice)
    llm.requests.clear()

    assert is_labelled(alice, "Lunch is at noon")
    assert sent(llm, "max_completion_tokens") == [400]
    assert caplog.text.count("small refuses its reasoning_effort") == 1


def test_a_refusal_that_quotes_one_text_changes_nothing_for_others(alice, outsider, llm):
    llm.chat(label=lambda text: error(400, f"Refused: {text}") if "oven" in text else LABELS)

    assert not is_labelled(alice, "The oven's temperature is high")
    assert is_labelled(outsider)
    (body,) = (body for body in llm.bodies("chat/completions") if NOTE in str(body))
    assert body["temperature"] == 0


def test_each_provider_has_its_own_reasoning_effort(acme, alice, llm, settings, loopback_allowed):
    def efforts():
        providers = ok(acme.get("/llm"))["providers"]
        return {role: each["reasoning_effort"] for role, each in providers.items()}

    llm.chat(label=LABELS)
    assert is_labelled(alice)
    settings.MODELS |= {
        "LLM_REASONING_EFFORT": "none",
        "LLM_STRONG_REASONING_EFFORT": "high",
        "LLM_FALLBACK_MODEL": "spare",
    }
    assert efforts() == {"fast": "none", "strong": "high", "fallback": "none"}
    assert is_labelled(alice, "Lunch is at noon")
    ok(own(acme, llm, reasoning_effort="low"))
    assert efforts() == {"fast": "low"}
    assert is_labelled(alice, "Penguins live in Antarctica")

    assert "reasoning_effort" not in llm.bodies("chat/completions")[0]
    assert sent(llm, "reasoning_effort")[1:] == ["none", "low"]


def test_the_consoles_form_sets_and_keeps_the_effort(tenants, provider, loopback_allowed):
    owner, address = signed_in("owner"), "t/acme/policies/models/fast/"
    owner.open(address).press("Save", base_url=provider.url, model="tiny", reasoning_effort="low")

    page = owner.open(address).press("Save", model="other")

    assert "reasoning effort: low" in page
