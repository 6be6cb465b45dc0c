"""Turns a method that describes a request into one that sends it, blocking or async.

The resource's channel decides which, both at run time and for a type checker.
"""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_args, overload

from fleetlore_client._channel import AsyncChannel, Channel
from fleetlore_client._codec import hints_of
from fleetlore_client._requests import Pages, Request

USER_HEADER = "X-User-ID"

P = ParamSpec("P")
T = TypeVar("T")
C = TypeVar("C", bound=Channel | AsyncChannel)


class Resource(Generic[C]):
    def __init__(self, channel: C) -> None:
        self._channel = channel


def _presented_as(describe: Callable[..., Any], method: Callable[..., Any]) -> Callable[..., Any]:
    """So that `help()` shows the call's own parameters and text."""
    signature = inspect.signature(describe).replace(return_annotation=inspect.Signature.empty)
    vars(method)["__signature__"] = signature
    return functools.wraps(describe)(method)


def _described(
    describe: Callable[..., Request[T]], resource: Any, args: Any, kwargs: Any
) -> Request[T]:
    if kwargs.get("user_id", "") is None and USER_HEADER not in resource._channel.headers:
        raise ValueError("user_id is None. For a call that is for all users, leave it out.")
    return describe(resource, *args, **kwargs)


class call(Generic[P, T]):
    """For a method that returns a `Request[T]`. Callers get the `T`."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Request[T]]) -> None:
        (kind,) = get_args(hints_of(describe)["return"])

        def blocking(resource: Resource[Channel], /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return resource._channel.fetch(_described(describe, resource, args, kwargs), kind)

        async def awaited(
            resource: Resource[AsyncChannel], /, *args: P.args, **kwargs: P.kwargs
        ) -> Any:
            return await resource._channel.fetch(_described(describe, resource, args, kwargs), kind)

        self._blocking = _presented_as(describe, blocking)
        self._awaited = _presented_as(describe, awaited)

    @overload
    def __get__(self, resource: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, resource: Resource[Channel], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(
        self, resource: Resource[AsyncChannel], owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, resource: Resource[Any] | None, owner: type) -> Any:
        if resource is None:
            return self._blocking
        is_async = isinstance(resource._channel, AsyncChannel)
        return MethodType(self._awaited if is_async else self._blocking, resource)


class paged(Generic[P, T]):
    """For a method that returns `Pages[T]`. Callers get an iterator that fetches as it goes."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Pages[T]]) -> None:
        (kind,) = get_args(hints_of(describe)["return"])

        def iterate(resource: Resource[Any], /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return resource._channel.iterate(describe(resource, *args, **kwargs), kind)

        self._iterate = _presented_as(describe, iterate)

    @overload
    def __get__(self, resource: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, resource: Resource[Channel], owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(
        self, resource: Resource[AsyncChannel], owner: type
    ) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, resource: Resource[Any] | None, owner: type) -> Any:
        return self._iterate if resource is None else MethodType(self._iterate, resource)
