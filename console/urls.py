from django.urls import include, path, re_path
from django.views.generic import TemplateView

from console import errors
from console.pages.joining import Join
from console.site import site

no_email = TemplateView.as_view(template_name="console/no_email.html")

urlpatterns = [
    path("join/<token>", Join.as_view(), name="join"),
    # Fleetlore sends no e-mail, and an address is a person's name in the audit log.
    re_path("^accounts/(?:email|confirm-email|password/reset)/", no_email),
    path("accounts/", include("allauth.urls")),
    path("", site.urls),
    re_path("", errors.not_found),
]
