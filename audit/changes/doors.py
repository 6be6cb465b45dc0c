"""Gives a route that makes a change `?preview=true` and `?confirm=DIGEST`."""

from collections.abc import Callable
from typing import Any

from rest_framework.response import Response

from audit.changes.outcomes import ChangePreview, confirming, previewing, watching
from core.actor import Actor
from core.api.endpoint import Wrapper
from core.errors import Invalid
from core.schema import Input, Label

CHANGE_HEADER = "X-Change-Id"


class Previewing(Input):
    preview: bool = False
    """Change nothing, and answer 202 with all that this would do."""
    confirm: Label | None = None
    """A preview's `digest`. If this would now do anything else, the answer is 409."""


def _run(options: Previewing, actor: Actor, request: object, call: Callable[[], Any]) -> Any:
    if options.preview:
        if options.confirm:
            raise Invalid.field("confirm", "Give either preview or confirm", place="query")
        with previewing(actor, request) as preview:
            call()
        return Response(preview, status=202)
    with watching() as watch:
        if options.confirm is None:
            response = call()
        else:
            with confirming(options.confirm, request):
                response = call()
    for id in watch.changes:
        response[CHANGE_HEADER] = str(id)
    return response


PREVIEWED = Wrapper(Previewing, {202: ChangePreview}, _run)
