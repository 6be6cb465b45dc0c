"""A toolset for PydanticAI. Needs `fleetlore-client[pydantic-ai]`."""

from typing import Any

from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import FunctionToolset

from fleetlore_client._client import Fleetlore
from fleetlore_client._tools import memory_functions
from fleetlore_client.options import RecallOptions, RememberOptions

__all__ = ["FleetloreToolset"]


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
        )
        super().__init__(functions, id=id)
