"""A retriever and tools for LangChain. Needs `fleetlore-client[langchain]`."""

import re
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import ConfigDict, Field

from fleetlore_client._client import Fleetlore
from fleetlore_client._tools import memory_functions, recall_quotes
from fleetlore_client.options import RecallOptions, RememberOptions

__all__ = ["FleetloreRetriever", "memory_tools"]

# Every line of a memory's own text starts with "> ", so only a heading can match.
_BEFORE_HEADING = re.compile(r"^(?=\[\d+\] )", re.MULTILINE)
_METADATA = ("agent_id", "agent_trust", "fleet_id", "memory_type", "source_uri", "score")


class FleetloreRetriever(BaseRetriever):
    """Gives a document for each memory recalled, best first, with its text quoted as data."""

    model_config = ConfigDict(extra="forbid")

    client: Fleetlore
    if TYPE_CHECKING:
        recall_options: RecallOptions = Field(default_factory=RecallOptions)
    else:
        # Before Python 3.12, pydantic refuses a TypedDict from the standard library.
        recall_options: dict[str, Any] = Field(default_factory=dict)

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
    )
    return [
        StructuredTool.from_function(function, parse_docstring=True, handle_tool_error=True)
        for function in functions
    ]
