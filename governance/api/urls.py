from django.urls import path

from governance.api import agents, keys, keystones, llm, redaction
from tenants.models import KeyKind

urlpatterns = [
    path("whoami", agents.WhoamiView.as_view()),
    path("fleets", agents.FleetsView.as_view()),
    path("agents", agents.AgentsView.as_view()),
    path("agents/<agent_id>", agents.AgentView.as_view()),
    path("agents/<agent_id>/trust", agents.TrustView.as_view()),
    path("keystones", keystones.KeystonesView.as_view()),
    path("keystones/<doc_id>", keystones.KeystoneView.as_view()),
    path("llm", llm.LlmView.as_view()),
    path("llm/<role>", llm.ProviderView.as_view()),
    path("redaction/preview", redaction.PreviewView.as_view()),
    path("redaction/name-model", redaction.NameModelView.as_view()),
    path("admin/agent-keys", keys.AgentKeysView.as_view()),
    path("admin/agent-keys/provision", keys.ProvisionView.as_view()),
    path("admin/tenant-keys", keys.TenantKeysView.as_view()),
]

for kind in (KeyKind.AGENT, KeyKind.TENANT):
    revoke, rotate = keys.views_of_one_key(kind)
    urlpatterns += [
        path(f"admin/{kind}-keys/<key_id>", revoke.as_view()),
        path(f"admin/{kind}-keys/<key_id>/rotate", rotate.as_view()),
    ]
