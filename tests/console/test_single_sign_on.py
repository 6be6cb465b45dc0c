"""Against an OpenID Connect provider on loopback, set up by the real settings."""

import os
import runpy
from importlib.util import find_spec
from unittest import mock

import httpx
import pytest

from tenants.people import addresses, invitations
from tenants.people.models import Person
from tests.console.identity_provider import CLIENT, SECRET, IdentityProvider
from tests.console.test_people import EMAIL, invite
from tests.console.test_sign_up import open_sign_up
from tests.console.visitor import Visitor
from tests.settings import folder

HOME = "/console/t/acme/"


@pytest.fixture
def idp(settings):
    with IdentityProvider() as idp:
        given = {"ISSUER": idp.issuer, "CLIENT_ID": CLIENT, "CLIENT_SECRET": SECRET, "NAME": "Okto"}
        variables = {f"FLEETLORE_OIDC_{name}": value for name, value in given.items()}
        with mock.patch.dict(os.environ, variables, FLEETLORE_DATA_DIR=str(folder.path)):
            loaded = runpy.run_path(find_spec("fleetlore.settings").origin)
        settings.SOCIALACCOUNT_PROVIDERS = loaded["SOCIALACCOUNT_PROVIDERS"]
        yield idp
        idp.shutdown()


@pytest.fixture
def sign_on(idp):
    def sign_on(page, sub="1", **claims):
        idp.claims, visitor = {"sub": sub, **claims}, page.visitor
        visitor.follow_redirects = False
        away = page.press("Okto").response.headers["Location"]
        visitor.follow_redirects = True
        return visitor.open(httpx.get(away, trust_env=False).headers["Location"])

    return sign_on


def at_the_door():
    return Visitor().open("accounts/login/")


def test_an_invited_person_joins_and_comes_back(owner, sign_on, idp):
    joined = sign_on(Visitor().open(invite(owner)), email=EMAIL.title(), email_verified=True)
    assert joined.path == HOME
    person = Person.objects.get(email=EMAIL)
    assert (person.has_usable_password(), addresses.is_verified(person)) == (False, True)
    assert sign_on(at_the_door(), email=EMAIL).path == HOME
    assert "By single sign-on" in owner.open("t/acme/people/sign-ins/")
    idp.audience = "another client"
    assert sign_on(at_the_door(), email=EMAIL).visitor.open("t/acme/").path != HOME


def test_the_provider_alone_lets_nobody_in(owner, sign_on):
    assert "no account here" in sign_on(at_the_door(), email=EMAIL, email_verified=True)
    assert "is for new@" in sign_on(Visitor().open(invite(owner)), email="other@acme.example")
    assert "with your password" in sign_on(at_the_door(), email=owner.person.email)
    assert Person.objects.count() == 1


def test_with_no_email_claim_the_address_is_the_invitations_and_no_other(owner, sign_on):
    claimed = {"preferred_username": owner.person.email, "upn": owner.person.email}
    assert "did not send an email" in sign_on(at_the_door(), **claimed)
    printed = f"http://testserver.test{invitations.link_for_operator()}"
    assert "did not send an email" in sign_on(Visitor().open(printed), **claimed)
    taken = Person.objects.create(email="taken@acme.example").email
    assert "with your password" in sign_on(Visitor().open(invite(owner, email=taken)), **claimed)

    assert sign_on(Visitor().open(invite(owner)), **claimed).path == HOME
    back = sign_on(at_the_door(), **claimed)
    assert back.visitor.open("account/").texts("p")[0] == EMAIL


def test_open_sign_up_takes_only_an_address_that_the_provider_has_verified(host, mailbox, sign_on):
    open_sign_up(host)
    assert "no account here" in sign_on(at_the_door(), email=EMAIL)
    page = sign_on(Visitor().open("sign-up/"), email=EMAIL, email_verified=True)
    assert page.press("Create", tenant_id="initech").path == "/console/t/initech/start/"
