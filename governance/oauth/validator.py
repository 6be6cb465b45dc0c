"""Ties the toolkit's codes and tokens to a grant's key. Call it in a transaction."""

from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from oauth2_provider.models import Grant as Code
from oauth2_provider.models import RefreshToken, refresh_token_expire_timedelta
from oauth2_provider.oauth2_validators import OAuth2Validator

from governance.oauth.credentials import key_id_in
from governance.oauth.grants import end_grant, locked_key
from tenants.keys import digest_of

# Two windows of one client may refresh at once. The loser is refused, but is no thief.
_RACE = timedelta(seconds=10)


class GrantValidator(OAuth2Validator):
    def validate_scopes(self, *_: Any) -> bool:
        """Clients ask for `offline_access` and the like. The reply says what they were given."""
        return True

    def validate_code(self, client_id: str, code: str, client: Any, request: Any) -> bool:
        # Codes are stored as digests, and each later step looks up `request.code`.
        request.code = digest_of(code)
        if not Code.objects.filter(code=request.code).exists():
            return False
        request.key = locked_key(key_id_in(code))
        return bool(request.key and super().validate_code(client_id, request.code, client, request))

    def validate_refresh_token(self, refresh_token: str, client: Any, request: Any) -> bool:
        own = RefreshToken.objects.filter(application=client)
        if (token := own.filter(token_checksum=digest_of(refresh_token)).first()) is None:
            return False
        if (key := locked_key(token.token_family)) is None:
            return False
        request.key = key
        # Another request may have spent it while this one waited for the key.
        token.refresh_from_db()
        if token.revoked is None:
            return bool(super().validate_refresh_token(refresh_token, client, request))
        if token.revoked < timezone.now() - _RACE:
            end_grant(key, "refresh_token_reused")
        return False

    def save_bearer_token(self, token: dict[str, Any], request: Any, *_: Any) -> None:
        super().save_bearer_token(token, request)
        issued = RefreshToken.objects.filter(token_checksum=digest_of(token["refresh_token"]))
        issued.update(token_family=request.key.id)
        request.key.expires_at = timezone.now() + refresh_token_expire_timedelta()
        request.key.save(update_fields=["expires_at"])

    def revoke_token(self, token: str, token_type_hint: str | None, request: Any) -> None:
        digest = digest_of(token)
        either = Q(token_checksum=digest) | Q(access_token__token_checksum=digest)
        found = RefreshToken.objects.filter(either, application=request.client).first()
        if found and (key := locked_key(found.token_family)):
            end_grant(key, "revoked_by_client")
