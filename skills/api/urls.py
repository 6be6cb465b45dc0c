from django.urls import path

from skills.api import distribution, factory, inbox, outcomes, presence

urlpatterns = [
    path("evolve/report", outcomes.ReportView.as_view()),
    path("heartbeat", presence.HeartbeatView.as_view()),
    path("skills-inbox", inbox.InboxView.as_view()),
    path("skills-inbox/", inbox.InboxView.as_view()),
    path("skills-inbox/<path:slug>/approve", inbox.ApproveView.as_view()),
    path("skills-inbox/<path:slug>/edit", inbox.EditView.as_view()),
    path("skills-inbox/<path:slug>/defer", inbox.DeferView.as_view()),
    path("skills-inbox/<path:slug>/quarantine", inbox.QuarantineView.as_view()),
    path("skills-inbox/<path:slug>/reject", inbox.RejectView.as_view()),
    path("skills-inbox/<path:slug>/restore", inbox.RestoreView.as_view()),
    path("skills/forge", factory.ForgeView.as_view()),
    path("skills/installable", distribution.InstallableView.as_view()),
    path("skills/import", distribution.ImportView.as_view()),
    path("skills/<path:slug>/export", distribution.ExportView.as_view()),
    path("skills/<path:slug>/versions", inbox.VersionsView.as_view()),
]
