"""Which end user a framework's run is for."""

from collections.abc import Mapping
from typing import Any

from fleetlore_client._client import Fleetlore
from fleetlore_client.errors import ConfigurationError

_ABSENT = object()


def for_run(client: Fleetlore, holder: object, *options: Mapping[str, Any] | None) -> Fleetlore:
    """Held to the `user_id` of the run's config or deps, and to any that an option names."""
    given = [each for each in options if each]
    inner = [each.get(name) for each in given for name in ("metadata", "metadata_filter")]
    for each in (holder, *_contexts(holder), *given, *inner):
        user_id = _user_id_of(each)
        if user_id is None or user_id == "":
            raise ConfigurationError("user_id is empty, and its words would reach all users.")
        if user_id is not _ABSENT:
            client = client.as_user(str(user_id))
    return client


def _contexts(holder: object) -> list[object]:
    """LangGraph keeps a run's `context` on the runtime, which it puts among the config's values."""
    values = holder.values() if isinstance(holder, Mapping) else ()
    return [
        getattr(each, "context", None)
        for each in values
        if type(each).__module__ == "langgraph.runtime"
    ]


def _user_id_of(holder: object) -> object:
    if isinstance(holder, Mapping):
        return holder.get("user_id", _ABSENT)
    return getattr(holder, "user_id", _ABSENT)
