"""A toolset and a session hook for PydanticAI. Needs `fleetlore-client[pydantic-ai]`."""

import asyncio
import copy
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Self

from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelMessage, TextContent, ToolCallPart, UserPromptPart
from pydantic_ai.toolsets import FunctionToolset, ToolsetTool
from pydantic_core import to_json

from fleetlore_client._client import Fleetlore
from fleetlore_client._hooks import SessionKeeper
from fleetlore_client._tools import memory_functions
from fleetlore_client.options import CaptureOptions, RecallOptions, RememberOptions

__all__ = ["FleetloreSession", "FleetloreToolset"]

_deps = ContextVar[object]("the deps of the run whose tool is being called", default=None)


class FleetloreToolset(FunctionToolset[Any]):
    """`recall_memories` and, unless `read_only`, `store_memory` and `forget_memory`."""

    def __init__(
        self,
        client: Fleetlore,
        *,
        read_only: bool = False,
        recall_options: RecallOptions | None = None,
        remember_options: RememberOptions | None = None,
        id: str = "fleetlore",
    ) -> None:
        functions = memory_functions(
            client,
            read_only=read_only,
            recall_options=recall_options,
            remember_options=remember_options,
            failure=ToolFailed,
            run=_deps.get,
        )
        super().__init__(functions, id=id)

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        token = _deps.set(ctx.deps)
        try:
            return await super().call_tool(name, tool_args, ctx, tool)
        finally:
            _deps.reset(token)


class FleetloreSession(AbstractCapability[Any]):
    """Gives each run its session's continuity, and captures the turn when the run finishes.

    The session is the run's `conversation_id`, and the end user the `user_id` of its deps.
    """

    # Other agents wrote these memories, so they reach the model as data and not as instructions.
    authority = "none"

    def __init__(
        self,
        client: Fleetlore,
        *,
        read_only: bool = False,
        raise_errors: bool = False,
        capture_options: CaptureOptions | None = None,
        id: str = "fleetlore_session",
    ) -> None:
        self.id = id
        self._keeper = SessionKeeper(client, read_only, raise_errors, capture_options or {})
        self._continuity = ""

    @classmethod
    def get_serialization_name(cls) -> None:
        """A spec cannot hold a client."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        # Runs may overlap, so each gets a copy of its own.
        own = copy.copy(self)
        own._continuity = await asyncio.to_thread(
            self._keeper.continuity, ctx.deps, str(ctx.conversation_id)
        )
        return own

    def get_instructions(self) -> str | None:
        return self._continuity or None

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        output = result.output
        if output is None or isinstance(output, DeferredToolRequests):
            return result
        answer = output if isinstance(output, str) else to_json(output, fallback=str).decode()
        prompt, tools = _last_turn(result.all_messages())
        await asyncio.to_thread(
            self._keeper.capture,
            ctx.deps,
            prompt,
            answer,
            tools,
            result.conversation_id,
            result.run_id,
        )
        return result


def _last_turn(messages: Sequence[ModelMessage]) -> tuple[str, list[str]]:
    """Its prompt and the tools that it called. It began in an earlier run if one was deferred."""
    tools: list[str] = []
    for part in reversed([part for message in messages for part in message.parts]):
        if isinstance(part, ToolCallPart):
            tools.insert(0, part.tool_name)
        elif isinstance(part, UserPromptPart):
            items = [part.content] if isinstance(part.content, str) else part.content
            texts = (item.content if isinstance(item, TextContent) else item for item in items)
            return "\n".join(text for text in texts if isinstance(text, str)), tools
    return "", tools
