"""Someone at the console, who fills in its forms as a browser would."""

import httpx
from bs4 import BeautifulSoup
from django.conf import settings
from django.middleware.csrf import _mask_cipher_secret
from django.test import Client

from tenants.models import Tenant
from tenants.people.models import Membership, Person
from tests.api import APPLICATION

PASSWORD = "correct horse staple"


class Page:
    def __init__(self, visitor, response):
        self.visitor, self.response = visitor, response
        self.status, self.path = response.status_code, response.url.path
        is_html = "html" in response.headers.get("Content-Type", "")
        self.html = BeautifulSoup(response.text if is_html else "", "html.parser")
        self.main = self.html.main or self.html
        self.text = " ".join(self.main.get_text(" ").split())

    def __contains__(self, words):
        return words in self.text

    def __repr__(self):
        return f"<{self.status} {self.path}: {self.text}>"

    def texts(self, selector):
        return [" ".join(each.get_text(" ").split()) for each in self.main.select(selector)]

    @property
    def secret(self):
        return self.html.select_one("#secret").text

    def follow(self, words):
        link = next(a for a in self.main.select("a") if words in " ".join(a.text.split()))
        return self.visitor.open(self.response.url.join(link["href"]))

    def press(self, words, **typed):
        """Sends the button's form. A checkbox takes True or False."""
        button = next(b for b in self.main.select("form button") if words in b.text)
        form = button.find_parent("form")
        names = {field["name"] for field in form.select("[name]")}
        assert typed.keys() <= names, f"The form has only {names}"
        fields = _filled_in(form) | typed
        fields |= {button["name"]: button["value"]} if button.has_attr("name") else {}
        fields = {name: value for name, value in fields.items() if value is not False}
        url = self.response.url.join(form.get("action", ""))
        if form.get("method", "get").lower() == "get":
            return self.visitor.open(url.copy_with(params=fields))
        return Page(self.visitor, self.visitor.post(url, data=fields))


def _filled_in(form):
    fields = {}
    for field in form.select(":is(input, textarea, select)[name]:not([disabled])"):
        if field.name == "textarea":
            fields[field["name"]] = field.text.removeprefix("\n").replace("\n", "\r\n")
        elif field.name == "select":
            fields[field["name"]] = (field.select_one("[selected]") or field.option)["value"]
        elif field.get("type") not in ("checkbox", "radio"):
            fields[field["name"]] = field.get("value", "")
        elif field.has_attr("checked"):
            fields[field["name"]] = field.get("value", "on")
    return fields


class Visitor(httpx.Client):
    def __init__(self, url=None):
        super().__init__(
            base_url=f"{url or 'http://testserver.test'}/console/",
            transport=None if url else httpx.WSGITransport(APPLICATION),
            follow_redirects=True,
            timeout=60,
            verify=False,
        )

    def open(self, path, **params):
        return Page(self, self.get(path, params=params or None))

    def submit(self, path, **fields):
        """With a true CSRF token, but without opening the form."""
        if settings.CSRF_COOKIE_NAME not in self.cookies:
            self.get("accounts/logout/")
        token = {
            "csrfmiddlewaretoken": _mask_cipher_secret(self.cookies[settings.CSRF_COOKIE_NAME])
        }
        return Page(self, self.post(path, data=fields | token))

    def join(self, link, **typed):
        return self.open(link).press("Create my account", password=PASSWORD, **typed)

    def sign_in(self, email, password=PASSWORD):
        return self.open("accounts/login/").press("Sign in", login=email, password=password)


def signed_in(role, tenant="acme", email=None):
    person, _ = Person.objects.get_or_create(
        email=email or f"{role}@{tenant}.example", is_operator=role == "operator"
    )
    if role != "operator":
        Membership.objects.create(person=person, tenant=Tenant.objects.get(slug=tenant), role=role)
    django_client = Client()
    django_client.force_login(person)
    visitor = Visitor()
    name = settings.SESSION_COOKIE_NAME
    visitor.cookies.set(name, django_client.cookies[name].value, "testserver.test", "/console/")
    visitor.person = person
    return visitor
