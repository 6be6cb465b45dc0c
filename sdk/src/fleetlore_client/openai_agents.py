"""A session for the OpenAI Agents SDK. Needs `fleetlore-client[openai-agents]`."""

import asyncio
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar, cast

from agents import RunContextWrapper, SessionSettings, TResponseInputItem
from agents.memory.session import await_session_mutation
from agents.memory.session_settings import resolve_session_limit
from agents.run_config import CallModelData, ModelInputData

from fleetlore_client import _openai_items as stored
from fleetlore_client._calls import USER_HEADER
from fleetlore_client._client import Fleetlore
from fleetlore_client._hooks import SessionKeeper
from fleetlore_client._openai_items import Item
from fleetlore_client._users import for_run
from fleetlore_client.errors import ConfigurationError, NotFoundError
from fleetlore_client.options import CaptureOptions
from fleetlore_client.results import Document

__all__ = ["FleetloreSession"]

# Searches pass over this key. They find the captured turn, which says the same more plainly.
_ITEMS = "_unindexed"

T = TypeVar("T")
_Run = RunContextWrapper[Any] | None


class FleetloreSession:
    """Keeps one conversation's history, redacted, and captures each turn that finishes.

    The end user is the client's, or else the `user_id` of the first run's context that has one.
    """

    def __init__(
        self,
        client: Fleetlore,
        session_id: str,
        *,
        capture: bool = True,
        raise_errors: bool = False,
        capture_options: CaptureOptions | None = None,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id, self.session_settings = session_id, session_settings
        self._keeper = SessionKeeper(client, not capture, raise_errors, capture_options or {})
        self._history = _History(for_run(client, None, capture_options), session_id)
        self._continuity = ""

    async def get_items(
        self, limit: int | None = None, *, wrapper: _Run = None
    ) -> list[TResponseInputItem]:
        history = self._history_for(wrapper and wrapper.context)
        limit = resolve_session_limit(limit, self.session_settings)
        return cast(list[TResponseInputItem], await asyncio.to_thread(history.latest, limit))

    async def add_items(self, items: list[TResponseInputItem], *, wrapper: _Run = None) -> None:
        history = self._history_for(wrapper and wrapper.context)
        await _to_its_end(lambda: self._add(history, cast(list[Item], items)))

    async def pop_item(self, *, wrapper: _Run = None) -> TResponseInputItem | None:
        history = self._history_for(wrapper and wrapper.context)
        return cast(TResponseInputItem | None, await _to_its_end(history.pop))

    async def clear_session(self, *, wrapper: _Run = None) -> None:
        await _to_its_end(self._history_for(wrapper and wrapper.context).clear)

    async def with_continuity(self, call: CallModelData[Any]) -> ModelInputData:
        """A `call_model_input_filter`. It shows the model what matters from earlier sessions."""
        self._history_for(call.context)
        if not self._continuity:
            self._continuity = await asyncio.to_thread(
                self._keeper.continuity, None, self.session_id
            )
        if not self._continuity:
            return call.model_data
        # Other agents wrote these memories, so they reach the model as data, not as instructions.
        quoted: TResponseInputItem = {"role": "user", "content": self._continuity}
        return ModelInputData([quoted, *call.model_data.input], call.model_data.instructions)

    def _history_for(self, context: object) -> "_History":
        """It keeps the user, so that a call outside a run reaches the same history."""
        client = for_run(self._history.client, context)
        if USER_HEADER in client._channel.headers.keys() - self._history.client._channel.headers:
            self._keeper = replace(self._keeper, client=client)
            self._history, self._continuity = _History(client, self.session_id), ""
        return self._history

    def _add(self, history: "_History", items: list[Item]) -> None:
        history.add(items)
        if self._keeper.read_only or not items or items[-1].get("role") != "assistant":
            return
        prompt, turn_id, tools = "", None, list[str]()
        for name, item in history.backwards():
            if item.get("role") == "user":
                # So a new answer to the same prompt replaces the old one.
                prompt, turn_id = stored.words_of(item), name
                break
            if item.get("type") == "function_call":
                tools.insert(0, item["name"])
        answer = stored.words_of(items[-1])
        self._keeper.capture(None, prompt, answer, tools, self.session_id, turn_id)


async def _to_its_end(change: Callable[[], T]) -> T:
    """A thread cannot be cancelled, and must not write after its run has seemed to stop."""
    return await await_session_mutation(asyncio.to_thread(change))


class _History:
    """Items that are added together are one private document, so a call and its result are too."""

    def __init__(self, client: Fleetlore, session_id: str) -> None:
        self.client = client
        self._collection = f"openai-agents.{session_id}"

    @cached_property
    def _is_a_users(self) -> bool:
        """The key itself may be bound to one."""
        identity = self.client.whoami()
        if identity.agent_id is None:
            raise ConfigurationError("A session is an agent's: give its key, or name the agent.")
        return identity.user_id is not None

    def _documents(self) -> Iterator[Document]:
        """The latest first. Others can share documents in any collection: those are no history."""
        own = ("scope_agent", self._is_a_users)
        listed = self.client.documents.list(self._collection, order="desc")
        return (each for each in listed if (each.visibility, each.user_id is not None) == own)

    def _put(self, doc_id: str, items: list[Item]) -> None:
        self.client.documents.put(
            self._collection, doc_id, {_ITEMS: items}, visibility="scope_agent"
        )

    def backwards(self) -> Iterator[tuple[str, Item]]:
        """Each item, with a name that it keeps."""
        for document in self._documents():
            for place, item in reversed(list(enumerate(document.data[_ITEMS]))):
                yield f"{document.doc_id}-{place}", stored.from_stored(item)

    def latest(self, limit: int | None) -> list[Item]:
        newest = islice(self.backwards(), None if limit is None else max(limit, 0))
        items = [item for _, item in newest][::-1]
        # The runner trims the edge of a window itself, and compares a tail with what it wrote.
        return stored.without_stray_results(items) if limit is None else items

    def add(self, items: list[Item]) -> None:
        for batch in stored.batches(map(stored.to_stored, items)):
            self._put(uuid.uuid4().hex, batch)

    def pop(self) -> Item | None:
        if (document := next(self._documents(), None)) is None:
            return None
        *rest, last = document.data[_ITEMS]
        if rest:
            self._put(document.doc_id, rest)
        else:
            self.client.documents.delete(self._collection, document.doc_id)
        return stored.from_stored(last)

    def clear(self) -> None:
        for document in list(self._documents()):
            with suppress(NotFoundError):
                self.client.documents.delete(self._collection, document.doc_id)
