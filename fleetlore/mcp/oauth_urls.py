"""The toolkit's metadata finds each endpoint by its name in this namespace."""

from django.urls import path, re_path
from oauth2_provider.views import OAuthServerMetadataView

from console.pages.consent import ChooseTenant
from console.site import site
from governance.oauth import views

app_name = "oauth2_provider"

urlpatterns = [
    path(
        ".well-known/oauth-authorization-server",
        OAuthServerMetadataView.as_view(),
        name="oauth-server-metadata",
    ),
    re_path(
        r"^\.well-known/oauth-protected-resource(?P<surface>/.*|)$",
        views.ResourceMetadata.as_view(),
    ),
    # The session's cookie is sent only under /console/.
    path("console/authorize/", site.admin_view(ChooseTenant.as_view()), name="authorize"),
    path("oauth/register", views.Register.as_view(), name="dcr-register"),
    path("oauth/token", views.Token.as_view(), name="token"),
    path("oauth/revoke", views.Revoke.as_view(), name="revoke-token"),
]
