"""Django's WSGI handler, with a short way for the API's routes.

They use no session, cookie or static file, so they pass only the middleware that concerns them.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import django
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import connections
from django.http import HttpRequest
from django.middleware.clickjacking import XFrameOptionsMiddleware
from django.middleware.security import SecurityMiddleware
from django.urls import ResolverMatch, URLPattern, URLResolver

from core.middleware import request_context

_API = "api/v1/"
_INNERMOST_FIRST: list[Any] = [request_context, XFrameOptionsMiddleware, SecurityMiddleware]


def get_application() -> WSGIHandler:
    django.setup(set_prefix=False)
    # Django's own store asks at each look-up whether an event loop runs. No query of ours does.
    connections._connections = threading.local()  # type: ignore[attr-defined]
    return _Handler()


class _Handler(WSGIHandler):
    def __init__(self) -> None:
        super().__init__()
        # It imports models, so it must follow Django's set-up.
        from fleetlore.urls import api

        self._by_first_word: dict[str, list[URLPattern]] = defaultdict(list)
        for route in _routes(api):
            self._by_first_word[str(route.pattern).partition("/")[0]].append(route)
        self._api_chain: Any = convert_exception_to_response(_call_view)
        for middleware in _INNERMOST_FIRST:
            self._api_chain = convert_exception_to_response(middleware(self._api_chain))

    def __call__(self, environ: Any, start_response: Any) -> Any:
        if not environ["PATH_INFO"].startswith(f"/{_API}"):
            return super().__call__(environ, start_response)
        request = WSGIRequest(environ)
        if (match := self._resolve(request.path_info[len(_API) + 1 :])) is None:
            return super().__call__(environ, start_response)
        request.resolver_match = match
        response = self._api_chain(request)
        response._resource_closers.append(request.close)
        start_response(f"{response.status_code} {response.reason_phrase}", [*response.items()])
        return response

    def _resolve(self, path: str) -> ResolverMatch | None:
        """Django would try each of some 200 routes in turn."""
        for route in self._by_first_word.get(path.partition("/")[0], ()):
            if match := route.resolve(path):
                match.route = _API + match.route
                return match
        return None


def _routes(patterns: Iterable[URLPattern | URLResolver]) -> Iterator[URLPattern]:
    for each in patterns:
        if isinstance(each, URLPattern):
            yield each
        elif not str(each.pattern):
            yield from _routes(each.url_patterns)


def _call_view(request: HttpRequest) -> Any:
    match = request.resolver_match
    assert match is not None
    response = match.func(request, *match.args, **match.kwargs)
    return response.render() if hasattr(response, "render") else response
