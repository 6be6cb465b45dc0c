"""A retriever, tools and a session hook for LangChain. Needs `fleetlore-client[langchain]`."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig, RunnableLambda, ensure_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import ConfigDict, Field

from fleetlore_client._client import Fleetlore
from fleetlore_client._hooks import SessionKeeper
from fleetlore_client._tools import memory_functions, recall_quotes
from fleetlore_client._users import for_run
from fleetlore_client.errors import ConfigurationError
from fleetlore_client.options import CaptureOptions, RecallOptions, RememberOptions

__all__ = ["FleetloreRetriever", "FleetloreSession", "memory_tools"]

# Every line of a memory's own text starts with "> ", so only a heading can match.
_BEFORE_HEADING = re.compile(r"^(?=\[\d+\] )", re.MULTILINE)
_METADATA = ("agent_id", "agent_trust", "fleet_id", "memory_type", "source_uri", "score")
_CONTINUITY_ID = "fleetlore-continuity"


class FleetloreRetriever(BaseRetriever):
    """Gives a document for each memory recalled, best first, with its text quoted as data."""

    model_config = ConfigDict(extra="forbid")

    client: Fleetlore
    if TYPE_CHECKING:
        recall_options: RecallOptions = Field(default_factory=RecallOptions)
    else:
        # Before Python 3.12, pydantic refuses a TypedDict from the standard library.
        recall_options: dict[str, Any] = Field(default_factory=dict)

    def invoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return BaseRetriever.invoke(self._for(config), input, config, **kwargs)

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return await BaseRetriever.ainvoke(self._for(config), input, config, **kwargs)

    def _for(self, config: RunnableConfig | None) -> "FleetloreRetriever":
        """LangChain passes no config on to the search itself."""
        return self.model_copy(update={"client": for_run(self.client, _configurable(config))})

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        recall = recall_quotes(self.client, query, self.recall_options)
        preamble, *quotes = _BEFORE_HEADING.split(recall.summary)
        memories = {memory.id: memory for memory in recall.memories}
        return [
            Document(
                id=id,
                page_content=preamble + quote.rstrip(),
                metadata={name: getattr(memories[id], name) for name in _METADATA},
            )
            for id, quote in zip(recall.citations, quotes, strict=True)
        ]


def memory_tools(
    client: Fleetlore,
    *,
    read_only: bool = False,
    recall_options: RecallOptions | None = None,
    remember_options: RememberOptions | None = None,
) -> list[BaseTool]:
    """`recall_memories` and, unless `read_only`, `store_memory` and `forget_memory`."""
    functions = memory_functions(
        client,
        read_only=read_only,
        recall_options=recall_options,
        remember_options=remember_options,
        failure=ToolException,
        run=_configurable,
    )
    return [
        StructuredTool.from_function(function, parse_docstring=True, handle_tool_error=True)
        for function in functions
    ]


class FleetloreSession:
    """Two steps for a chain or a graph. Each takes messages, or a state that has `messages`.

    `with_continuity` goes before the model, and `capture` after it. The session is the config's
    `thread_id`, and the end user its `user_id`.
    """

    def __init__(
        self,
        client: Fleetlore,
        *,
        read_only: bool = False,
        raise_errors: bool = False,
        capture_options: CaptureOptions | None = None,
    ) -> None:
        self._keeper = SessionKeeper(client, read_only, raise_errors, capture_options or {})
        self.with_continuity = RunnableLambda(self._with_continuity, name="with_continuity")
        self.capture = RunnableLambda(self._capture, name="capture")

    def _with_continuity(self, state: Any, config: RunnableConfig) -> list[BaseMessage]:
        messages = _messages_in(state)
        if text := self._keeper.continuity(_configurable(config), _session_id(config)):
            # Other agents wrote these memories, so they do not get a system message's authority.
            opening = list(takewhile(lambda message: message.type == "system", messages))
            messages.insert(len(opening), HumanMessage(text, id=_CONTINUITY_ID))
        return messages

    def _capture(self, state: Any, config: RunnableConfig) -> dict[str, Any]:
        """Returns an empty update, so that it can be a node."""
        messages, session_id = _messages_in(state), _session_id(config)
        if not messages or not isinstance(last := messages[-1], AIMessage) or last.tool_calls:
            return {}
        after = list(takewhile(lambda message: message.type != "human", reversed(messages)))[::-1]
        before = reversed(messages[: -len(after)])
        prompts = list(takewhile(lambda message: message.type == "human", before))[::-1]
        replies = [message for message in after if isinstance(message, AIMessage)]
        self._keeper.capture(
            _configurable(config),
            _text_of(prompts),
            _text_of(replies),
            [call["name"] for reply in replies for call in reply.tool_calls],
            session_id,
            # Named after its prompt, a turn that is answered anew replaces the earlier answer.
            (prompts or replies)[-1].id,
        )
        return {}


def _messages_in(state: Any) -> list[BaseMessage]:
    given = state["messages"] if isinstance(state, Mapping) else getattr(state, "messages", state)
    messages = convert_to_messages([given] if isinstance(given, str) else given)
    return [message for message in messages if message.id != _CONTINUITY_ID]


def _configurable(config: RunnableConfig | None = None) -> dict[str, Any]:
    """With no config, that of the run that is under way."""
    return ensure_config(config)["configurable"]


def _session_id(config: RunnableConfig) -> str:
    if (thread_id := config.get("configurable", {}).get("thread_id")) is None:
        raise ConfigurationError('Name the session: config={"configurable": {"thread_id": ...}}.')
    return str(thread_id)


def _text_of(messages: Sequence[BaseMessage]) -> str:
    return "\n\n".join(message.text for message in messages if message.text)
