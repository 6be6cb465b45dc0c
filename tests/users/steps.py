import itertools

from tests.api import Api, ok

_turns = itertools.count()


def for_user(api, user_id):
    bound = Api(api.key, api.url)
    bound.headers["X-User-ID"] = user_id
    return bound


def chat(api, user, assistant=None, **fields):
    said = {"user": user, "assistant": assistant}
    messages = [{"role": role, "content": words} for role, words in said.items() if words]
    body = {"session_id": "s", "turn_id": str(next(_turns)), "turns": messages} | fields
    return ok(api.post("/memory/turn-finalized", json=body))


def profile(api, user_id, **params):
    return ok(api.get(f"/users/{user_id}/profile", params=params))


def known(api, user_id):
    """The profile's facts and preferences, without their speaker."""
    found = profile(api, user_id)
    return [
        each["content"].removeprefix("User: ") for each in found["facts"] + found["preferences"]
    ]
