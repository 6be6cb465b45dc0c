from django.urls import path

from memory.api import collection, ingest, oversight, rollback, search, single, tuning, writes

urlpatterns = [
    path("search", search.SearchView.as_view()),
    path("recall", search.RecallView.as_view()),
    path("agents/<agent_id>/tune", tuning.TuneView.as_view()),
    path("agents/<agent_id>/access/<memory_id>", oversight.ExplainView.as_view()),
    path("agents/<agent_id>/rollback", rollback.RollBackView.as_view()),
    path("rollbacks", rollback.RollbacksView.as_view()),
    path("rollbacks/<rollback_id>/undo", rollback.UndoView.as_view()),
    path("recall-log", oversight.RecallLogView.as_view()),
    path("review-queue", oversight.QueueView.as_view()),
    path("review-queue/<memory_id>/approve", oversight.ApproveView.as_view()),
    path("review-queue/<memory_id>/reject", oversight.RejectView.as_view()),
    path("ingest/preview", ingest.PreviewView.as_view()),
    path("ingest/commit", ingest.CommitView.as_view()),
    path("ingest/undo/<run_id>", ingest.UndoView.as_view()),
    path("stats", collection.TenantStatsView.as_view()),
    path("memories", collection.MemoriesView.as_view()),
    path("memories/bulk", writes.BulkView.as_view()),
    path("memories/bulk-delete", collection.BulkDeleteView.as_view()),
    path("memories/stats", collection.MemoryStatsView.as_view()),
    path("memories/<memory_id>", single.MemoryView.as_view()),
    path("memories/<memory_id>/status", single.StatusView.as_view()),
    path("memories/<memory_id>/versions", single.VersionsView.as_view()),
    path("memories/<memory_id>/contradictions", single.ContradictionsView.as_view()),
]
