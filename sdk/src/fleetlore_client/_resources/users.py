from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, paged
from fleetlore_client._requests import Lines, Pages, Request, by_offset

_ROLES: dict[str, Literal["user", "assistant"]] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
}


class Users(Resource[C]):
    @paged
    def list(self, *, search: str | None = None, page_size: int = 100) -> Pages[results.User]:
        """The end users, newest first. `search` is a whole id, or a part of an unmasked one."""
        query = {"search": search, "limit": page_size}
        return Pages(Request("GET", "/users", query=query, pick="items"), by_offset)

    @paged
    def export_records(self, user_id: str) -> Pages[dict[str, Any]]:
        """All that is held about one user, a record at a time."""
        # None would leave the parameter out, and export the whole tenant.
        return Lines(Request("GET", "/export", query={"user_id": user_id or ""}))


def spoken(messages: Iterable[Mapping[str, Any]]) -> Iterator[options.Message]:
    """Of a chat in the shape that LLMs' APIs have: the text of what the two sides said."""
    for message in messages:
        if not isinstance(message, Mapping) or "role" not in message:
            raise TypeError("Give a text, or a list of messages that each have a role and content.")
        role = _ROLES.get(str(message["role"]).lower())
        text = message.get("content") or ""
        if not isinstance(text, str):
            text = "\n".join(part["text"] for part in text if "text" in part)
        if role and text.strip():
            speaker = message.get("speaker") or message.get("name")
            yield {"role": role, "content": text, "speaker": speaker}
