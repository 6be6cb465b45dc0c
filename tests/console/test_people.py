import time
from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.core.management import call_command
from django.utils import timezone

from core.batching import flush_all
from tenants.people import invitations
from tenants.people.models import Invitation, Person
from tests.console.visitor import PASSWORD, Visitor, signed_in

EMAIL = "new@acme.example"
SIGN_IN = "/console/accounts/login/"


def invite(owner, role="reviewer", email=EMAIL, tenant="acme"):
    form = owner.open(f"t/{tenant}/people/invite/")
    return form.press("Make the link", email=email, role=role).secret


def set_role(owner, email, role):
    row = next(r for r in owner.open("t/acme/people/").main.select("tr") if email in r.text)
    return owner.open(f"http://testserver.test{row.a['href']}").press("Save", role=role)


def test_the_printed_link_makes_an_operator_once(tenants):
    link = f"http://testserver.test{invitations.link_for_operator()}"
    first, second = Visitor(), Visitor()
    late = second.open(link)
    assert first.join(link, email="Ops@Acme.example").path == "/console/tenants/"
    assert late.press("Create", email=EMAIL, password=PASSWORD).status == 404
    assert [person.email for person in Person.objects.all()] == ["ops@acme.example"]
    assert second.sign_in("OPS@acme.example").path == "/console/tenants/"


def test_an_invitation_gives_its_role_and_is_audited(owner, acme):
    link = invite(owner)
    assert link.rpartition("/")[2] not in str(Invitation.objects.values().get())
    newcomer = Visitor()
    assert newcomer.join(link).path == "/console/t/acme/"
    assert newcomer.open("t/acme/skills/").status == 200
    assert newcomer.open("t/acme/audit/").status == 403
    assert [(e["action"], e["person"]) for e in acme.audit(resource_type="member")] == [
        ("join", EMAIL),
        ("invite", "owner@acme.example"),
    ]


@pytest.mark.parametrize(("password", "cause"), [("short", "12"), ("password1234", "common")])
def test_a_weak_password_is_refused_and_the_link_still_works(owner, password, cause):
    link = invite(owner)
    page = Visitor().open(link).press("Create", password=password)
    assert page.status == 422
    assert cause in page.texts(".errors")[0]
    assert Visitor().join(link).status == 200


def test_a_link_that_is_expired_withdrawn_or_replaced_does_not_work(owner):
    replaced, withdrawn = invite(owner), invite(owner)
    assert Visitor().open(replaced).status == 404
    owner.open("t/acme/people/").follow("Withdraw").press("Withdraw")
    assert Visitor().open(withdrawn).status == 404
    expired = invite(owner)
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "expired" in Visitor().open(expired)


def test_a_link_cannot_take_over_an_account_or_be_used_by_another(owner, auditor):
    stranger = signed_in("owner", "globex")
    link = invite(owner, email=stranger.person.email)
    assert "Sign in first" in Visitor().join(link)
    assert auditor.open(link).press("Accept").status == 403
    assert stranger.open(link).press("Accept").path == "/console/t/acme/"


def test_one_person_has_a_role_in_each_tenant_and_switches(owner, acme):
    both = signed_in("auditor", "globex", email=owner.person.email)
    switcher = both.open("t/acme/").html.select(".switcher a")
    assert [link["href"] for link in switcher] == ["/console/t/acme/", "/console/t/globex/"]
    assert both.open("t/acme/connect/").status == 200
    assert both.open("t/globex/connect/").status == 403


def test_a_change_of_role_holds_at_once(owner, auditor):
    set_role(owner, auditor.person.email, "admin")
    assert auditor.open("t/acme/connect/").status == 200
    set_role(owner, auditor.person.email, "none")
    assert auditor.open("t/acme/").status == 404
    assert "You belong to no tenant" in auditor.open("")


def test_the_last_owner_and_the_last_operator_stay(owner, host):
    assert "last owner" in set_role(owner, owner.person.email, "admin")
    assert "last operator" in host.submit(f"operators/{host.person.id}/")


def test_a_removed_owners_links_go_with_them(owner):
    leaver = signed_in("owner", email="leaver@acme.example")
    link = invite(leaver, "owner")
    done = set_role(owner, "leaver@acme.example", "none")
    assert f"invitations of {EMAIL} are cancelled" in done
    assert Visitor().open(link).status == 404


def test_there_is_no_open_sign_up(tenants):
    visitor = Visitor()
    visitor.open("accounts/login/")
    visitor.submit("accounts/signup/", email=EMAIL, password1=PASSWORD)
    assert not Person.objects.exists()


def test_guessing_a_password_is_cut_short(owner):
    Visitor().join(invite(owner))
    for attempt in range(5):
        assert "not correct" in Visitor().sign_in(EMAIL, f"guess {attempt}")
    assert "Too many failed login attempts" in Visitor().sign_in(EMAIL)


def test_sign_in_leads_back_but_never_to_another_site(owner):
    Visitor().join(invite(owner))
    page = Visitor().open("t/acme/queue/").press("Sign in", login=EMAIL, password=PASSWORD)
    assert page.path == "/console/t/acme/queue/"
    page = Visitor().open("accounts/login/", next="http://elsewhere.example/")
    assert page.press("Sign in", login=EMAIL, password=PASSWORD).response.url.host.endswith("test")


def test_signing_out_ends_the_session(owner):
    stolen = Visitor()
    stolen.cookies.update(owner.cookies)
    owner.submit("accounts/logout/")
    assert stolen.open("t/acme/").path == SIGN_IN


def test_two_factor_is_asked_for_once_it_is_on(owner):
    def code(steps_ahead):
        return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + steps_ahead))

    visitor = Visitor()
    visitor.join(invite(owner))
    form = visitor.open("accounts/2fa/totp/activate/").press("Confirm", password=PASSWORD)
    secret = form.main.select_one("#authenticator_secret")["value"]
    form.press("Activate", code=code(0))
    assert secret not in str(Authenticator.objects.get(type="totp").data)

    later = Visitor()
    challenge = later.sign_in(EMAIL)
    assert "Incorrect code" in challenge.press("Sign In", code="abcdef")
    assert challenge.press("Sign In", code=code(1)).path == "/console/t/acme/"
    halfway = Visitor()
    halfway.sign_in(EMAIL)
    assert halfway.open("t/acme/").path == "/console/accounts/2fa/authenticate/"

    Visitor().sign_in(EMAIL, "a wrong guess")
    changed = {"oldpassword": PASSWORD, "password1": PASSWORD * 2, "password2": PASSWORD * 2}
    later.open("accounts/password/change/").press("Change Password", **changed)
    assert owner.open("t/acme/people/sign-ins/").texts("td.main") == [
        "Password changed",
        "Sign-in failed Wrong password",
        "Signed in",
        "Sign-in failed Wrong two-factor code",
        "Two-factor turned on",
        "Signed in",
    ]
    assert EMAIL not in signed_in("owner", "globex").open("t/globex/people/sign-ins/")


def test_an_operators_visit_is_in_the_tenants_log(host, acme, globex):
    host.open("tenants/")
    host.open("t/acme/")
    host.open("t/acme/memories/")
    visits = acme.audit(action="enter")
    assert [(e["person"], e["credential"]) for e in visits] == [(host.person.email, "operator")]
    assert globex.audit(action="enter") == []


def test_an_operator_makes_a_tenant_with_a_plan_and_an_owner(host):
    made = host.open("new-tenant/").press("Create", tenant_id="initech")
    link = made.follow("Done").press("Make the link", email=EMAIL).secret
    boss = Visitor()
    assert "Connect your first agent" in boss.join(link)

    host.open("new-plan/").press("Save", plan="tiny", max_agents=0)
    host.open("tenants/initech/").press("Save", plan="tiny")
    refusal = boss.open("t/initech/connect/").press("Issue", agent_id="one")
    assert refusal.texts(".errors") == ["The plan allows 0 agents."]

    host.open("tenants/initech/").press("Save", suspended=True)
    assert "suspended" in boss.open("t/initech/")
    assert "This tenant is suspended" in host.open("t/initech/memories/")
    assert "'initech' already exists" in host.open("new-tenant/").press(
        "Create", tenant_id="INITECH"
    )
    assert host.open("log/", name="operator@").texts("td.main")[:2] == [
        "Tenant's plan changed None to tiny",
        "Plan saved Max agents: none to 0",
    ]


def test_the_operator_sees_each_tenants_use(host, alice):
    alice.write("Counted.")
    alice.search("counted")
    flush_all()
    assert host.open("tenants/").texts("tbody tr:first-child .end")[:3] == ["1", "1", "0"]


def test_a_form_left_open_does_not_lift_a_suspension(host, owner):
    form = host.open("tenants/acme/")
    form.press("Save", suspended=True)
    form.press("Save")
    assert "suspended" in owner.open("t/acme/")


def test_an_address_too_long_to_store_is_refused(tenants):
    link = f"http://testserver.test{invitations.link_for_operator()}"
    assert Visitor().join(link, email=f"{'a' * 260}@acme.example").status == 422


def test_the_host_can_turn_off_a_lost_second_factor(owner):
    Authenticator.objects.create(user=owner.person, type="totp", data={})
    call_command("reset_two_factor", "Owner@acme.example")
    assert not Authenticator.objects.exists()


def test_an_operators_invitation_is_listed_withdrawn_and_logged(host):
    link = host.open("operators/invite/").press("Make the link", email=EMAIL).secret
    listed = host.open("operators/")
    assert EMAIL in listed
    listed.follow("Withdraw").press("Withdraw")
    assert Visitor().open(link).status == 404
    Visitor().join(host.open("operators/invite/").press("Make the link", email=EMAIL).secret)
    host.submit(f"operators/{Person.objects.get(email=EMAIL).id}/")
    assert host.open("log/", name=host.person.email).texts("td.main") == [
        "Operator removed",
        "Operator added",
        "Operator invited",
        "Operator's invitation withdrawn",
        "Operator invited",
    ]


def test_the_printed_link_has_the_port_that_is_served(tenants, settings, tmp_path, capsys):
    settings.ADDRESS_FILE = tmp_path / "address"
    settings.ADDRESS_FILE.write_text("http://127.0.0.1:8123")
    call_command("invite_operator")
    assert capsys.readouterr().out.startswith("http://127.0.0.1:8123/console/join/")
