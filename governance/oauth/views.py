"""OAuth's endpoints. Their errors have OAuth's form, not the API's."""

from typing import Any

import pydantic
from allauth.core import ratelimit
from django.core.exceptions import ValidationError
from django.db import DataError, transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.utils.decorators import method_decorator
from django.views import View
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from oauth2_provider.settings import oauth2_settings
from oauth2_provider.views import OAuthProtectedResourceMetadataView, RevokeTokenView, TokenView
from oauthlib.oauth2 import OAuth2Error

from governance.oauth import clients, resources

_PARAMETERS = (
    "client_id",
    "client_secret",
    "grant_type",
    "code",
    "code_verifier",
    "redirect_uri",
    "refresh_token",
    "resource",
    "scope",
    "token",
)


def _refusal(error: str, description: str, status: int = 400) -> JsonResponse:
    return JsonResponse({"error": error, "error_description": description}, status=status)


class ResourceMetadata(OAuthProtectedResourceMetadataView):
    def get_resource(self, request: HttpRequest) -> str:
        if (path := self.kwargs["surface"].removesuffix("/")) not in resources.AUDIENCES:
            raise Http404
        return f"{resources.issuer(request)}{path}"


@method_decorator([csrf_exempt, never_cache], "dispatch")
class Register(View):
    """The toolkit's own view cannot hold `http` to loopback, nor limit what a client sends."""

    def post(self, request: HttpRequest) -> HttpResponse:
        if not ratelimit.consume(request, action="register_client"):
            refusal = _refusal("too_many_requests", "Too many registrations. Wait a minute.", 429)
            refusal["Retry-After"] = 60
            return refusal
        if len(request.body) > clients.MAX_METADATA_BYTES:
            limit = f"The body is larger than {clients.MAX_METADATA_BYTES:,} bytes."
            return _refusal("invalid_client_metadata", limit)
        try:
            metadata = clients.ClientMetadata.model_validate_json(request.body)
            return JsonResponse(clients.register(metadata), status=201)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            field, message = next(iter(problem["loc"]), "body"), problem["msg"]
        except ValidationError as error:
            field, (message, *_) = next(iter(error.message_dict.items()))
        code = "invalid_redirect_uri" if field == "redirect_uris" else "invalid_client_metadata"
        return _refusal(code, f"{field}: {message}")


class _FormEndpoint(View):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # oauthlib makes an attribute of every parameter, so it gets only those that it needs.
        known = QueryDict(mutable=True)
        for name in request.POST.keys() & _PARAMETERS:
            known.setlist(name, request.POST.getlist(name))
        request.POST = known  # type: ignore[assignment]
        try:
            with transaction.atomic():
                return super().dispatch(request, *args, **kwargs)
        except OAuth2Error as error:
            return _refusal(error.error, error.description, error.status_code)
        except (ValueError, DataError):
            return _refusal("invalid_request", "The request is malformed.")


@method_decorator(csrf_exempt, "dispatch")
class Token(_FormEndpoint, TokenView):
    def post(self, request: HttpRequest) -> HttpResponse:
        supported = oauth2_settings.OAUTH2_GRANT_TYPES_SUPPORTED
        if request.POST.get("grant_type") not in supported:
            return _refusal("unsupported_grant_type", f"Send a form with {' or '.join(supported)}.")
        transaction.on_commit(clients.clear_now_and_then, robust=True)
        response: HttpResponse = super().post(request)
        return response


@method_decorator(csrf_exempt, "dispatch")
class Revoke(_FormEndpoint, RevokeTokenView):
    """Either token ends the whole grant."""
