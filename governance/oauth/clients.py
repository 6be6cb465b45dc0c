"""Clients. Anyone may register one, which gives no access until a person consents."""

from datetime import timedelta
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from django.core.cache import cache
from django.db.models import Q
from django.utils import timezone
from oauth2_provider.models import Application, clear_expired
from pydantic import BaseModel, Field, field_validator

from core.schema import Text
from tenants.models import ApiKey

MAX_METADATA_BYTES = 16 * 1024
MAX_UNUSED = 5000
_KEPT_UNUSED = timedelta(days=1)
_CLEARED_EVERY_SECONDS = 3600


def is_loopback(uri: str) -> bool:
    return urlsplit(uri).hostname in ("localhost", "127.0.0.1", "::1")


def is_plain(uri: str) -> bool:
    # Browsers take a backslash for a slash, and would go to another host than the page names.
    return uri.isascii() and uri.isprintable() and not set(uri) & set(" \\#")


def _is_safe(uri: str) -> bool:
    if not is_plain(uri) or "@" in (parts := urlsplit(uri)).netloc:
        return False
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(uri))


class ClientMetadata(BaseModel):
    """RFC 7591 lets a server keep only the part that it supports."""

    client_name: Annotated[str, Text(200)] | None = None
    redirect_uris: Annotated[list[Annotated[str, Text(2000)]], Field(max_length=10)]
    grant_types: list[str] = ["authorization_code", "refresh_token"]
    token_endpoint_auth_method: (
        Literal["none", "client_secret_basic", "client_secret_post"] | None
    ) = None

    @field_validator("redirect_uris")
    @classmethod
    def _only_safe(cls, uris: list[str]) -> list[str]:
        if not (safe := list(filter(_is_safe, uris))):
            raise ValueError("Expected an https address, or an http address on localhost")
        return safe

    @field_validator("grant_types")
    @classmethod
    def _only_codes(cls, types: list[str]) -> list[str]:
        if "authorization_code" not in types:
            raise ValueError("Expected authorization_code")
        return ["authorization_code", "refresh_token"]


def register(metadata: ClientMetadata) -> dict[str, Any]:
    method = metadata.token_endpoint_auth_method or "client_secret_basic"
    is_public = method == "none"
    client = Application(
        name=metadata.client_name or "",
        redirect_uris=" ".join(metadata.redirect_uris),
        client_type=Application.CLIENT_PUBLIC if is_public else Application.CLIENT_CONFIDENTIAL,
        authorization_grant_type=Application.GRANT_AUTHORIZATION_CODE,
        registration_source=Application.RegistrationSource.DCR,
    )
    # Saving replaces it with its hash.
    secret = {"client_secret": client.client_secret, "client_secret_expires_at": 0}
    client.full_clean()
    client.save()
    clear_unused()
    return {
        **metadata.model_dump(exclude_none=True),
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
        **({} if is_public else secret),
    }


def clear_unused() -> None:
    """One that ever had a grant stays, since it will come back with the same id."""
    granted = ApiKey.objects.exclude(oauth_client_id=None).values("oauth_client_id")
    unused = Application.objects.exclude(client_id__in=granted)
    surplus = unused.order_by("-id").values("id")[MAX_UNUSED:]
    unused.filter(Q(updated__lt=timezone.now() - _KEPT_UNUSED) | Q(id__in=surplus)).delete()


def clear_now_and_then() -> None:
    """These tables are no tenant's, so no job can clear them."""
    if cache.add("oauth-cleared", True, _CLEARED_EVERY_SECONDS):
        clear_expired()
        clear_unused()
