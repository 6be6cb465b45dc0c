"""The tools that every framework gives a model. Their docstrings are what the model reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from fleetlore_client import errors
from fleetlore_client._client import Fleetlore
from fleetlore_client._users import for_run
from fleetlore_client.options import RecallOptions, RememberOptions
from fleetlore_client.results import Recall

# A bad key or a server that is down is for the application to handle, and is raised.
_FOR_THE_MODEL: dict[type[errors.APIError], str] = {
    errors.BadRequestError: "Correct the arguments and try again.",
    errors.NotFoundError: "Use an id that recall_memories gave.",
    errors.ConflictError: "Call recall_memories to see how things stand.",
    errors.PolicyError: "Store it without that part, or not at all.",
    errors.PermissionDeniedError: "Do not try this again.",
}


def require_blocking(client: object) -> None:
    if not isinstance(client, Fleetlore):
        raise TypeError("Give a Fleetlore client, even in async code: its calls run in a thread.")


def recall_quotes(client: Fleetlore, query: str, options: RecallOptions) -> Recall:
    # A brief is an LLM's own words, without the marks that keep a memory from posing as an order.
    quoting: RecallOptions = {**options, "brief": False}
    recall = client.recall(query, **quoting)
    if not recall.summary:
        raise errors.ConfigurationError("The tenant's setting recall.enabled is off.")
    return recall


def memory_functions(
    client: Fleetlore,
    *,
    read_only: bool,
    recall_options: RecallOptions | None,
    remember_options: RememberOptions | None,
    failure: Callable[[str], Exception],
    run: Callable[[], object],
) -> list[Callable[..., Any]]:
    """`failure` makes the exception by which the framework shows the model an error.

    `run` gives the config or the deps of the run that is calling.
    """
    require_blocking(client)

    def own() -> Fleetlore:
        return for_run(client, run(), recall_options, remember_options)

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except tuple(_FOR_THE_MODEL) as error:
            advice = next(text for kind, text in _FOR_THE_MODEL.items() if isinstance(error, kind))
            raise failure(f"{error.message.rstrip('.')}. {advice}") from error

    def recall_memories(query: str) -> str:
        """Search what you and other agents have learned. Use it before you start on a task.

        Args:
            query: A question or a few words about what you need to know.
        """
        with explained():
            recall = recall_quotes(own(), query, recall_options or {})
        if read_only or not recall.citations:
            return recall.summary
        ids = ", ".join(f"[{number}] {id}" for number, id in enumerate(recall.citations, 1))
        return f"{recall.summary}\n\nIds: {ids}"

    def store_memory(content: str, replaces: UUID | None = None) -> str:
        """Store a fact, decision or lesson that will be of use later, to you or to other agents.

        Args:
            content: One statement that makes sense without this conversation.
            replaces: The id of a memory that this one makes outdated.
        """
        fields: RememberOptions = {**(remember_options or {})}
        if replaces is not None:
            fields["supersedes_id"] = str(replaces)
        with explained():
            try:
                memory = own().remember(content, **fields)
            except errors.DuplicateMemoryError as error:
                untouched = " Nothing was replaced." if replaces else ""
                return f"Already stored as {error.existing_id}.{untouched}"
        held = " Others will see it only if a reviewer approves it." if memory.held_for else ""
        return f"Stored as {memory.id}.{held}"

    def forget_memory(memory_id: UUID) -> str:
        """Delete a memory that is wrong. If it is only out of date, store its replacement.

        Args:
            memory_id: An id that recall_memories gave.
        """
        with explained():
            own().memories.delete(str(memory_id))
        return "Forgotten."

    return [recall_memories] if read_only else [recall_memories, store_memory, forget_memory]
