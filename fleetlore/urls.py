from django.urls import URLPattern, URLResolver, include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView

from fleetlore.health import HealthView, VersionView

# `memories/bulk` and its like come before `memories/<memory_id>`.
_WITH_ROUTES = [
    "webhooks.api",
    "briefings.api",
    "briefings.trust.api",
    "skills.api.urls",
    "memory.api.writes",
    "memory.api.collection",
    "memory.api.lineage",
    "memory.api.oversight",
    "memory.api.single",
    "memory.changes.api",
    "memory.compact.api",
    "memory.documents.api",
    "memory.search.api",
    "memory.search.tuning_api",
    "knowledge.causes.api.links",
    "knowledge.causes.api.questions",
    "knowledge.causes.api.sessions",
    "knowledge.cleanups.api",
    "knowledge.entities.api",
    "knowledge.reveals.api",
    "knowledge.sources.catalogue_api",
    "knowledge.facts.api",
    "knowledge.facts.claims.api",
    "knowledge.insights.api",
    "knowledge.sources.api",
    "knowledge.users.api",
    "lifecycle.erasure.api",
    "lifecycle.porting.api",
    "lifecycle.redaction.api",
    "lifecycle.review.api",
    "lifecycle.rollback.api",
    "governance.api.urls",
    "tenants.api.urls",
    "audit.api",
]

api: list[URLPattern | URLResolver] = [
    *(path("", include(module)) for module in _WITH_ROUTES),
    path("health", HealthView.as_view()),
    path("version", VersionView.as_view()),
    path("openapi.json", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs", SpectacularSwaggerView.as_view(url_name="schema"), name="docs"),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("", include("fleetlore.mcp.oauth_urls")),
    path("console/", include("console.urls")),
    re_path("^(?:console)?$", RedirectView.as_view(pattern_name="console:index")),
]

handler400 = "core.api.errors.bad_request"
handler404 = "core.api.errors.not_found"
handler500 = "console.errors.server_error"
