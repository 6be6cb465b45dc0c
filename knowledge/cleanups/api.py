from typing import Annotated, Literal
from uuid import UUID

from django.urls import path
from pydantic import Field, RootModel, StrictBool
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.errors import NotFound
from core.paging import ByCursor, newest, page
from core.schema import Name, Output
from governance.identity import act_as
from knowledge.cleanups import runs
from knowledge.cleanups.dreams import MOST_SEEDS
from knowledge.cleanups.replies import CrystallizeReport, ReportHeading, UpkeepRunReply
from memory.models import RunKind, UpkeepRun
from memory.parameters import Acting


class Reach(Acting):
    fleet_id: Name | None = None
    """Only this fleet's memories."""
    dry_run: StrictBool = False
    """Report what would change, and change nothing."""


class NewUpkeepRun(Reach):
    kind: RunKind


class Dream(Reach):
    seed_limit: Annotated[int, Field(strict=True, ge=1, le=MOST_SEEDS)] = 50
    """How many episodes, the most used and then the newest, to look for clusters around."""


class UpkeepRunsQuery(ByCursor, Acting):
    kind: RunKind | None = None


class UpkeepRunPage(Output):
    items: list[UpkeepRunReply]
    next_cursor: str | None


class ReportsQuery(Acting):
    limit: Annotated[int, Field(ge=1, le=100)] = 10
    offset: Annotated[int, Field(ge=0, le=1_000_000)] = 0


class StartedReport(Output):
    report_id: UUID
    status: Literal["running"] = "running"


class LatestReport(RootModel[CrystallizeReport | None]):
    pass


def _start(actor: Actor, kind: RunKind, reach: Reach) -> UpkeepRun:
    actor = act_as(actor, reach.agent_id)
    return runs.start_run(actor=actor, kind=kind, dry_run=reach.dry_run, fleet_id=reach.fleet_id)


class RunsView(APIView):
    @endpoint("list_upkeep_runs")
    def get(self, actor: Actor, query: UpkeepRunsQuery) -> UpkeepRunPage:
        """Runs of every kind, newest first. An agent sees its own."""
        found = runs.all_runs(actor=act_as(actor, query.agent_id))
        rows, cursor = newest(found.filter(kind=query.kind) if query.kind else found, query)
        return UpkeepRunPage(
            items=list(map(UpkeepRunReply.model_validate, rows)), next_cursor=cursor
        )

    @endpoint("start_upkeep_run", status=202)
    def post(self, actor: Actor, body: NewUpkeepRun) -> UpkeepRunReply:
        """Start a clean-up: merge duplicates, sum up episodes, or judge claims again."""
        return UpkeepRunReply.model_validate(_start(actor, body.kind, body))


class RunView(APIView):
    @endpoint("get_upkeep_run")
    def get(self, actor: Actor, run_id: UUID, query: Acting) -> UpkeepRunReply:
        """A run, with each change that it has made and why."""
        run = runs.access_run(actor=act_as(actor, query.agent_id), run_id=run_id)
        return UpkeepRunReply.model_validate(run)


class UndoRunView(APIView):
    @endpoint("undo_upkeep_run", wrapper=PREVIEWED)
    def post(self, actor: Actor, run_id: UUID, body: Acting) -> UpkeepRunReply:
        """Take back all that a run did, leaving later changes alone."""
        run = runs.undo_run(actor=act_as(actor, body.agent_id), run_id=run_id)
        return UpkeepRunReply.model_validate(run)


class ReadjudicateView(APIView):
    @endpoint("readjudicate", status=202)
    def post(self, actor: Actor, body: Reach) -> UpkeepRunReply:
        """Judge every claim's evidence again, by today's rules. What people have decided stays.

        Prefer `POST /upkeep/runs`.
        """
        return UpkeepRunReply.model_validate(_start(actor, RunKind.READJUDICATE, body))


class DreamView(APIView):
    @endpoint("compact_dream")
    def post(self, actor: Actor, body: Dream) -> UpkeepRunReply:
        """Sum up related episodes as lasting memories, at once. Prefer `POST /upkeep/runs`."""
        run = runs.start_run(
            actor=act_as(actor, body.agent_id),
            kind=RunKind.DREAM,
            dry_run=body.dry_run,
            fleet_id=body.fleet_id,
            seed_limit=body.seed_limit,
            wait=True,
        )
        return UpkeepRunReply.model_validate(run)


class CrystallizeView(APIView):
    @endpoint("crystallize")
    def post(self, actor: Actor, body: Reach) -> StartedReport:
        """Merge true duplicates in the background, and report on the memories' health.

        Prefer `POST /upkeep/runs`.
        """
        return StartedReport(report_id=_start(actor, RunKind.CRYSTALLIZE, body).id)


class ReportsView(APIView):
    @endpoint("list_crystallize_reports")
    def get(self, actor: Actor, query: ReportsQuery) -> list[ReportHeading]:
        """The runs that merged duplicates, newest first. Prefer `GET /upkeep/runs`."""
        found = runs.all_runs(actor=act_as(actor, query.agent_id)).filter(kind=RunKind.CRYSTALLIZE)
        return list(map(ReportHeading.of, page(found, query.limit, offset=query.offset).items))


class ReportView(APIView):
    @endpoint("get_crystallize_report")
    def get(self, actor: Actor, run_id: UUID, query: Acting) -> CrystallizeReport:
        """What one such run merged. Prefer `GET /upkeep/runs/{run_id}`."""
        run = runs.access_run(actor=act_as(actor, query.agent_id), run_id=run_id)
        if run.kind != RunKind.CRYSTALLIZE:
            raise NotFound("No such report.")
        return CrystallizeReport.of(run)


class LatestReportView(APIView):
    @endpoint("get_latest_crystallize_report")
    def get(self, actor: Actor, query: Acting) -> LatestReport:
        """What the last finished run merged, or null. Prefer `GET /upkeep/runs`."""
        found = runs.all_runs(actor=act_as(actor, query.agent_id)).filter(kind=RunKind.CRYSTALLIZE)
        run = found.filter(completed_at__isnull=False).first()
        return LatestReport(run and CrystallizeReport.of(run))


urlpatterns = [
    path("readjudicate", ReadjudicateView.as_view()),
    path("upkeep/runs", RunsView.as_view()),
    path("upkeep/runs/<run_id>", RunView.as_view()),
    path("upkeep/runs/<run_id>/undo", UndoRunView.as_view()),
    path("crystallize", CrystallizeView.as_view()),
    path("crystallize/latest", LatestReportView.as_view()),
    path("crystallize/reports", ReportsView.as_view()),
    path("crystallize/reports/<run_id>", ReportView.as_view()),
    path("compact/dream", DreamView.as_view()),
]
