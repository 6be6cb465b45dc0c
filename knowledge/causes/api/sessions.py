from typing import Literal

from django.urls import path
from rest_framework.response import Response
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Label
from governance.identity import act_as
from knowledge.causes import sessions, transcripts
from knowledge.causes.capture import capture_turn
from knowledge.causes.turns import Turn, TurnReceipt
from memory.api.writes import Authored, author_of
from memory.parameters import Acting
from tenants.limits import Rate


class FinishedTurn(Turn, Authored):
    pass


class SessionStart(sessions.Start, Acting):
    pass


class SessionFlush(sessions.Flush, Acting):
    pass


class TranscriptWindow(transcripts.Window, Authored):
    pass


class ContinuityQuery(Acting):
    session_id: Label | None = None
    """The window of its start or its last flush. If it has had neither, the latest."""
    max_items: sessions.MaxItems = 80
    format: Literal["json", "text"] = "json"
    """With `text`, `records` is left empty."""


class TurnView(APIView):
    @endpoint("finalize_turn")
    def post(self, actor: Actor, body: FinishedTurn) -> TurnReceipt:
        """Record one finished exchange of a conversation.

        It is kept whole, and memories (its beads) are drawn from it. A repeat adds nothing.
        """
        return capture_turn(actor=author_of(actor, body), turn=body)


class StartView(APIView):
    @endpoint("start_session")
    def post(self, actor: Actor, body: SessionStart) -> sessions.Started:
        """Begin a session, and get what matters from the earlier ones."""
        author = author_of(actor, Authored(agent_id=body.agent_id))
        return sessions.start_session(actor=author, start=body)


class FlushView(APIView):
    @endpoint("flush_session")
    def post(self, actor: Actor, body: SessionFlush) -> sessions.Flushed:
        """End a session, and choose the memories with which the next one will begin."""
        author = author_of(actor, Authored(agent_id=body.agent_id))
        return sessions.flush_session(actor=author, flush=body)


class ContinuityView(APIView):
    @endpoint("get_continuity")
    def get(self, actor: Actor, query: ContinuityQuery) -> sessions.Continuity:
        """The memories that a session began with, or the latest such set. It changes nothing."""
        told = sessions.continuity(
            actor=act_as(actor, query.agent_id),
            session_id=query.session_id,
            max_items=query.max_items,
        )
        return told.model_copy(update={"records": []}) if query.format == "text" else told


class TranscriptView(APIView):
    rate = Rate.BULK

    @endpoint("submit_transcript", replies=dict.fromkeys([200, 207], transcripts.Submitted))
    def post(self, actor: Actor, body: TranscriptWindow) -> Response:
        """Turn a part of a transcript into cited memories. Sending it again adds nothing."""
        submitted = transcripts.submit_window(actor=author_of(actor, body), window=body)
        return Response(submitted, status=207 if submitted.errors else 200)


urlpatterns = [
    path("memory/turn-finalized", TurnView.as_view()),
    path("memory/session-start", StartView.as_view()),
    path("memory/session-flush", FlushView.as_view()),
    path("memory/continuity", ContinuityView.as_view()),
    path("interview/submit", TranscriptView.as_view()),
]
