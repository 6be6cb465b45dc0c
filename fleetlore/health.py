from typing import Literal

from django.conf import settings
from django.db import DatabaseError, connection
from kombu.exceptions import OperationalError
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api.endpoint import endpoint
from core.schema import Output
from fleetlore.celery import app
from inference.errors import ModelUnavailable
from memory.indexing import spaces

State = Literal["ok", "unavailable"]


class Health(Output):
    status: Literal["ok", "degraded", "unhealthy"]
    """Degraded still serves: jobs wait for the broker, and search falls back to keywords."""
    storage: State
    redis: State
    """The broker, whichever kind it is."""
    event_bus: State
    """The broker again, under the name that Caura's clients read."""
    embedder: State


class ServerVersion(Output):
    version: str


def _storage() -> State:
    try:
        connection.ensure_connection()
    except DatabaseError:
        return "unavailable"
    return "ok"


def _broker() -> State:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError:
        return "unavailable"
    return "ok"


def _embedder() -> State:
    try:
        space = spaces.load(spaces.default_row().id, "query")
        space.check()
    except (ModelUnavailable, DatabaseError):
        return "unavailable"
    return "ok"


class HealthView(APIView):
    authentication_classes = []

    @endpoint("get_health", replies={200: Health, 503: Health})
    def get(self) -> Response:
        """Whether the server and what it depends on are up."""
        storage, broker = _storage(), _broker()
        embedder = _embedder() if storage == "ok" else storage
        health = Health(
            status="ok", storage=storage, redis=broker, event_bus=broker, embedder=embedder
        )
        if storage != "ok":
            health.status = "unhealthy"
        elif broker != "ok" or embedder != "ok":
            health.status = "degraded"
        return Response(health, status=200 if storage == "ok" else 503)


class VersionView(APIView):
    authentication_classes = []

    @endpoint("get_version")
    def get(self) -> ServerVersion:
        """The server's version."""
        return ServerVersion(version=settings.VERSION)
