"""A form acts once, however often it is sent, and each sending gets that one result.

Django masks the CSRF token anew for each page, so the same token and fields mean the same form.
This lies outside the session's middleware, so that a repeated sign-in gets its cookie too.
"""

import base64
import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from cryptography.fernet import Fernet
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.template.loader import render_to_string

Handler = Callable[[HttpRequest], HttpResponse]

HAS_ACTED = "has_acted"
"""Set this attribute on a reply that is no redirect, if its form has changed something."""

_RUNNING, _DONE = "running", "done"
_RESULT_SECONDS = 120
_WAIT_SECONDS = 30
_SENT_ALREADY = "It was carried out once, and is not repeated. Open the page anew to do it again."
_STILL_RUNNING = "It has not finished yet, and is not started again. Look for its result shortly."


def acts_once(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        is_a_form = request.method == "POST" and request.path.startswith("/console/")
        if not is_a_form or "csrfmiddlewaretoken" not in request.POST:
            return get_response(request)
        secret = _identity(request)
        key = f"form-{hashlib.sha256(secret).hexdigest()}"
        # Only the sender has what this is made of, so a stored result tells the server nothing.
        seal = Fernet(base64.urlsafe_b64encode(secret))
        for _ in _patiently():
            if cache.add(key, _RUNNING, settings.SESSION_COOKIE_AGE):
                return _act(request, get_response, key, seal)
            if cache.get(key) == _DONE:
                sealed = cache.get(f"{key}-result")
                return _unpacked(seal.decrypt(sealed)) if sealed else _refusal(_SENT_ALREADY)
        return _refusal(_STILL_RUNNING)

    return middleware


def _act(request: HttpRequest, get_response: Handler, key: str, seal: Fernet) -> HttpResponse:
    amends = any(name.startswith("initial-") for name in request.POST)
    with _in_turn(request.path) if amends else nullcontext():
        response = get_response(request)
    onward = response.get("Location", "")
    is_turned_away = onward.startswith(resolve_url(settings.LOGIN_URL)) or "/login/?" in onward
    if getattr(response, HAS_ACTED, False) or (onward and not is_turned_away):
        cache.set(f"{key}-result", seal.encrypt(_packed(response)), _RESULT_SECONDS)
        cache.set(key, _DONE, settings.SESSION_COOKIE_AGE)
    else:
        cache.delete(key)
    return response


@contextmanager
def _in_turn(path: str) -> Iterator[None]:
    """Two people who save one page at once must not both find it unchanged."""
    key = f"saving-{hashlib.sha256(path.encode()).hexdigest()}"
    is_ours = any(cache.add(key, _RUNNING, _WAIT_SECONDS) for _ in _patiently())
    try:
        yield
    finally:
        if is_ours:
            cache.delete(key)


def _patiently() -> Iterator[None]:
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.1)


def _identity(request: HttpRequest) -> bytes:
    cookies = (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
    files = [(name, each.name, each.size) for name, some in request.FILES.lists() for each in some]
    sent = [request.get_full_path(), sorted(request.POST.lists()), files]
    return hashlib.sha256(json.dumps([*map(request.COOKIES.get, cookies), sent]).encode()).digest()


def _packed(response: HttpResponse) -> bytes:
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    return json.dumps(
        [response.status_code, dict(response.headers), cookies, response.text]
    ).encode()


def _unpacked(packed: bytes) -> HttpResponse:
    status, headers, cookies, text = json.loads(packed)
    response = HttpResponse(text, status=status, headers=headers)
    for cookie in cookies:
        response.cookies.load(cookie)
    return response


def _refusal(message: str) -> HttpResponse:
    context = {"title": "This form has been sent already", "message": message}
    page = render_to_string("console/error.html", context)
    return HttpResponse(page, status=409, headers={"Cache-Control": "no-store"})
