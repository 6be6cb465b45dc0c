"""Against an OpenID provider on loopback."""

import httpx
import pytest

from tenants.people.models import Person
from tests.console.test_people import EMAIL, invite
from tests.console.visitor import Visitor
from tests.provider import Answer


@pytest.fixture
def sign_on(provider, settings):
    endpoints = {
        f"{n}_endpoint": f"{provider.url}/{n}" for n in ("authorization", "token", "userinfo")
    }
    provider.on(".well-known/openid-configuration", Answer(endpoints | {"issuer": provider.url}))
    provider.on(
        "token", Answer({"access_token": "t"}, headers={"Content-Type": "application/json"})
    )
    app = {"provider_id": "sso", "name": "Acme ID", "client_id": "fleetlore", "secret": "s"}
    app["settings"] = {"server_url": provider.url, "oauth_pkce_enabled": True}
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}

    def sign_on(page, email, subject="1"):
        provider.on("userinfo", Answer({"sub": subject, "email": email, "email_verified": True}))
        visitor = page.visitor
        visitor.follow_redirects = False
        away = httpx.URL(page.press("Acme ID").response.headers["Location"])
        visitor.follow_redirects = True
        assert str(away).startswith(endpoints["authorization_endpoint"])
        return visitor.open(away.params["redirect_uri"], code="c", state=away.params["state"])

    return sign_on


def test_an_invited_person_joins_and_comes_back(owner, sign_on, provider):
    assert sign_on(Visitor().open(invite(owner)), EMAIL.title()).path == "/console/t/acme/"
    assert "code_verifier" in provider.bodies("token")[0]
    assert not Person.objects.get(email=EMAIL).has_usable_password()
    assert sign_on(Visitor().open("accounts/login/"), EMAIL).path == "/console/t/acme/"


def test_the_provider_alone_lets_nobody_in(owner, sign_on):
    assert "no account here" in sign_on(Visitor().open("accounts/login/"), EMAIL)
    assert "is for new@" in sign_on(Visitor().open(invite(owner)), "other@acme.example")
    assert "with your password" in sign_on(Visitor().open("accounts/login/"), owner.person.email)
    assert Person.objects.count() == 1
