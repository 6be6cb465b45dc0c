"""The admin site. It registers no model: a ModelAdmin would write past the services."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.urls import path, reverse
from unfold.sites import UnfoldAdminSite


class ConsoleSite(UnfoldAdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        """Only whether someone is signed in. Each page then asks for its own right."""
        return request.user.is_authenticated

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect_to_login(request.GET.get("next") or reverse("console:index"))

    def get_urls(self) -> list[Any]:
        # `admin_view` looks both of these up by name.
        return [
            path("login/", self.login, name="login"),
            path("accounts/logout/", self.logout, name="logout"),
        ]


site = ConsoleSite(name="console")
