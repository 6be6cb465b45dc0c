from django.urls import include, path, re_path
from django.views.generic import TemplateView

from console import errors
from console.pages.joining import Join
from console.routes import PAGES
from console.site import site

no_email = TemplateView.as_view(template_name="console/no_email.html")
pages = [
    path(route, site.admin_view(page.as_view()), name=name) for name, (route, page) in PAGES.items()
]

urlpatterns = [
    path("join/<token>", Join.as_view(), name="join"),
    # Fleetlore sends no e-mail, and an address is a person's name in the audit log.
    re_path("^accounts/(?:email|confirm-email|password/reset)/", no_email),
    path("accounts/", include("allauth.urls")),
    path("", include(([*pages, *site.get_urls()], "admin"), namespace=site.name)),
    re_path("", errors.not_found),
]
