from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from core.middleware import Handler

# Nothing inline and nothing evaluated. That rules out Alpine, and so Unfold's own page frame.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "form-action 'self'"
)


def security_headers(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.path.startswith("/console/"):
            response["Content-Security-Policy"] = _POLICY + _identity_provider(request)
        return response

    return middleware


def _identity_provider(request: HttpRequest) -> str:
    """Browsers hold a form's redirects to `form-action`, and a provider may pass one on."""
    if not settings.OIDC_ISSUER or not request.path.startswith(
        ("/console/accounts/", "/console/join/", "/console/sign-up/")
    ):
        return ""
    issuer = urlsplit(settings.OIDC_ISSUER)
    return f" {issuer.scheme}://{issuer.netloc} https:"
