from django.urls import path

from tenants.api import settings, tenants

urlpatterns = [
    path("settings", settings.SettingsView.as_view()),
    path("admin/tenants", tenants.TenantsView.as_view()),
    path("admin/tenants/<tenant_id>/suspend", tenants.SuspendView.as_view()),
    path("admin/tenants/<tenant_id>/resume", tenants.ResumeView.as_view()),
]
