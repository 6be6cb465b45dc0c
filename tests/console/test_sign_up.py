import json

import pytest

from tenants.models import ApiKey, Tenant
from tenants.people.models import Person
from tests.api import Api, ok
from tests.console.test_people import EMAIL, invite
from tests.console.visitor import PASSWORD, Visitor


def open_sign_up(host, **terms):
    host.open("new-plan/").press("Save", plan="free", max_agents=2)
    return host.open("sign-up-and-mail/").press("Save", is_open=True, plan="free", **terms)


def ask(email=EMAIL):
    return Visitor().open("accounts/login/").follow("Sign up").press("Mail me", email=email)


def test_sign_up_is_closed_until_an_operator_opens_it_with_mail_and_a_plan(host):
    assert Visitor().open("sign-up/").status == 403
    assert "Pick a plan, so" in host.open("sign-up-and-mail/").press("Save", is_open=True)
    assert "Set FLEETLORE_SMTP_URL first" in open_sign_up(host)
    assert Visitor().submit("sign-up/", email=EMAIL).status == 403


def test_a_stranger_goes_from_an_address_to_an_agent_that_has_called(host, mailbox):
    open_sign_up(host, tenants_per_day=1)
    ask()
    link = mailbox.link(EMAIL, "sign-up")
    form = Visitor().open(link)
    assert "This name is taken" in form.press("Create", tenant_id="ACME", password=PASSWORD)
    assert not Person.objects.filter(email=EMAIL).exists()
    start = form.press("Create", tenant_id="initech", password=PASSWORD)
    assert Tenant.objects.get(slug="initech").plan_id == "free"
    assert not ApiKey.objects.filter(tenant__slug="initech").exists()
    assert Visitor().open(link).status == 404

    page = start.press("Show me", client="mcp", agent_id="helper")
    server = json.loads(page.main.select_one("#snippet").text)["mcpServers"]["fleetlore"]
    assert server["url"] == "http://testserver.test/mcp/compact"
    poll = f"http://testserver.test{page.main.select_one('[data-poll]')['data-poll']}"
    assert "has not called yet" in start.visitor.open(poll)
    ok(Api(server["headers"]["Authorization"].removeprefix("Bearer ")).get("/whoami"))
    assert "helper first called at" in start.visitor.open(poll)

    ask("late@acme.example")
    late = Visitor().open(mailbox.link("late@acme.example", "sign-up"))
    assert late.press("Create", tenant_id="late", password=PASSWORD).status == 429
    host.open("sign-up-and-mail/").press("Save", tenants_per_day=9)
    assert "already" in start.visitor.open("sign-up/").press("Create", tenant_id="second")
    assert "Choose another there" in host.open("plans/free/delete/").press("Delete")
    host.open("sign-up-and-mail/").press("Save", is_open=False)
    assert late.press("Create", tenant_id="late", password=PASSWORD).status == 403


def test_asking_is_limited_by_address_and_by_caller(host, mailbox):
    open_sign_up(host)
    assert [ask(email).status for email in (EMAIL, EMAIL.upper(), EMAIL, EMAIL)][2:] == [200, 429]
    assert [ask(f"{n}@acme.example").status for n in range(8)][-1] == 429


def test_signing_up_takes_an_address_back_from_a_squatter(owner, host, request):
    (squatter := Visitor()).join(invite(owner))
    mailbox = request.getfixturevalue("mailbox")
    open_sign_up(host)
    assert "Verify your address" in squatter.open("sign-up/").press("Create", tenant_id="mine")
    assert "A link is on its way" in ask()
    form = Visitor().open(mailbox.link(EMAIL, "reset"))
    page = form.press("Set", password="a wholly new phrase", maker="other")
    page = page.press("Sign in", login=EMAIL, password="a wholly new phrase")
    assert page.press("Create", tenant_id="mine").path == "/console/t/mine/start/"
    assert page.visitor.open("t/acme/").status == 404
    assert squatter.open("t/mine/").path == "/console/accounts/login/"


@pytest.mark.parametrize(
    ("client", "line"),
    [
        ("codex", "fleetlore connect codex --install"),
        ("python", "from fleetlore_client import Fleetlore"),
        ("typescript", 'import { Fleetlore } from "@fleetlore/client";'),
        ("curl", "curl http://testserver.test/api/v1/memories"),
    ],
)
def test_the_empty_overview_leads_to_the_picked_clients_snippet(owner, client, line):
    form = owner.open("t/acme/").follow("Connect an agent")
    page = form.press("Show me", client=client, agent_id="first")
    assert line in page.texts("#snippet")[0]
    assert page.secret in page.texts("#snippet")[0]
